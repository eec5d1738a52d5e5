package faulttest

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/record"
)

// TestAMissingSafeguardIsFound shows that each invariant can fail. It breaks one
// promise that rollcall relies on, and runs schedules until one shows the breach.
func TestAMissingSafeguardIsFound(t *testing.T) {
	t.Parallel()
	base, race, storm := newImage(t), (*world).schedule, (*world).storm
	for _, c := range []struct {
		removed, breach string
		remove          func(*world)
		schedule        func(*world, uint64) breaches
		from            uint64 // a seed that is likely to show it
	}{
		{"the replay store remembers", acceptedTwice, skipping("Replay.Claim", ""), race, 0},
		{"a run is noted before its nonce", nonceLost, skipping("Rows.Put", "runs/"), race, 19},
		{"commits are create-only", signedFork, skipping("Objects.Create", "commits/"), race, 2},
		{"messages are durable", recordLost, skipping("Queue.Send", "evidence"), race, 0},
		{"the index has each attempt", recordDoubled, func(w *world) { w.store.Rows = forgetfulRows{w.store.Rows} }, race, 0},
		{"a run sees a newer admission", falsePass, func(w *world) { w.store.Objects = laggingObjects{w.store.Objects} }, race, 5},
		{"a run is dated when it asks", wrongRunShown, func(w *world) { w.misdate = true }, race, 0},
		{"a retry is sent", faultUntold, func(w *world) { w.store.Queue = noRetries{w.store.Queue} }, storm, 0},
		{"the outbox is durable", tamperingUntold, skipping("Rows.Put", "outbox/"), storm, 0},
		{"alerts arrive in the order sent", falseRecovery, func(w *world) { w.receiver = &receiver{recoveryLag: 10 * time.Minute} }, storm, 0},
	} {
		t.Run(c.removed, func(t *testing.T) {
			t.Parallel()
			for seed, found := c.from, false; !found; seed++ {
				if seed == 500 {
					t.Fatalf("no schedule showed: %s", c.breach)
				}
				base.run(t, func(w *world) {
					c.remove(w)
					if found = c.schedule(w, seed)[c.breach] != ""; found {
						w.Logf("seed %d shows: %s", seed, c.breach)
					}
				})
			}
		})
	}
}

// skipping has a write report success, and do nothing.
func skipping(method, prefix string) func(*world) {
	return func(w *world) {
		w.store = porttest.Intercept(w.store, func(call porttest.Call, do func() error) error {
			if call.Method == method && strings.HasPrefix(call.Key, prefix) {
				return nil
			}
			return do()
		})
	}
}

type forgetfulRows struct{ port.Rows }

func (r forgetfulRows) Put(ctx context.Context, rows ...port.Row) error {
	return r.Rows.Put(ctx, slices.DeleteFunc(rows, func(row port.Row) bool { return strings.HasPrefix(row.Partition, "ledger/attempt/") })...)
}

// laggingObjects hides the first admission that a schedule adds.
type laggingObjects struct{ port.Objects }

func (o laggingObjects) Get(ctx context.Context, key string) ([]byte, error) {
	if strings.HasPrefix(key, "admissions/") && strings.Contains(key, "00004") {
		return nil, port.ErrNotFound
	}
	return o.Objects.Get(ctx, key)
}

// noRetries drops the runs that would end a settle window.
type noRetries struct{ port.Queue }

func (q noRetries) Send(ctx context.Context, topic port.Topic, body []byte, delay time.Duration) error {
	if strings.Contains(string(body), `"trigger":"settle"`) {
		return nil
	}
	return q.Queue.Send(ctx, topic, body, delay)
}

// misdating dates a run by when it ended, so that a slow one seems to be the newest.
type misdating struct{ pipeline.Recorder }

func (m misdating) Record(ctx context.Context, records ...*record.Record) ([]string, error) {
	for _, r := range records {
		if r.Run != nil && r.Run.EndedAt != "" {
			r.Time = r.Run.EndedAt
		}
	}
	return m.Recorder.Record(ctx, records...)
}
