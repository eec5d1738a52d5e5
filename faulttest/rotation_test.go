package faulttest

import (
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
)

// overlap rotates the ledger key while another command appends, and audits at once.
func (w *world) overlap(fate func(point) fate) {
	w.decide(fate)
	var both sync.WaitGroup
	var err error
	both.Go(func() { _ = w.client("rotator").rotateLedger() }) // it may die
	both.Go(func() { err = seal(w.client("appender")) })
	both.Wait()
	w.ok(err)
	b := breaches{}
	b.audit(w, w.reader)
	b.report(w)
}

func TestTheOldKeyMaySignUntilTheRotationIsLogged(t *testing.T) {
	newImage(t).run(t, func(w *world) {
		w.overlap(func(p point) (f fate) {
			switch {
			case p.who == "appender" && p.nth == 1:
				f.latency = time.Millisecond
			case p.who == "rotator" && p.method == "Objects.Create" && p.kind == "roots":
				f.latency = time.Minute
			case p.who == "rotator" && p.method == "Objects.Create":
				f.fault = death
			}
			return f
		})
		newKey := must(pipeline.PublicKeys(w.Context(), w.ledgerKeys))(w)[1:]
		report := must(audit.Store(w.Context(), w.reader.Ledger, w.store.Objects, audit.Trust{Roots: w.reader.Roots, LedgerKeys: newKey}))(w)
		documenttest.WantEqual(w, "faults for an auditor who has only the new key", report.FaultCount, 1)
	})
}

func TestASlowAppenderSignsWithTheNewKey(t *testing.T) {
	newImage(t).run(t, func(w *world) {
		w.overlap(func(p point) (f fate) {
			if p == (point{who: "appender", method: "Objects.Get", kind: "commits", nth: 1}) {
				f.latency = time.Minute
			}
			return f
		})
	})
}

func TestABackupFromBeforeARotationIsNamed(t *testing.T) {
	backup := newImage(t)
	var saved []byte
	backup.then(t, func(w *world) {
		w.ok(w.client("rotator").rotateLedger())
		saved = must(w.store.Objects.Get(w.Context(), "ledger/checkpoint"))(w)
	})
	backup.run(t, func(w *world) {
		trusted := audit.Trust{Roots: w.reader.Roots, LedgerKeys: []document.Key{must(w.reader.LedgerKey(w.Context()))(w)}}
		for want, note := range map[string][]byte{"from before that key was rotated in": saved, "is another log's": saved[1:]} {
			trusted.Saved = note
			report := must(audit.Store(w.Context(), w.reader.Ledger, w.store.Objects, trusted))(w)
			documenttest.WantEqual(w, "faults", report.FaultCount, 1)
			documenttest.WantError(w, &report.Faults[0], want)
		}
	})
}
