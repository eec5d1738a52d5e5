package gate

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/trust"
)

// followRoots loads the root documents that an admission names. They prove
// themselves, so the gate keeps them even if the admission is then refused.
func (g *Gate) followRoots(a *trust.Admission, source trust.Source) (trust.Source, error) {
	known := objects{}
	for _, r := range g.roots.Rotations {
		known[trust.RootKey(r.Ref.Version)] = r.Bytes
	}
	roots, err := a.Roots(known.before(source), g.config.Roots)
	if err != nil {
		return nil, err
	}
	if !roots.Includes(g.floor.root) {
		return nil, fmt.Errorf("%w, which has seen root version %d: admission %d is not under it", ErrRollback, g.floor.root.Version, a.Seq)
	}
	for _, r := range roots.Rotations {
		known[trust.RootKey(r.Ref.Version)] = r.Bytes
	}
	g.roots = roots
	g.floor.root = a.Root
	return known.before(source), nil
}

// refused takes what can be had from a head that was not believed: the news that
// the root of the policy in hand has been removed.
func (g *Gate) refused(old *view, err error) error {
	// A read that failed says nothing about the head, so it neither starts nor ends a refusal.
	if _, untrusted := trust.AsRefusal(err); untrusted || errors.Is(err, ErrRollback) {
		g.refuses.Store(true)
	}
	if old.admission != nil {
		if removed := Unauthorized.because(g.roots.CheckPolicy(old.admission.Policy.Ref)); removed != nil {
			next := *old
			next.stopped = removed
			g.publish(next)
		}
	}
	if unsaved := g.floor.save(); unsaved != nil {
		return fmt.Errorf("%w; %w", err, unsaved)
	}
	return err
}
