package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// submitRoot admits a root document, and then brings every deployment under it.
// The first outcome is the document's, and the rest are the deployments'.
func (p *Pipeline) submitRoot(ctx context.Context, s *submitted, submitter string) ([]Outcome, error) {
	changed, err := p.admitRoot(ctx, s.signatures, submitter)
	if refusal, ok := trust.AsRefusal(err); ok {
		outcome, err := p.refuse(ctx, s, nil, refusal, submitter)
		return []Outcome{outcome}, err
	} else if err != nil {
		return nil, err
	}
	deployments, err := p.Deployments(ctx)
	outcomes := slices.Repeat([]Outcome{s.outcome(statusOf(changed))}, 1+len(deployments))
	fanout.All(len(deployments), func(i int) {
		d, o := deployments[i], &outcomes[1+i]
		o.Deployment = d
		// One damaged chain must not keep the rotation from the others.
		if newest, _, err := p.admit(ctx, d, submitter, unchanged); err != nil {
			o.Status, o.Reason, o.Detail = Skipped, ReasonTrustUnavailable, fmt.Sprintf("%s is not under it yet: %v", d, err)
		} else if newest != nil {
			o.Admission = newest.Seq
		}
	})
	return outcomes, document.First(ctx.Err(), err)
}

func unchanged(*trust.Admitter) (*trust.Change, error) { return nil, nil }

func (p *Pipeline) admitRoot(ctx context.Context, envelopes []*document.Envelope, submitter string) (changed bool, err error) {
	for {
		chain, err := p.RootChain(ctx)
		if err != nil {
			return false, storeFault(err)
		}
		rotation, err := chain.Admit(envelopes, p.now(), submitter)
		if err == nil && rotation != nil {
			err = p.checkLedger(ctx, rotation.Root)
		}
		if err != nil {
			return false, err
		}
		if err := p.finishRoot(ctx, chain); err != nil || rotation == nil {
			return changed, err
		}

		// The commit point. After a crash, each deployment's next trigger follows it.
		err = p.Objects.Create(ctx, trust.RootKey(rotation.Ref.Version), rotation.Bytes)
		if err != nil && !errors.Is(err, port.ErrConflict) {
			return false, err
		}
		changed = err == nil
	}
}

// checkLedger refuses a root document under which this store could not go on logging.
func (p *Pipeline) checkLedger(ctx context.Context, root *trust.Root) error {
	held, err := PublicKeys(ctx, p.LedgerKeys)
	if err != nil {
		return err
	}
	current, err := p.LedgerKey(ctx)
	if err != nil {
		return storeFault(err)
	}
	fault := document.CheckEqual("ledger_origin", root.LedgerOrigin, "this store", trust.FirstOrigin(p.Ledger.Origin()))
	switch next := root.LedgerSigner(); {
	case !trust.HasKey(root.LedgerKeySet(), current.Thumbprint()):
		fault = document.First(fault, document.Invalid("ledger_keys", "lacks %s, which signs the log now", current.ID))
	case !trust.HasKey([]document.Key{current, held[len(held)-1]}, next.Thumbprint()):
		fault = document.First(fault, document.Invalid("ledger_keys",
			"ends with %s, which is neither this store's current ledger key nor its newest", document.Quote(next.ID)))
	}
	if fault != nil {
		return &trust.Refusal{Code: trust.Misbound, Type: trust.TypeRoot, Authentic: true, Err: fault}
	}
	return nil
}

// finishRoot makes the newest root document durable, as its writer may not have
// lived to do, and records it. It may be repeated.
func (p *Pipeline) finishRoot(ctx context.Context, chain trust.Roots) error {
	if chain.Ref().Version <= p.memory.finished.Load() {
		return nil
	}
	newest := chain.Rotations[len(chain.Rotations)-1]
	err := p.Objects.Create(ctx, trust.RootKey(newest.Ref.Version), newest.Bytes)
	if err == nil {
		_, err = p.Recorder.Record(ctx, record.OfRotation(newest))
	}
	if err != nil {
		return fmt.Errorf("recording root version %d: %w", newest.Ref.Version, err)
	}
	p.memory.finished.Store(newest.Ref.Version)
	return nil
}

// Rotations returns the record of each root document, in order. It only reads.
func (p *Pipeline) Rotations(ctx context.Context) ([]*record.Record, error) {
	chain, err := p.RootChain(ctx)
	records := make([]*record.Record, len(chain.Rotations))
	for i, rotation := range chain.Rotations {
		records[i] = record.OfRotation(rotation)
	}
	return records, err
}
