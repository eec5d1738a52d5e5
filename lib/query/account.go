package query

import (
	"context"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
)

// accountant makes a deployment's History from its timeline.
type accountant struct {
	*timeline
	window
	history *History

	reached   time.Time // all before this is accounted for
	exception *Exception
	gap       *Gap
	delivery  delivery
}

// account reads on past the period until all that was open at its end has ended.
func account(ctx context.Context, r record.Reader, d document.Deployment, w window) (*History, error) {
	t, leaves, err := newTimeline(ctx, r, d, w.since)
	if err != nil {
		return nil, err
	}
	h := &History{Deployment: d, Runs: map[string]int{}, Opening: t.holdings()}
	a := &accountant{timeline: t, window: w, history: h}
	for leaf, err := range leaves {
		if err != nil {
			return nil, err
		}
		at := leaf.LoggedAt.Instant()
		if a.advance(at); !at.Before(w.until) && !a.waiting() {
			break
		}
		if err := a.enter(ctx, leaf, at); err != nil {
			return nil, err
		}
	}
	a.advance(w.now)
	a.endGap(time.Time{})
	a.endException(time.Time{}, "")
	h.conclude()
	for _, e := range h.Exceptions {
		if err := document.First(e.nameGates(ctx, r), e.findRemoved(ctx, r)); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (a *accountant) waiting() bool {
	return a.delivery.release != nil ||
		a.gap != nil && a.gap.Start.Instant().Before(a.until) ||
		a.exception != nil && a.exception.Start.Instant().Before(a.until)
}

// advance accounts for the time up to a moment.
func (a *accountant) advance(to time.Time) {
	for !a.reached.IsZero() && a.reached.Before(to) {
		from, end := a.reached, to
		if from.Before(a.stale) && a.stale.Before(to) {
			end = a.stale
		}
		state, cause := a.state(from)
		if total := a.history.total(state); total != nil {
			total.add(a.overlap(from, end))
		}
		if state != Unproved || a.gap != nil && cause != a.gap.Cause && (standsApart(cause) || standsApart(a.gap.Cause)) {
			a.endGap(from)
		}
		if state == Unproved && a.gap == nil {
			a.gap = &Gap{Stretch{Start: document.TimeOf(from)}, cause}
		}
		a.reached = end
	}
	if a.reached.IsZero() {
		a.reached = to
	}
}

// standsApart reports a cause whose time is a gap of its own, and is never joined to its neighbours.
func standsApart(cause string) bool { return cause == pipeline.ReasonIdleUnchecked || cause == Lost }

func (t *Times) total(state string) *Seconds {
	switch state {
	case Proved:
		return &t.Proved
	case Failing:
		return &t.Failing
	case Unproved:
		return &t.Unproved
	case Idle:
		return &t.Idle
	default:
		return nil
	}
}

func (a *accountant) enter(ctx context.Context, leaf ledger.Leaf, at time.Time) error {
	effect, err := a.take(ctx, leaf)
	if err != nil {
		return err
	}
	if at.Before(a.since) {
		a.history.Opening = a.holdings()
	} else if leaf.Kind == record.KindVerification && a.has(at) {
		a.history.Runs[leaf.Status]++
	}
	if state, _ := a.state(at); state != Unproved {
		a.endGap(at)
	}
	switch {
	case leaf.Status == record.Admitted:
		if a.policy.Retired {
			a.endException(at, "retirement")
		}
		return a.noteChange(ctx, leaf, at)
	case effect == noRun || leaf.Reason == pipeline.ReasonIdleUnchecked || effect == outranked && isClean(leaf):
		return nil
	case !isClean(leaf):
		if a.exception == nil {
			a.exception = &Exception{Stretch: Stretch{Start: leaf.LoggedAt}}
		}
		a.exception.add(leaf, a.window)
	}

	// A failure that a clean run outranks still happened. It is an exception of no length.
	switch {
	case a.run.Status == passed:
		if e := a.exception; e != nil {
			e.ending = a.run
		}
		if a.endException(at, endedByPass); effect == speaks {
			return a.noteDelivery(ctx, leaf, at)
		}
	case isClean(*a.run):
		a.endException(at, Idle)
	}
	return nil
}

func (a *accountant) endGap(at time.Time) {
	if a.gap != nil && a.end(&a.gap.Stretch, at) {
		a.history.Gaps = append(a.history.Gaps, a.gap)
	}
	a.gap = nil
}

func (a *accountant) endException(at time.Time, by string) {
	if e := a.exception; e != nil && a.end(&e.Stretch, at) {
		e.EndedBy, a.history.Exceptions = by, append(a.history.Exceptions, e)
	}
	a.exception = nil
}
