package service

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/record"
)

// overlapWatch is an overlap that a run has seen.
type overlapWatch struct {
	Until document.Time `json:"until"`
	Seen  document.Time `json:"seen"`
	Held  bool          `json:"held"`           // by some gate, at the last run
	Asked document.Time `json:"asked,omitzero"` // when a run was started to see whether it still is
	Told  bool          `json:"told"`
}

// due reports whether the overlap is to be announced at a time: in the last quarter of
// its length, which counts as at least ten minutes and at most a day.
func (o overlapWatch) due(at time.Time) bool {
	until := o.Until.Instant()
	notice := max(min(until.Sub(o.Seen.Instant())/4, 24*time.Hour), 10*time.Minute)
	return o.Held && !o.Told && !at.Before(until.Add(-notice))
}

// askAboutOverlaps reports that a run is needed to see whether gates are still on an
// overlap. The next scheduled one may come too late. It asks again only if no run follows.
func (w *watch) askAboutOverlaps(now time.Time) (ask bool) {
	for release, o := range w.Overlaps {
		asked := o.Asked.Instant()
		lost := w.Ran.Instant().Before(asked) && now.Sub(asked) > retryPatience && now.Before(o.Until.Instant())
		if o.due(now) && (o.Asked == "" || lost) {
			o.Asked, ask = document.TimeOf(now), true
			w.Overlaps[release] = o
		}
	}
	return ask
}

// warnOfOverlaps announces, once for each end, an overlap whose gates are about to stop.
func (w *watch) warnOfOverlaps(leaf ledger.Leaf, r *record.Record) {
	if !judged(r) {
		return
	}
	before := w.Overlaps
	w.Overlaps = nil
	for _, release := range r.Releases() {
		if release.Until == "" {
			continue
		}
		o := before[release.ReleaseID]
		if o.Until != release.Until {
			o = overlapWatch{Until: release.Until, Seen: leaf.Time}
		}
		if o.Held = release.Gates > 0; o.due(leaf.Time.Instant()) {
			n := about(notify.OverlapEnding, leaf, release.ReleaseID)
			n.Releases, n.Detail = r.Releases(), fmt.Sprintf(
				"The overlap of release %s ends in %s, and its gates will then deny every action. Gates still on it: %d. Move them, or submit a manifest that extends it.",
				document.Quote(release.ReleaseID), document.Roughly(o.Until.Instant().Sub(leaf.Time.Instant())), release.Gates)
			o.Told = true
			w.post(n)
		}
		if w.Overlaps == nil {
			w.Overlaps = map[string]overlapWatch{}
		}
		w.Overlaps[release.ReleaseID] = o
	}
}

func (w *watch) warnOfExpiries(leaf ledger.Leaf, r *record.Record) {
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

// warnOfLoss announces a run whose record cannot be read, and returns what its leaf
// says in the record's place. Later runs must not wait for a file that will never come.
func (w *watch) warnOfLoss(leaf ledger.Leaf, cause error) *record.Record {
	n := about(notify.AuditFault, leaf)
	n.Detail = fmt.Sprintf("The record of a run that ended %s (%s) cannot be read: %s. Run rollcall audit.", leaf.Status, leaf.Reason, document.Clip(cause.Error(), 500))
	w.post(n)
	return &record.Record{Time: leaf.Time, Status: leaf.Status, Reason: leaf.Reason, Detail: "Its record is lost, so the gates at fault are not known."}
}
