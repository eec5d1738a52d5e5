package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Confirm is materialize for a trigger that brings no documents. It finishes
// what a crash left undone, follows a new root document, renews the head when that
// is due, and returns the newest admission if it found one.
func (p *Pipeline) Confirm(ctx context.Context, d document.Deployment) (*trust.Admission, error) {
	at, err := p.locate(ctx, d)
	if err != nil || at.newest == nil {
		return nil, err
	}
	roots, err := p.RootChain(ctx)
	switch {
	case err != nil:
		return at.newest, err
	case at.newest.Root.Version < roots.Ref().Version:
		newest, _, err := p.admit(ctx, d, roots.Rotations[len(roots.Rotations)-1].Submitter, unchanged)
		return cmp.Or(newest, at.newest), err
	case !at.finished():
		return at.newest, p.resume(ctx, at)
	case !at.head.Due(p.now()):
		return at.newest, nil
	}
	policy, err := p.OpenPolicy(ctx, at.newest)
	if err != nil {
		return at.newest, err
	}
	// A deployment to which nothing is submitted comes under today's rules here.
	if _, err := p.upgrade(ctx, d, at.newest); err != nil {
		return at.newest, err
	}
	return at.newest, p.writeHead(ctx, at, policy)
}

// OpenPolicy opens an admission's trust policy.
func (p *Pipeline) OpenPolicy(ctx context.Context, a *trust.Admission) (*trust.Policy, error) {
	return trust.OpenPolicy(a, p.Source(ctx), p.Roots)
}

// resume finishes an admission that another process created. An object can be seen
// before it is durable, and its writer may have died between, so it is created again.
func (p *Pipeline) resume(ctx context.Context, at position) error {
	key := trust.AdmissionKey(at.newest.Deployment, at.newest.Seq)
	data, err := p.Objects.Get(ctx, key)
	if err == nil {
		err = document.CheckEqual("sha256", document.Digest(data), "its first reading", at.newest.Digest())
	}
	if err == nil {
		err = p.Objects.Create(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("confirming admission %d: %w", at.newest.Seq, err)
	}
	if at.upgrades, err = p.upgrade(ctx, at.newest.Deployment, at.newest); err != nil {
		return err
	}
	return p.finish(ctx, at)
}

// finish does what follows from the newest admission: publication, its records,
// and last the head. Every step may be repeated.
func (p *Pipeline) finish(ctx context.Context, at position) error {
	a := at.newest
	policy, err := p.OpenPolicy(ctx, a)
	if err != nil {
		return err
	}
	records, spoiled := recordsOf(a, at.upgrades, policy, func() (*trust.Release, error) { return p.publish(ctx, a, policy) })
	if records == nil {
		return spoiled
	}
	if _, err := p.Recorder.Record(ctx, records...); err != nil {
		return fmt.Errorf("recording admission %d: %w", a.Seq, err)
	}
	return document.First(p.writeHead(ctx, at, policy), spoiled)
}

// recordsOf returns an admission's records, or nil and an error that may pass. A
// publication that no retry can mend must not block later admissions, so that
// error comes with the records that still hold.
func recordsOf(a *trust.Admission, upgrades trust.Upgrades, policy *trust.Policy, published func() (*trust.Release, error)) ([]*record.Record, error) {
	records := []*record.Record{record.OfAdmission(a, upgrades.At(a.Seq))}
	if a.Change != trust.TypeManifest {
		return records, nil
	}
	release, err := published()
	if _, lasting := trust.AsRefusal(err); lasting {
		return records, err
	} else if err != nil {
		return nil, err
	}
	return append(records, record.OfPublication(a, policy, release)), nil
}

// publish copies the current contract to where gates fetch it, and reads it back.
func (p *Pipeline) publish(ctx context.Context, a *trust.Admission, policy *trust.Policy) (*trust.Release, error) {
	source := p.Source(ctx)
	release, err := policy.OpenRelease(&a.Releases[0], source)
	if err != nil {
		return nil, err
	}
	ref := release.Refs.Contract
	err = p.Objects.Create(ctx, trust.ContractKey(ref.SHA256, ref.KeyID), release.Envelope.Bytes())
	if err != nil && !errors.Is(err, port.ErrConflict) {
		return nil, fmt.Errorf("publishing the contract: %w", err)
	}
	return release, release.CheckPublished(source)
}
