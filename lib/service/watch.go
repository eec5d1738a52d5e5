package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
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
	Next      int64         `json:"next"` // the first leaf that it has not seen
	Admission int64         `json:"admission"`
	Started   document.Time `json:"started"` // of the newest run that counted

	Failing document.Time `json:"failing"` // since when no run has passed
	Window  document.Time `json:"window"`  // when the settle window opened
	Retry   document.Time `json:"retry"`   // the last one asked for

	// Unconfirmed says that the newest run would have passed, but for materialize.
	Unconfirmed bool `json:"unconfirmed,omitzero"`

	Drift   bool                     `json:"drift"`
	Hostile bool                     `json:"hostile"`
	Overdue bool                     `json:"overdue"`
	Warned  map[string]document.Time `json:"warned"` // expiries

	Outbox []letter `json:"outbox"`
}

const watches table[watch] = "watches"

// see takes in one run, in the ledger's order.
func (w *watch) see(leaf ledger.Leaf, r *record.Record, settle time.Duration) {
	w.Next = leaf.Index + 1
	run := r.Run
	if hostile(r.Reason, &run.Problems) && !w.Hostile {
		// Even an overtaken run has seen an attack, and an earlier alert did not say so.
		w.Hostile, w.Failing = true, cmp.Or(w.Failing, r.Time)
		w.alert(leaf, r)
	}
	overtaken := r.Reason == pipeline.ReasonSuperseded || run.StartedAt.Instant().Before(w.Started.Instant()) ||
		0 < leaf.Admission && leaf.Admission < w.Admission
	if overtaken {
		return
	}
	changed := leaf.Admission > w.Admission
	w.Admission, w.Started = max(w.Admission, leaf.Admission), run.StartedAt
	w.Unconfirmed = r.Reason == pipeline.ReasonMaterialize
	switch {
	case r.Status == string(readback.Pass):
		w.recover(leaf, r)
	case r.Reason == pipeline.ReasonIdle || r.Reason == string(trust.Retired):
		// No gates, so nothing is proved and nothing is wrong. An alert stands.
		if w.Window, w.Overdue = "", false; !w.Drift {
			w.Failing = ""
		}
		return
	default:
		// A new admission may be the mend, so it is worth settling even after the alert.
		if w.Failing = cmp.Or(w.Failing, r.Time); w.Window == "" || changed && w.Drift {
			w.Window = r.Time
		}
		if !w.Drift && !r.Time.Instant().Before(w.Window.Instant().Add(settle)) {
			w.alert(leaf, r)
		}
	}
	w.warn(leaf, r)
}

func (w *watch) alert(leaf ledger.Leaf, r *record.Record) {
	w.Drift, w.Overdue = true, false
	n := about(notify.Drift, leaf)
	n.Status, n.Reason, n.Detail, n.Since, n.Gates = r.Status, r.Reason, r.Detail, w.Failing, atFault(&r.Run.Problems)
	w.post(n)
}

func (w *watch) recover(leaf ledger.Leaf, r *record.Record) {
	if w.Drift || w.Overdue {
		n := about(notify.Recovered, leaf)
		n.Status, n.Reason, n.Since, n.Detail = r.Status, r.Reason, w.Failing, "Every gate has proved its contract."
		w.post(n)
	}
	w.Failing, w.Window, w.Drift, w.Hostile, w.Overdue = "", "", false, false, false
}

func (w *watch) warn(leaf ledger.Leaf, r *record.Record) {
	expiring := r.Run.Expiring(r.Time.Instant())
	lapsed := func(what string) bool {
		return expiring[what] != "" && r.Time.Instant().After(expiring[what].Instant())
	}
	for _, what := range slices.Sorted(maps.Keys(expiring)) {
		// What is renewed for a few days at a time is always expiring. Once is enough,
		// and once more if it does lapse.
		if w.Warned[what] == "" || lapsed(what) && w.Warned[what] == expiring[what] {
			n := about(notify.Expiring, leaf, what)
			n.Detail = record.ExpiryWarning(what, expiring[what], r.Time.Instant())
			w.post(n)
		}
	}
	for what := range r.Run.Expires {
		if w.Warned == nil {
			w.Warned = map[string]document.Time{}
		}
		if w.Warned[what] = expiring[what]; lapsed(what) {
			w.Warned[what] = r.Time
		}
	}
}

// retry returns when to run again, if the window is open and nobody has asked yet.
func (w *watch) retry(settle time.Duration, now time.Time) (at time.Time, ok bool) {
	if w.Window == "" || w.Hostile {
		return at, false
	}
	// The window's last run must end after it, or it would alert nobody.
	if at, ok = nextRetry(w.Window.Instant(), settle, now); !ok && !w.Drift {
		at, ok = now, true
	}
	if !ok || w.Retry == document.TimeOf(at) {
		return at, false
	}
	w.Retry = document.TimeOf(at)
	return at, true
}

// late reports a deployment whose runs have stopped, and that nobody was told of.
func (w *watch) late(p *plan, now time.Time) bool {
	return !w.Overdue && p.exists() && !p.Dormant &&
		p.Schedule.Overdue(w.Started.Instant(), now) && p.Schedule.Overdue(p.Since.Instant(), now)
}

func (w *watch) markOverdue(p *plan, now time.Time) {
	w.Overdue = true
	since := cmp.Or(w.Started, p.Since)
	w.post(&notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(notify.Overdue, p.ID(), string(since)), Type: notify.Overdue,
		Time: document.TimeOf(now), Deployment: p.Deployment, Since: since,
		Detail: fmt.Sprintf("No run has ended for %s; one is due every %s.", document.Roughly(now.Sub(since.Instant())), p.Schedule.Every()),
	})
}

func about(change string, leaf ledger.Leaf, more ...string) *notify.Notification {
	return &notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(append(more, change, leaf.RecordSHA256)...), Type: change,
		Time: leaf.Time, Deployment: leaf.Deployment, RecordSHA256: leaf.RecordSHA256,
	}
}

func atFault(p *readback.Problems) []string {
	const shown = 10
	var gates []string
	add := func(name string) {
		if name != "" && len(gates) < shown && !slices.Contains(gates, name) {
			gates = append(gates, name)
		}
	}
	for _, token := range p.Invalid {
		add(token.Instance)
	}
	for _, mismatch := range p.Mismatches {
		add(mismatch.Instance)
	}
	for _, name := range p.Missing {
		add(name)
	}
	return gates
}
