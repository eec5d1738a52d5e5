package gate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rollcall/rollcall/lib/trust"
)

// Refresh brings the gate up to its source's head, with one read where that is
// unchanged. An error means that it could not. The result does not say whether
// the contract is in force, which is for Contract to say: learning of a
// revocation is a success, and a failure may leave a good contract in place.
func (g *Gate) Refresh(ctx context.Context) error {
	g.refreshing.Lock()
	defer g.refreshing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, g.config.Timeout)
	defer cancel()

	source, old := fetcher(ctx, g.config.Source), g.view.Load()
	raw, err := source(trust.HeadKey(g.config.Deployment))
	if err != nil {
		return fmt.Errorf("reading the head of %s: %w", g.config.Deployment, err)
	}
	if old.settled && bytes.Equal(raw, old.head.raw) {
		g.refuses.Store(false)
		return nil
	}
	next, admission, err := g.authenticate(raw, source, old)
	if err != nil {
		return g.refused(old, err)
	}
	if next.head, err = g.longerLived(old.head, next.head); err != nil {
		g.refuses.Store(true)
		return err
	}

	// What the admission takes away goes first, since the rest may fail or hang.
	// Only a release that is opened in full lifts an earlier stop.
	next.held = old.held
	next.stopped = cmp.Or(next.withdraws(g.config.ReleaseID), old.stopped)
	g.publish(next)
	g.refuses.Store(false)

	err = g.floor.raise(next.admission, admission)
	if err == nil {
		err = next.hold(g.config.ReleaseID, source)
	}
	if err != nil {
		next.stopped = cmp.Or(next.stopped, next.replaces())
	}
	next.settled = err == nil
	g.publish(next)
	return err
}

func (g *Gate) publish(v view) { g.view.Store(&v) }

// authenticate checks a head back to the roots and against the floor. It also
// returns the admission's bytes.
func (g *Gate) authenticate(raw []byte, source trust.Source, old *view) (view, []byte, error) {
	claimed, envelope, err := trust.ParseHead(raw, g.config.Deployment)
	if err != nil {
		return view{}, nil, err
	}
	v, read := view{policyFile: objects{}}, objects{}
	if v.admission, err = claimed.Admission(read.record(source)); err != nil {
		return view{}, nil, err
	}
	if source, err = g.followRoots(v.admission, source); err != nil {
		return view{}, nil, err
	}
	if v.policy, err = trust.OpenPolicy(v.admission, v.policyFile.record(old.policyFile.before(source)), g.config.Roots); err != nil {
		return view{}, nil, err
	}
	// Before the floor hears of it: a removed root could sign the highest epoch.
	if err := g.roots.CheckPolicy(v.admission.Policy.Ref); err != nil {
		return view{}, nil, err
	}
	known, err := g.floor.admits(v.admission)
	if err != nil {
		return view{}, nil, err
	}
	// A key that was good until now is believed when it reports its own revocation.
	if err := (trust.HeadSigners{Policy: v.policy, Revocations: known}).Check(envelope); err != nil {
		return view{}, nil, err
	}
	v.head = &head{claimed, raw, trust.HeadSigners{Policy: v.policy, Revocations: v.admission.Revocations}.Check(envelope)}
	return v, read[trust.AdmissionKey(claimed.Deployment, claimed.Seq)], nil
}

// longerLived keeps a good head from being displaced by a worse one for the same
// admission, as from a mirror whose replicas lag.
func (g *Gate) longerLived(held, offered *head) (*head, error) {
	c := g.clock()
	if good := held != nil && held.judge(c) == nil; !good || held.AdmissionSHA256 != offered.AdmissionSHA256 {
		return offered, nil
	}
	if unusable := offered.judge(c); unusable != nil {
		return nil, unusable.Err
	}
	if offered.ExpiresAt.Instant().Before(held.ExpiresAt.Instant()) {
		return held, nil
	}
	return offered, nil
}

// Run refreshes at once and then on the interval, until ctx ends. It logs each
// failure, and each change of state or contract.
func (g *Gate) Run(ctx context.Context) {
	log := g.config.Logger.With("instance_id", g.config.InstanceID)
	var last Status
	for {
		err := g.Refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			log.WarnContext(ctx, "refresh failed", "error", err)
		}
		switch s := g.Status(); {
		case s.State == last.State && s.Binding == last.Binding:
		case s.State == Active:
			log.InfoContext(ctx, "contract in force", "contract_sha256", s.Binding.ContractSHA256, "seq", s.Seq)
			last = s
		default:
			log.ErrorContext(ctx, "failing closed", "state", s.State, "error", s.Err)
			last = s
		}
		// Gates that started together should not stay in step.
		jitter := rand.N(g.config.Interval/10 + 1) //nolint:gosec // not a secret
		select {
		case <-ctx.Done():
			return
		case <-time.After(g.config.Interval - jitter):
		}
	}
}
