//go:build stack

package localstack

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// killAt kills a step while one of its writes is on its way, so the write is made and nothing after it.
func (s *stack) killAt(t *testing.T, step port.Topic, prefix string) (wantKilled func()) {
	const exited = "Runtime.ExitError"
	var once sync.Once
	f := s.functions[step]
	before := len(f.lines(exited))
	s.proxy.intercept(t, func(c *call) bool {
		if c.who == f.step && c.operation == "s3:PutObject" && strings.HasPrefix(c.key, prefix) {
			once.Do(func() { f.signal(t, syscall.SIGKILL) })
		}
		return false
	})
	return func() { equal(t, f.step+" was killed", len(f.lines(exited)) > before, true) }
}

// killedAtCommit kills materialize, and then evidence, at the write that commits its work.
func (s *stack) killedAtCommit(t *testing.T) {
	d := s.newSite(t, 1).release()
	wantKilled := s.killAt(t, port.Materialize, "admissions/")
	d.submit(pipeline.Unchanged, d.Inventory(2)) // the second delivery answers, and finds the first one's work
	wantKilled()
	equal(t, "the run's admission", d.wantRun("release", readback.Pass, readback.ReasonComplete).Admission.Seq, 4)
	var logged []int64
	for leaf, err := range s.reader.Ledger.Leaves(t.Context(), ledger.Filter{AgentID: d.AgentID, Environment: d.Environment, Kind: record.KindAdmission}) {
		logged = append(logged, must(leaf, err)(t).Admission)
	}
	equal(t, "the admissions in the ledger", logged, []int64{1, 2, 3, 4})

	wantKilled = s.killAt(t, port.Evidence, "commits/")
	d.verify(readback.Pass, readback.ReasonComplete)
	wantKilled()
	s.rollcall(t, auditor, 0, "audit")
}

// endedInMidRun ends verify in three ways while it waits for a collector.
func (s *stack) endedInMidRun(t *testing.T) {
	d, f := s.newSite(t, 1).release(), s.functions[port.Verify]
	during := func(do func()) {
		var done atomic.Bool
		d.answers(func(nonce string) []string {
			if !done.Swap(true) {
				do()
			}
			return d.Tokens(nonce)
		})
	}
	setTimeout := func(seconds int32) {
		f.configure(t, func(update *lambda.UpdateFunctionConfigurationInput) { update.Timeout = &seconds })
	}

	// A run that is killed leaves its note, and its message comes again.
	during(func() { f.signal(t, syscall.SIGKILL, d.AgentID) })
	d.verify(readback.Pass, readback.ReasonComplete)
	s.wantAbandoned(t, d)

	// A slow run stops itself before Lambda does, and says so.
	setTimeout(12)
	defer setTimeout(300)
	over := make(chan struct{})
	defer close(over)
	during(func() { <-over })
	d.verify(readback.Error, pipeline.ReasonInterrupted)

	// A frozen one cannot, so Lambda ends it.
	during(func() {
		f.signal(t, syscall.SIGSTOP, d.AgentID)
		setTimeout(300) // for the next delivery, which must not depend on the machine's speed
	})
	d.verify(readback.Pass, readback.ReasonComplete)
	equal(t, "invocations that timed out", len(f.lines("Sandbox.Timedout")), 1)
	s.wantAbandoned(t, d)
	s.rollcall(t, auditor, 0, "audit")
}

// wantAbandoned brings the deadline of the site's one unfinished run forward, from minutes away, and wants a tick to log it once.
func (s *stack) wantAbandoned(t *testing.T, d *site) {
	t.Helper()
	var notes []port.Row
	for row, err := range s.store.Rows.Query(t.Context(), port.Range{Partition: "runs"}) {
		if strings.Contains(string(must(row, err)(t).Value), d.AgentID) {
			notes = append(notes, row)
		}
	}
	if len(notes) != 1 {
		t.Fatalf("got %d notes of unfinished runs, want 1", len(notes))
	}
	overdue := notes[0]
	_, attempt, _ := strings.Cut(overdue.Sort, "/")
	overdue.Sort = time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) + "/" + attempt
	check(t, s.store.Rows.Delete(t.Context(), notes[0].RowKey))
	check(t, s.store.Rows.Put(t.Context(), overdue))
	s.tick(t)
	equal(t, "the abandoned attempt", d.wantRun("release", readback.Error, pipeline.ReasonAbandoned).AttemptID, attempt)
}
