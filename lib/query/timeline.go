package query

import (
	"context"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// A deployment is in one of these states at each moment.
const (
	Proved   = "proved"   // its newest run is a fresh PASS of what is admitted
	Failing  = "failing"  // its newest run is fresh, and no PASS
	Unproved = "unproved" // no fresh run speaks for it
	Idle     = "idle"     // scaled to zero
	Inactive = "inactive" // not yet released, or retired
)

// Why a deployment is unproved, besides pipeline.OverlapEnded and pipeline.ReasonIdleUnchecked.
const (
	NeverVerified = pipeline.NeverVerified
	Changed       = pipeline.Changed
	NoRun         = "no_run"
	Lost          = "lost_in_restore" // whatever was logged then went with the store
)

// timeline follows one deployment's chain. A leaf counts from when it was logged,
// and a run goes stale from when it asked, so a delay in logging proves nothing.
type timeline struct {
	record.Reader
	document.Deployment

	admission *trust.Admission // the newest; empty before the first
	policy    *trust.Policy
	overlaps  []trust.Overlap
	losses    []record.Loss
	run       *ledger.Leaf // the one that speaks for the deployment
	stale     time.Time    // when it stops doing so
	why       string       // the cause from then on
}

// newTimeline returns the leaves to replay for the state at a moment: those from
// the last run before it that left nothing open.
func newTimeline(ctx context.Context, r record.Reader, d document.Deployment, at time.Time) (*timeline, Leaves, error) {
	losses, err := r.Losses(ctx)
	if err != nil {
		return nil, nil, err
	}
	t := &timeline{Reader: r, Deployment: d, admission: &trust.Admission{}, policy: &trust.Policy{}, losses: losses}
	rest := t.filter()
	if at.IsZero() {
		return t, r.Ledger.Leaves(ctx, rest), nil
	}
	back := t.filter()
	back.Kind, back.Until, back.Descending = record.KindVerification, at, true
	var clean *ledger.Leaf
	for leaf, err := range r.Ledger.Leaves(ctx, back) {
		switch {
		case err != nil || clean == nil:
		case record.Outranks(leaf.Entry, clean.Entry, clean.LoggedAt.Instant()):
			clean = nil
		case !leaf.LoggedAt.Instant().After(clean.Time.Instant()): // nothing before this can outrank it
			rest.After, err = t.startAt(ctx, *clean)
			clean = nil
		}
		if err != nil || rest.After != nil {
			return t, r.Ledger.Leaves(ctx, rest), err
		}
		if clean == nil && isClean(leaf) {
			clean = &leaf
		}
	}
	return t, r.Ledger.Leaves(ctx, rest), nil
}

func (t *timeline) filter() ledger.Filter {
	return ledger.Filter{AgentID: t.AgentID, Environment: t.Environment}
}

// startAt returns the index before a run, unless a newer admission had overtaken it.
func (t *timeline) startAt(ctx context.Context, run ledger.Leaf) (*int64, error) {
	f := t.filter()
	f.Status, f.Rare, f.After, f.Descending = record.Admitted, true, &run.Index, true
	newest, found, err := first(t.Ledger.Leaves(ctx, f))
	if err != nil || !found || newest.Admission > run.Admission {
		return nil, err
	}
	return new(run.Index - 1), t.adopt(ctx, newest)
}

func isClean(run ledger.Leaf) bool { return pipeline.Clean(run.Status, run.Reason) }

func (t *timeline) adopt(ctx context.Context, leaf ledger.Leaf) error {
	a, err := t.Admission(ctx, leaf)
	if err == nil && a.Policy.SHA256 != t.admission.Policy.SHA256 {
		t.policy, err = record.Document[trust.Policy](ctx, t.Reader, a.Policy.Ref)
	}
	if err == nil {
		t.overlaps, err = t.Overlaps(ctx, a)
	}
	if t.admission = a; err == nil && t.policy.Retired {
		t.run = nil
	}
	return err
}

// effect is what a leaf does to a timeline.
type effect int

const (
	noRun     effect = iota // it is no run, or one that shows nothing
	outranked               // a run that asked later was logged first
	speaks
)

// take moves past a leaf.
func (t *timeline) take(ctx context.Context, leaf ledger.Leaf) (e effect, err error) {
	isRun := leaf.Kind == record.KindVerification
	if leaf.Admission > t.admission.Seq && (isRun || slices.Contains(record.AdmissionKinds, leaf.Kind)) {
		err = t.adopt(ctx, leaf)
	}
	if err != nil || !isRun || t.admission.Seq == 0 || t.policy.Retired || leaf.Reason == pipeline.ReasonSuperseded {
		return noRun, err
	}
	if t.run != nil && record.Outranks(t.run.Entry, leaf.Entry, leaf.LoggedAt.Instant()) {
		return outranked, nil
	}
	t.run, t.stale, t.why = &leaf, leaf.Time.Instant().Add(t.policy.Schedule.FreshFor()), NoRun
	// A run in a backup says nothing of the time after it, in which a lost run may have failed.
	for _, loss := range t.losses {
		if loss.Index > leaf.Index && loss.From.Before(t.stale) {
			t.stale, t.why = loss.From, Lost
		}
	}
	return speaks, t.stopAtOverlap(ctx, leaf)
}

// stopAtOverlap ends a pass early where it found gates on a release whose overlap
// ends while the pass is fresh. Only then is the run's record read.
func (t *timeline) stopAtOverlap(ctx context.Context, run ledger.Leaf) error {
	ends := func(o trust.Overlap) bool {
		return o.Until.Instant().After(run.Time.Instant()) && o.Until.Instant().Before(t.stale)
	}
	if run.Status != passed || !slices.ContainsFunc(t.overlaps, ends) {
		return nil
	}
	r, err := t.Record(ctx, run)
	if err != nil {
		return err
	}
	if stop := r.Releases().FirstStop(); !stop.IsZero() && stop.Before(t.stale) {
		t.stale, t.why = stop, pipeline.OverlapEnded
	}
	return nil
}

// state holds from a moment until the next leaf, or until the run goes stale.
func (t *timeline) state(at time.Time) (state, cause string) {
	switch {
	case t.policy.Retired || len(t.admission.Releases) == 0 && t.run == nil:
		return Inactive, ""
	case t.run == nil:
		return Unproved, NeverVerified
	case !at.Before(t.stale):
		return Unproved, t.why
	case t.run.Reason == pipeline.ReasonIdleUnchecked:
		return Unproved, t.run.Reason
	case !isClean(*t.run):
		return Failing, t.run.Reason
	case t.run.Admission < t.admission.Seq:
		return Unproved, Changed
	case t.run.Reason == pipeline.ReasonIdle:
		return Idle, ""
	default:
		return Proved, ""
	}
}
