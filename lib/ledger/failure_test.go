package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
)

var errInjected = errors.New("injected failure")

func (f *fixture) through(around func(porttest.Call, func() error) error) *Ledger {
	return f.on(porttest.Intercept(f.store.Backend, around))
}

// point is the nth call of its kind.
type point struct {
	porttest.Call
	n int
}

// failing returns a ledger whose call at p fails, and a count of all its calls.
func (f *fixture) failing(p point, applied bool) (*Ledger, map[porttest.Call]int) {
	var mu sync.Mutex
	counts := map[porttest.Call]int{}
	return f.through(func(call porttest.Call, do func() error) error {
		mu.Lock()
		counts[call]++
		hit := p == point{call, counts[call]}
		mu.Unlock()
		if !hit {
			return do()
		}
		if applied {
			_ = do()
			return errInjected
		}
		// What runs beside this call gets ahead, which leaves the more awkward state.
		time.Sleep(10 * time.Millisecond)
		return errInjected
	}), counts
}

// points lists every call that run makes.
func (f *fixture) points(run func(*Ledger)) (list []point) {
	l, counts := f.failing(point{}, false)
	run(l)
	for call, count := range counts {
		for n := range count {
			list = append(list, point{call, n + 1})
		}
	}
	return list
}

// crash commits entries, and then loses every write.
func (f *fixture) crash(list ...Entry) {
	f.t.Helper()
	commit := commitKey(f.checkpoint().Size)
	_, err := f.through(func(call porttest.Call, do func() error) error {
		if call.Write && call.Key != commit {
			return errInjected
		}
		return do()
	}).Append(f.ctx, epoch, list...)
	if !errors.Is(err, errInjected) {
		f.t.Fatalf("the crash gave %v", err)
	}
}

func TestEveryCallOfAnAppendFails(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]struct {
		prepare  func(testing.TB) *fixture
		from, to int
	}{
		"on a new log":  {func(t testing.TB) *fixture { f := newFixture(t); f.remove(checkpointKey); return f }, 0, 2},
		"across a tile": {func(t testing.TB) *fixture { return newFixture(t, 254) }, 254, 258},
	} {
		batch := entries(s.from, s.to)
		points := s.prepare(t).points(func(l *Ledger) { must(l.Append(t.Context(), epoch, batch...)) })
		for _, p := range points {
			for _, applied := range []bool{false, true} {
				// Reads are the same at any size, so the small logs cover them.
				if !p.Write && (applied || s.to > tileWidth) {
					continue
				}
				t.Run(fmt.Sprintf("%s/%s %.40s #%d applied=%t", name, p.Method, p.Key, p.n, applied), func(t *testing.T) {
					t.Parallel()
					f := s.prepare(t)
					l, _ := f.failing(p, applied)
					want := errInjected
					if p.Method == "Objects.DeletePartialTiles" || strings.HasPrefix(p.Key, prunedKey.Partition) {
						want = nil // the leaves are logged by then
					}
					if _, err := l.Append(f.ctx, epoch, batch...); !errors.Is(err, want) {
						t.Fatalf("got %v", err)
					}
					if c, err := f.Checkpoint(f.ctx, f.publicKeys()...); err == nil {
						f.checkLog(int(c.Size))
					} else if s.from > 0 {
						t.Fatal(err)
					}

					// Another entry comes between, so the retry cannot repeat the same bytes.
					f.add(entry(1000))
					retried := f.add(batch...)
					all := f.checkLog(s.to + 1)
					f.equal("a replaced tile is left", slices.Contains(f.partialTiles(), "entries/000.p/254"), false)
					for i, leaf := range retried {
						f.equal("the retried leaf", []any{leaf, leaf.Entry}, []any{all[leaf.Index], batch[i]})
					}
				})
			}
		}
	}
}

// halfPut applies only some rows of a write, which the port allows.
type halfPut struct {
	port.Rows
	keep func(port.Row) bool
}

