package audit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
)

// spool makes records from a template, and finds them by a table on disk, so that a
// million cost neither an fsync each nor any of the memory that is measured.
type spool struct {
	port.Objects
	table    *os.File
	template string
	id       string
}

const spoolSlots = 1 << 23

// slot finds the digest's place in an open-addressed table of digest prefixes and numbers.
func (s spool) slot(digest string) (offset int64, n int, found bool) {
	must(fmt.Sscanf(digest[:8], "%x", &offset))
	for offset %= spoolSlots; ; offset++ {
		var cell [24]byte
		if _, _ = s.table.ReadAt(cell[:], offset*24); cell[0] == 0 {
			return offset * 24, 0, false
		} else if string(cell[:16]) == digest[:16] {
			must(fmt.Sscanf(string(cell[16:]), "%x", &n))
			return offset * 24, n, true
		}
	}
}

func (s spool) record(n int) (attemptID string, data []byte) {
	attemptID = fmt.Sprintf("%08x-0000-7000-8000-%012x", n/256, n)
	return attemptID, []byte(strings.Replace(s.template, s.id, attemptID, 1))
}

func (s spool) Get(ctx context.Context, key string) ([]byte, error) {
	if digest, ok := strings.CutPrefix(key, "records/"); ok {
		if _, n, found := s.slot(digest); found {
			_, data := s.record(n)
			return data, nil
		}
	}
	return s.Objects.Get(ctx, key)
}

// fill logs copies of one PASS.
func (f *fixture) fill(size int) {
	pass := f.verify(f.a, readback.Pass)
	s := spool{f.Objects, must(os.Create(filepath.Join(f.t.TempDir(), "table"))), string(must(document.Canonical(pass))), pass.AttemptID}
	f.t.Cleanup(func() { f.ok(s.table.Close()) })
	f.Ledger = ledger.New(f.store.LedgerOrigin, s, f.Rows, f.LedgerKeys)
	var batch []ledger.Entry
	for n := range size {
		id, data := s.record(n)
		entry := pass.Entry(document.Digest(data))
		offset, _, _ := s.slot(entry.RecordSHA256)
		must(s.table.WriteAt(fmt.Appendf(nil, "%.16s%08x", entry.RecordSHA256, n), offset))
		if entry.AttemptID = id; len(batch) == 4096 {
			must(f.Ledger.Append(f.ctx, f.now(), batch...))
			batch = nil
		}
		batch = append(batch, entry)
	}
	must(f.Ledger.Append(f.ctx, f.now(), batch...))
	f.seal(f.a)
}

func measure(b *testing.B, leaves int, run func()) {
	debug.FreeOSMemory()
	var peak uint64
	var sampler sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	sampler.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapInuse)
		}
	})
	for b.Loop() {
		run()
	}
	stop()
	sampler.Wait()
	b.ReportMetric(float64(b.N*leaves)/b.Elapsed().Seconds(), "leaves/s")
	b.ReportMetric(float64(peak)/1e6, "heap-MB")
}

func BenchmarkAtSize(b *testing.B) {
	for _, size := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f, file := newFixture(b), filepath.Join(b.TempDir(), "bundle.tar.gz")
			f.fill(size)
			b.Run("Store", func(b *testing.B) { measure(b, size, func() { wantSound(b, f.audit()) }) })
			b.Run("WriteAndAuditBundle", func(b *testing.B) {
				measure(b, size, func() {
					out := must(os.Create(file))
					defer out.Close()
					f.ok(WriteBundle(f.ctx, out, f.Ledger, f.Objects, f.trust.LedgerKeys, Selection{Deployments: []document.Deployment{f.a.Deployment}}))
					b.ReportMetric(float64(must(out.Stat()).Size())/float64(size), "bytes/leaf")
					must(out.Seek(0, 0))
					wantSound(b, must(Bundle(f.ctx, out, f.trust)))
				})
			})
		})
	}
}
