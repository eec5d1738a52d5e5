package ledger

import (
	"flag"
	"fmt"
	"runtime"
	"testing"

	"github.com/google/uuid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

// fleetEntries spreads over 100 deployments.
func fleetEntries(n int) []Entry {
	list := make([]Entry, n)
	for i := range list {
		list[i] = entry(0)
		list[i].AttemptID = uuid.Must(uuid.NewV7()).String()
		list[i].Deployment = document.Deployment{AgentID: fmt.Sprint("agent-", i%100), Environment: "prod"}
	}
	return list
}

func (f *fixture) fill(size int) *fixture {
	for ; size > 0; size -= maxCommit {
		f.add(fleetEntries(min(size, maxCommit))...)
	}
	return f
}

func reportRate(b *testing.B, leaves int) {
	b.ReportMetric(float64(b.N*leaves)/b.Elapsed().Seconds(), "leaves/s")
}

func BenchmarkAppendBulk(b *testing.B) {
	const size = 100_000
	for b.Loop() {
		b.StopTimer()
		f, list := newFixture(b), fleetEntries(size)
		b.StartTimer()
		f.add(list...)
	}
	reportRate(b, size)
}

var stateDir = flag.String("state", "", "the embedded store whose log BenchmarkTiles reads, in place of a new one")

// BenchmarkTiles is the part of an audit that holds the tiles to the signed checkpoint.
func BenchmarkTiles(b *testing.B) {
	f := newFixture(b)
	if *stateDir == "" {
		f.fill(100_000)
	} else {
		store := must(embedded.Open(*stateDir))
		defer store.Close()
		f.Ledger = New(store.LedgerOrigin, store.Objects, nil, store.LedgerKeys)
	}
	keys := f.publicKeys()
	for b.Loop() {
		t, checked := f.tree(must(f.Checkpoint(f.ctx, keys...)).head()), 0
		for n, err := range eachBundle(f.ctx, t, span{hi: t.N}, func(_ int64, leaves [][]byte, _ []byte) int { return len(leaves) }) {
			f.ok(err)
			checked += n
		}
		f.equal("leaves", int64(checked), t.N)
	}
}

func BenchmarkAtSize(b *testing.B) {
	for _, size := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := newFixture(b).fill(size)
			b.Run("Audit", func(b *testing.B) {
				var peak uint64
				for b.Loop() {
					report := must(f.Audit(f.ctx, f.publicKeys(), func(leaf Leaf, _ []byte) error {
						if leaf.Index%10_000 == 0 {
							var stats runtime.MemStats
							runtime.ReadMemStats(&stats)
							peak = max(peak, stats.HeapInuse)
						}
						return nil
					}))
					f.equal("faults", report.TotalFaults, 0)
				}
				reportRate(b, size)
				b.ReportMetric(float64(peak)/1e6, "heap-MB")
			})
			b.Run("Scan", func(b *testing.B) {
				for b.Loop() {
					f.list(Filter{Status: "FAIL"})
				}
				reportRate(b, size)
			})
			b.Run("ListDeployment", func(b *testing.B) {
				for b.Loop() {
					f.list(Filter{AgentID: "agent-7", Environment: "prod"})
				}
			})
			b.Run("Latest", func(b *testing.B) {
				for b.Loop() {
					must(f.Latest(f.ctx, "verification"))
				}
			})
			b.Run("AppendOne", func(b *testing.B) {
				for b.Loop() {
					must(f.on(f.store.Backend).Append(f.ctx, epoch, fleetEntries(1)...))
				}
			})
			b.Run("OpenAndAppendOne", func(b *testing.B) {
				for b.Loop() {
					store := must(embedded.Open(f.dir))
					must(f.on(store.Backend).Append(f.ctx, epoch, fleetEntries(1)...))
					f.ok(store.Close())
				}
			})
		})
	}
}
