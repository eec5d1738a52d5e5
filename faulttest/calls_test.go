package faulttest

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

var thorough = flag.Bool("thorough", false, "try every call and every row, and not a sample")

// sampled picks the same one in every few on each run, or all with -thorough.
func sampled(name string, few uint32) bool {
	return *thorough || crc32.ChecksumIEEE([]byte(name))%few == 0
}

type operation struct {
	name    string
	prepare func(*world)
	do      func(*client) error
	done    func(*world) bool // nil where it changes no admission
	verdict string            // of a run afterwards
	direct  bool              // a stack has no such operation
}

func seal(c *client) error { return c.front.Seal(c.Context(), c.docs.Deployment, "test") }

// dying has a command die at its first call of a method on a kind of key.
func dying(method, kind string, do func(*client) error) func(*world) {
	return func(w *world) {
		w.decide(func(p point) (f fate) {
			if p.method == method && p.kind == kind {
				f.fault = death
			}
			return f
		})
		if do(w.client("doomed")) == nil {
			w.Fatalf("no call of %s on %s", method, kind)
		}
	}
}

var operations = []operation{
	{name: "submit", verdict: passed, do: func(c *client) error { return c.release(2) },
		done: func(w *world) bool { return w.newest().Seq == 4 && w.newest().Release("release-2") != nil }},
	{name: "verify", verdict: passed, do: func(c *client) error {
		if result := c.verify(); result.Status != readback.Pass {
			return errors.New(result.Detail)
		}
		return nil
	}},
	{name: "append", verdict: passed, do: seal},
	{name: "append after a crash", verdict: passed, do: seal, prepare: dying("Objects.Create", "ledger", seal)},
	{name: "append with no rows", verdict: passed, do: seal, prepare: func(w *world) {
		for key := range w.rows {
			w.ok(w.store.Rows.Delete(w.Context(), key))
		}
	}},
	{name: "append that prunes", verdict: passed, do: seal, prepare: func(w *world) { fillTo(w, w.reader, w.docs.Deployment, 255) }},
	{name: "prune an old log", verdict: passed, do: prune, prepare: func(w *world) {
		hoarder := w.store
		hoarder.Objects = hoarding{hoarder.Objects}
		fillTo(w, w.pipeline(hoarder), w.docs.Deployment, 260)
	}},
	{name: "backup", verdict: passed, direct: true, do: (*client).backUp},
	{name: "restore", verdict: passed, direct: true, do: (*client).restore},
	{name: "revoke", verdict: string(trust.ContractRevoked), do: (*client).revoke, done: func(w *world) bool { return len(w.newest().Revocations) == 1 }},
	{name: "rotate ledger", verdict: passed, do: (*client).rotateLedger, done: func(w *world) bool {
		return must(w.reader.LedgerKey(w.Context()))(w).ID == must(pipeline.PublicKeys(w.Context(), w.ledgerKeys))(w)[1].ID
	}},
	{name: "rotate contract", verdict: passed, do: (*client).rotateContract, done: func(w *world) bool { return w.newest().Releases[0].Contract.KeyID != w.docs.Signer.ID }},
	{name: "rotate root", verdict: passed, do: (*client).rotateRoot, done: func(w *world) bool {
		return !trust.HasKey(must(w.reader.RootChain(w.Context()))(w).Current(), w.docs.Root.Key().Thumbprint())
	}},
}

// TestEveryCall learns each operation's port calls from a clean run, and fails each in turn.
func TestEveryCall(t *testing.T) {
	t.Parallel()
	base := newImage(t)
	for _, op := range operations {
		start := base
		if op.prepare != nil {
			start = base.then(t, op.prepare)
		}
		for backend, split := range map[string]bool{"direct": false, "queued": true} {
			if split && (op.direct || !*thorough && op.name != "submit" && op.name != "verify") {
				continue
			}
			t.Run(op.name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				points, _ := op.try(t, start, split, point{}, "")
				var tried, missed atomic.Int64
				for _, p := range points {
					for _, f := range faults {
						name := fmt.Sprintf("%s %s %s %d %s", p.who, p.method, p.kind, p.nth, f)
						if !op.due(p, split, name) {
							continue
						}
						t.Run(name, func(t *testing.T) {
							if _, met := op.try(t, start, split, p, f); !met {
								missed.Add(1)
							}
							tried.Add(1)
						})
					}
				}
				t.Logf("%d calls, %d faults tried, of which %d at a call that a race left out", len(points), tried.Load(), missed.Load())
				if missed.Load() > 1+tried.Load()/4 {
					t.Error("too many of the calls were not made again")
				}
			})
		}
	}
}

// due keeps a quick run to the deletions, some writes of the commonest operations, and a few other calls.
func (op operation) due(p point, split bool, name string) bool {
	if p.method == "Objects.DeletePartialTiles" && p.nth == 1 {
		return true
	}
	if p.write && !split && (op.name == "submit" || op.name == "verify") {
		return sampled(name, 3)
	}
	if p.write && op.direct {
		return sampled(op.name+name, 15)
	}
	return sampled(op.name+name, 300)
}

// try returns the calls that the operation made, and whether it met the fault.
func (op operation) try(t *testing.T, start *image, split bool, at point, f fault) (points []point, met bool) {
	start.run(t, func(w *world) {
		seen := map[point]bool{}
		w.split = split
		w.decide(func(p point) (result fate) {
			if seen[p] = p.who != "queue"; p == at {
				result.fault = f
			}
			return result
		})
		var err error
		attempt := func() { err = op.do(w.client("command")) }
		w.serve(attempt)
		w.decide(nil)
		maps.DeleteFunc(seen, func(_ point, failable bool) bool { return !failable })
		points, met = slices.Collect(maps.Keys(seen)), seen[at]

		// Tidying up may fail, and so may a query after the one row that was wanted.
		if harmless := at.method == "Rows.Delete" || at.method == "Rows.Query"; op.name == "verify" && !split && met && !harmless && err == nil {
			w.Error("the run passed although a call failed")
		}
		b := breaches{}
		b.audit(w, w.reader) // before anything is mended
		b.report(w)
		if err != nil && (op.done == nil || !op.done(w)) {
			w.serve(attempt)
			w.ok(err)
		}
		if op.done != nil && !op.done(w) {
			w.Error("it reported success, and is not done")
		}
		w.wantReason(op.verdict)
		w.judge(w, w.reader, w.docs).report(w)
		for leaf, err := range w.reader.Ledger.Leaves(w.Context(), ledger.Filter{Kind: record.KindRefusal}) {
			w.ok(err)
			w.Errorf("a document was blamed for the store's fault: %s", leaf.Reason)
		}
	})
	return points, met
}
