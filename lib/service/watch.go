package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// watch is what people have been told about a deployment. Its methods do no I/O.
type watch struct {
	// A row that loses its letters for having one member too many would lose alerts.
	document.Open `json:"-"`

	Next int64         `json:"next"`         // the first leaf that it has not seen
	Ran  document.Time `json:"ran,omitzero"` // when any run last asked

	// The run that speaks for the deployment, and whether it would have passed but for materialize.
	Admission   int64         `json:"admission"`
	Started     document.Time `json:"started"`
	Unconfirmed bool          `json:"unconfirmed,omitzero"`

	Faults  spells        `json:"faults,omitzero"`
	Failing document.Time `json:"failing"`          // since when no run has been clean
	Mend    document.Time `json:"mend,omitzero"`    // when an admission came that may end the alert
	Pending document.Time `json:"pending,omitzero"` // since when anything has been waiting to settle
	Window  document.Time `json:"window"`           // what the present retries are counted from
	Retry   document.Time `json:"retry"`            // the last one asked for
	Chain   int           `json:"chain,omitzero"`   // how many retries in a row have each been asked for by the one before

	Drift    bool                     `json:"drift"`
	Listed   []string                 `json:"listed,omitzero"` // the first listed gates that the alert has named
	Overdue  bool                     `json:"overdue"`
	Warned   map[string]document.Time `json:"warned"`            // expiries
	Overlaps map[string]overlapWatch  `json:"overlaps,omitzero"` // by release

	Outbox []letter      `json:"outbox"`
	Posted document.Time `json:"posted,omitzero"` // the last letter's place in the order
}

const watches table[watch] = "watches"

// gatesNamed is how many gates a notification names.
const gatesNamed = 10

// see takes in one run, in the ledger's order. One that is past is from before the
// schedule began, and counts only for an attack that it saw.
func (w *watch) see(leaf ledger.Leaf, r *record.Record, past bool, schedule *trust.Schedule, now time.Time) {
	if w.Next = leaf.Index + 1; w.Faults == nil {
		w.Faults = spells{}
	}
	if asked := earlier(leaf.Time, document.TimeOf(now)); asked.Instant().After(w.Ran.Instant()) {
		w.Ran = asked
	}
	faults, settle := faultsOf(r), schedule.SettleFor()
	if past || r.Reason == pipeline.ReasonSuperseded || record.Outranks(ledger.Entry{Admission: w.Admission, Time: w.Started}, leaf.Entry, now) {
		if keys, news := w.Faults.seeLate(leaf.Time, faults); len(news) > 0 {
			w.Faults.name(keys, settle)
			w.alert(leaf, r, news, faults)
		}
		return
	}

	admitted := leaf.Admission > w.Admission
	w.Admission, w.Started, w.Pending = max(w.Admission, leaf.Admission), leaf.Time, ""
	w.Unconfirmed = r.Reason == pipeline.ReasonMaterialize
	switch r.Reason {
	case string(trust.Retired):
		w.Window, w.Overdue, w.Overlaps = "", false, nil
		return
	case pipeline.ReasonIdleUnchecked: // it shows nothing, so it neither starts an alert nor ends one
	case pipeline.ReasonIdle:
		maps.DeleteFunc(w.Faults, func(_ string, sp *spell) bool { return !sp.namedAfter(leaf.Time, now) })
		w.clean(leaf, r)
	default:
		w.weigh(leaf, r, sighting{at: leaf.Time, now: now, faults: faults, judged: judged(r), admitted: admitted, schedule: schedule})
	}
	if w.Pending == "" {
		w.Window = ""
	}
	w.warnOfOverlaps(leaf, r)
	w.warnOfExpiries(leaf, r)
}

// judged reports whether a run's record says how each gate stands.
func judged(r *record.Record) bool {
	return r.Status != string(readback.Error) && (r.Run.Collector != nil || len(r.Run.Readbacks) > 0 || r.Status == string(readback.Pass))
}

func (w *watch) weigh(leaf ledger.Leaf, r *record.Record, s sighting) {
	keys, news := w.Faults.see(s)
	if len(s.faults) == 0 {
		w.clean(leaf, r)
		return
	}
	settle := s.schedule.SettleFor()
	w.Failing = cmp.Or(w.Failing, leaf.Time)
	// A new admission may be the mend, so it is worth retrying even after the alert.
	if s.admitted && w.Drift && s.faults[0].gravity != urgent {
		w.Mend = leaf.Time
	}
	// After "overdue", people need to hear that runs are back and the fault is still there.
	if len(news) > 0 || w.Overdue && w.Drift {
		// The alert stands for all of the run's faults, so it must show those that no alert has yet.
		news = append(news, w.Faults.unnamed(s.faults)...)
		w.Faults.name(keys, settle)
		w.alert(leaf, r, news, s.faults)
	}
	if w.Pending = w.Faults.pending(keys, settle); leaf.Time.Instant().Before(w.Mend.Instant().Add(settle)) {
		w.Pending = earlier(w.Pending, w.Mend)
	}
}