func (h halfPut) Put(ctx context.Context, rows ...port.Row) error {
	kept := slices.DeleteFunc(slices.Clone(rows), func(row port.Row) bool { return !h.keep(row) })
	return errors.Join(h.Rows.Put(ctx, kept...), errInjected)
}

func TestRowsWrittenInPart(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(port.Row) bool{
		"the newest rows":   func(row port.Row) bool { return row.Version > 0 },
		"all other rows":    func(row port.Row) bool { return row.Version == 0 },
		"a chain with gaps": func(row port.Row) bool { return row.RowKey == chainKey(12) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 5)
			_, err := New(f.origin, f.objects, halfPut{f.rows, keep}, f.keys).Append(f.ctx, epoch, entries(5, 14)...)
			f.refused("half a write", err)
			f.checkLog(int(f.checkpoint().Size))
			f.add(entries(10, 17)...)
			f.checkLog(17)
		})
	}
}

func TestSyncFinishesACrashedCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5)
	f.crash(entries(5, 8)...)
	f.equal("unpublished", must(f.Audit(f.ctx, f.publicKeys(), nil)).Unpublished, int64(3))
	f.checkLog(5)
	f.add()
	f.checkLog(8)
}

func TestNothingIsSignedBeforeItsCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5)
	l, counts := f.failing(point{porttest.Call{Method: "Objects.Create", Key: commitKey(5), Write: true}, 1}, false)
	_, err := l.Append(f.ctx, epoch, entry(5))
	f.refused("a lost commit", err)
	f.equal("signatures", byMethod(counts)["Signer.SignDigest"], 0)
	f.checkLog(5)
}

func byMethod(counts map[porttest.Call]int) map[string]int {
	methods := map[string]int{}
	for call, n := range counts {
		methods[call.Method] += n
	}
	return methods
}

func TestCostOfAnAppend(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 300)
	l, counts := f.failing(point{}, false)
	must(l.Append(f.ctx, epoch, entry(300)))
	f.equal("calls", byMethod(counts), map[string]int{
		"Keyring.Signers": 2, "Signer.SignDigest": 1,
		"Objects.Get": 5, "Objects.Create": 3, "Objects.Update": 1,
		"Rows.Get": 2, "Rows.Query": 1, "Rows.Put": 1, "Rows.Swap": 1,
	})
	clear(counts)
	must(l.Append(f.ctx, epoch, entry(300)))
	f.ok(l.Sync(f.ctx))
	maps.DeleteFunc(counts, func(call porttest.Call, _ int) bool { return !call.Write && call.Method != "Signer.SignDigest" })
	f.equal("writes and signatures with nothing to do", len(counts), 0)
	f.checkLog(301)
}

func TestAReadThatFailsIsNeverAnAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3, 9)
	lagging := f.row(watermarkKey)
	f.add(entry(9))
	f.crash(entry(10))
	f.setRow(lagging)
	keys := f.publicKeys()
	for name, read := range map[string]func(*Ledger) error{
		"Audit": func(l *Ledger) error {
			report, err := l.Audit(f.ctx, keys, nil)
			f.equal("a clean report", report.TotalFaults == 0, err == nil)
			return err
		},
		"Find":     func(l *Ledger) error { _, err := l.Find(f.ctx, entry(1).AttemptID); return err },
		"Latest":   func(l *Ledger) error { _, err := l.Latest(f.ctx, ""); return err },
		"LatestOf": func(l *Ledger) error { _, _, err := l.LatestOf(f.ctx, deployments[0], ""); return err },
		"Leaves": func(l *Ledger) (err error) {
			for _, err = range l.Leaves(f.ctx, Filter{AgentID: "support", Environment: "prod", Since: second(2)}) { //nolint:revive // the error comes last
			}
			return err
		},
	} {
		for _, p := range f.points(func(l *Ledger) { f.ok(read(l)) }) {
			if p.Write || p.Key == "ledger" {
				t.Errorf("%s calls %s", name, p.Method)
			}
			if l, _ := f.failing(p, false); !errors.Is(read(l), errInjected) {
				t.Errorf("%s hid the failure of %v", name, p)
			}
		}
	}
	f.checkLog(10)
}
