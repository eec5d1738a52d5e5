package faulttest

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// loggedRun is a run in the ledger, with the test's own notes on it.
type loggedRun struct {
	ledger.Leaf
	at    time.Time // when it asked, to the millisecond
	found truth     // empty where no gate answered
}

// loggedRuns reads only the runs that it has not read before.
func (w *world) loggedRuns() []loggedRun {
	unread := ledger.Filter{Kind: record.KindVerification}
	if n := len(w.runs); n > 0 {
		unread.After = &w.runs[n-1].Index
	}
	for leaf, err := range w.reader.Ledger.Leaves(w.Context(), unread) {
		w.ok(err)
		// A run that failed before it could ask has only its own word for its time.
		run := loggedRun{Leaf: leaf, at: leaf.Time.Instant()}
		challenges := must(w.reader.ReadRecord(w.Context(), leaf.RecordSHA256))(w).Run.Challenges
		w.note(func() {
			if leaf.Reason == pipeline.ReasonAbandoned {
				run.at = w.begun[leaf.AttemptID]
			} else if len(challenges) > 0 && !w.asked[challenges[0].Nonce].IsZero() {
				run.at, run.found = w.asked[challenges[0].Nonce], w.truths[challenges[0].Nonce]
			}
		})
		run.at = run.at.Truncate(time.Millisecond)
		w.runs = append(w.runs, run)
	}
	return slices.Clone(w.runs)
}

// askedLast returns the run that must be shown, or several that asked in one millisecond.
// Runs under older documents than another's do not count. One that could not read them does.
func askedLast(runs []loggedRun) (last []loggedRun) {
	var newest int64
	for _, run := range runs {
		newest = max(newest, run.Admission)
	}
	for _, run := range runs {
		switch {
		case run.Admission != newest && run.Admission != 0:
		case len(last) == 0 || run.at.After(last[0].at):
			last = []loggedRun{run}
		case run.at.Equal(last[0].at):
			last = append(last, run)
		}
	}
	return last
}

// checkShown holds status, held and the report to the run that asked last.
func (w *world) checkShown(b breaches) {
	ctx, runs := w.Context(), w.loggedRuns()
	newest, _, err := w.reader.Ledger.LatestOf(ctx, w.docs.Deployment, "")
	w.ok(err)
	latest, _, err := w.reader.Ledger.LatestOf(ctx, w.docs.Deployment, record.KindVerification)
	if w.ok(err); len(runs) == 0 || latest.Index != runs[len(runs)-1].Index {
		return // no run is logged, or an append is halfway
	}
	// A sweep whose clock is ahead may have logged a leaf in the future.
	now := slices.MaxFunc([]time.Time{w.now(), newest.LoggedAt.Instant()}, time.Time.Compare).Add(time.Second)
	p := w.pipeline(w.store)
	p.Clock = func() time.Time { return now }
	shown := func(where, digest string) (run loggedRun, ok bool) {
		want := askedLast(runs)
		i := slices.IndexFunc(want, func(run loggedRun) bool { return run.RecordSHA256 == digest })
		b.unless(i >= 0, wrongRunShown, "%s shows the record %.8s, and not leaf %d of %v", where, digest, want[0].Index, runs)
		return want[max(i, 0)], i >= 0
	}

	standing := must(p.Status(ctx))(w)[0]
	if run, ok := shown("status", standing.RecordSHA256); ok {
		want := run.Status
		if run.Admission != 0 && run.Admission != standing.Admission {
			want = pipeline.Unverified
		} else if w.overdue(run, now) {
			want = pipeline.Overdue
		}
		b.unless(standing.Status == want, wrongRunShown, "the status is %s, want %s, by %v", standing.Status, want, run)
	}

	// A superseded run judged nothing, so the history leaves it out.
	if runs = slices.DeleteFunc(runs, func(run loggedRun) bool { return run.Reason == pipeline.ReasonSuperseded }); len(runs) == 0 {
		return
	}
	held, err := query.HeldAt(ctx, p, w.docs.Deployment, "", "")
	if b.unless(err == nil, wrongRunShown, "held: %v", err); err != nil {
		return
	}
	if held.Run == nil {
		held.Run = &query.Row{}
	}
	if run, ok := shown("held", held.Run.RecordSHA256); ok {
		want := w.stateBy(run, held.Admission, now)
		b.unless(held.State == want, wrongRunShown, "held is %s, want %s, by %v", held.State, want, run)
		w.checkReport(b, p, run, want)
	}
}

func (w *world) overdue(run loggedRun, now time.Time) bool {
	return must(w.reader.OpenPolicy(w.Context(), w.newest()))(w).Schedule.Overdue(run.at, now)
}

func (w *world) stateBy(run loggedRun, admission int64, now time.Time) string {
	switch {
	case w.overdue(run, now):
		return query.Unproved
	case run.Status != string(readback.Pass):
		return query.Failing
	case run.Admission < admission:
		return query.Unproved
	default:
		return query.Proved
	}
}

// checkReport reads the state from a report of the last millisecond, and whether an
// exception is open from a report of all time.
func (w *world) checkReport(b breaches, p *pipeline.Pipeline, run loggedRun, state string) {
	last := must(query.NewReport(w.Context(), p, query.ReportTerms{Since: string(document.TimeOf(p.Clock().Add(-time.Millisecond)))}))(w)
	seconds := map[string]query.Seconds{query.Proved: last.Proved, query.Failing: last.Failing, query.Unproved: last.Unproved}
	b.unless(seconds[state] > 0, wrongRunShown, "the report ends with %v, want %s, by %v", seconds, state, run)

	whole := must(query.NewReport(w.Context(), p, query.ReportTerms{}))(w).Deployments[0]
	open := slices.ContainsFunc(whole.Exceptions, func(e *query.Exception) bool { return e.End == "" })
	b.unless(open == (run.Status != string(readback.Pass)), wrongRunShown, "whether the report has an open exception is %t, by %v", open, run)
}

func (r loggedRun) String() string {
	return fmt.Sprintf("\n\tleaf %d (%.8s): %s %s under admission %d, asked at %s", r.Index, r.RecordSHA256, r.Status, r.Reason, r.Admission, document.TimeOf(r.at))
}