// alert names the news first, and then the run's other faults.
func (w *watch) alert(leaf ledger.Leaf, r *record.Record, news, all []fault) {
	w.Drift, w.Overdue, w.Failing = true, false, cmp.Or(w.Failing, leaf.Time)
	n := about(notify.Drift, leaf)
	n.Status, n.Reason, n.Detail, n.Since, n.Releases = r.Status, r.Reason, r.Detail, w.Failing, r.Releases()
	for _, f := range all {
		if !f.ofRun {
			n.FaultCount++
		}
	}
	for _, f := range slices.Concat(news, all) {
		if f.ofRun || len(n.Faults) == gatesNamed || slices.Contains(n.Faults, f.Fault) {
			continue
		}
		if n.Faults = append(n.Faults, f.Fault); f.Gate != "" && !slices.Contains(n.Gates, f.Gate) {
			n.Gates = append(n.Gates, f.Gate)
		}
		if r.Run.Lists(f.Gate) && len(w.Listed) < gatesNamed && !slices.Contains(w.Listed, f.Gate) {
			w.Listed = append(w.Listed, f.Gate)
		}
	}
	w.post(n)
}

// clean takes in a run that found nothing wrong.
func (w *watch) clean(leaf ledger.Leaf, r *record.Record) {
	// Only a run at the end of its window can tell whether an address stays silent.
	if silent := r.Run.Silent(); len(silent) > 0 {
		w.Pending = silent[0].Since
	}
	if w.Mend = ""; w.Faults.standing() {
		return
	}
	if w.Drift || w.Overdue {
		n := about(notify.Recovered, leaf)
		n.Status, n.Reason, n.Since, n.Releases = r.Status, r.Reason, w.Failing, r.Releases()
		if n.Detail = "Every listed gate has proved its contract."; r.Reason == pipeline.ReasonIdle {
			n.Detail = "The deployment is scaled to zero, and no gate answered."
		}
		if gone := slices.DeleteFunc(w.Listed, r.Run.Lists); len(gone) > 0 {
			n.Detail += fmt.Sprintf(" These gates of the alert were removed from the inventory: %s.", strings.Trim(fmt.Sprintf("%q", gone), "[]"))
		}
		w.post(n)
	}
	w.Failing, w.Listed, w.Drift, w.Overdue = "", nil, false, false
}

// owesWindow reports whether something waits to settle, and no retries are under way for it.
func (w *watch) owesWindow(settle time.Duration, now time.Time) bool {
	_, open := nextRetry(w.Window.Instant(), settle, now)
	return !open && w.Pending.Instant().After(w.Window.Instant())
}

// retryPatience is how long a run that was asked for may take to reach the ledger.
// After that its message is taken for lost, since no scheduled run need come for days.
const retryPatience = time.Minute

// owesRetry reports whether something waits to settle, and no run is on its way.
// Past the window's end each wait is twice as long, so that few pile up while verify is down.
func (w *watch) owesRetry(p *plan, now time.Time) bool {
	settle, asked := p.Schedule.SettleFor(), w.Retry.Instant()
	lost := w.Pending != "" && !p.Dormant && now.Sub(asked) > max(retryPatience, asked.Sub(w.Window.Instant())-settle)
	return lost || w.owesWindow(settle, now)
}

// retry returns when to run again, unless that has been asked for. A retry may not
// open a window of its own, or a rollout would make one endless chain of retries.
func (w *watch) retry(settle time.Duration, now time.Time, mayOpen bool) (at time.Time, ok bool) {
	if w.owesWindow(settle, now) {
		if !mayOpen {
			return at, false
		}
		w.Window = w.Pending
	}
	if w.Pending == "" {
		return at, false
	}
	// The window's last run must ask after its end, or it would alert nobody.
	if at, ok = nextRetry(w.Window.Instant(), settle, now); !ok {
		at = now
	}
	asked := w.Retry == document.TimeOf(at)
	w.Retry = document.TimeOf(at)
	return at, !asked
}

// lastRun also serves a row that was written before it had Ran.
func (w *watch) lastRun() document.Time { return cmp.Or(w.Ran, w.Started) }

// late reports a deployment whose runs have stopped, and that nobody was told of.
func (w *watch) late(p *plan, now time.Time) bool {
	return !w.Overdue && p.exists() && !p.Dormant &&
		p.Schedule.Overdue(w.lastRun().Instant(), now) && p.Schedule.Overdue(p.Since.Instant(), now)
}

func (w *watch) markOverdue(p *plan, now time.Time) {
	w.Overdue = true
	since := cmp.Or(w.lastRun(), p.Since)
	w.post(&notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(notify.Overdue, p.ID(), string(since)), Type: notify.Overdue,
		Time: document.TimeOf(now), Deployment: p.Deployment, Since: since,
		Detail: fmt.Sprintf("There has been no run for %s; one is due every %s.", document.Roughly(now.Sub(since.Instant())), p.Schedule.Every()),
	})
}

func about(change string, leaf ledger.Leaf, more ...string) *notify.Notification {
	return &notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(append(more, change, leaf.RecordSHA256)...), Type: change,
		Time: leaf.Time, Deployment: leaf.Deployment, RecordSHA256: leaf.RecordSHA256,
	}
}
