//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"

	"github.com/rollcall/rollcall/interop"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const writers = 2048

// Every leaf names this record, so that the log is timed apart from the records.
var (
	sharedRecord = []byte("{}")
	sharedDigest = document.Digest(sharedRecord)
)

type oneRecord struct{ port.Objects }

func (o oneRecord) Get(ctx context.Context, key string) ([]byte, error) {
	if strings.HasPrefix(key, "records/") {
		return sharedRecord, nil
	}
	return o.Objects.Get(ctx, key)
}

func (s *store) bareLog() *ledger.Ledger {
	return ledger.New(s.origin, oneRecord{s.Objects}, s.Rows, s.LedgerKeys)
}

// entry spreads over 100 deployments. It has no optional member, and is still well
// over the peer's 220 bytes: a leaf's two digests and its members' names exceed that.
func entry(i int, now document.Time) ledger.Entry {
	return ledger.Entry{
		AttemptID: record.NewAttemptID(), Kind: record.KindVerification, Time: now, Status: "PASS", RecordSHA256: sharedDigest,
		Deployment: document.Deployment{AgentID: fmt.Sprint("agent-", i%100), Environment: "prod"},
	}
}

// logOfLeaves appends size leaves and audits them, beside Tessera.
func logOfLeaves(b *bench) {
	ctx, now := b.Context(), document.TimeOf(time.Now())
	peer := b.add("Tessera", "append, 2,048 writers", tesseraAppend(b)).rate()
	shared := b.newStore().bareLog()
	appended := b.add("library", "append, 2,048 writers", b.here(func() {
		b.ok(share(b.size, writers, func(i int) error {
			_, err := shared.Append(ctx, time.Now(), entry(i, now))
			return err
		}))
	}))
	last := trusttest.Must(shared.Leaf(ctx, int64(b.size-1)))(b)
	appended.note = fmt.Sprintf("Leaves of %d bytes. ", len(trusttest.Must(last.Bytes())(b)))
	appended.rate().against(peer)

	s := b.newStore()
	log := s.bareLog()
	b.add("library", "append, 8,192 a call", b.here(func() {
		for chunk := range slices.Chunk(make([]struct{}, b.size), 8192) {
			entries := make([]ledger.Entry, len(chunk))
			for i := range entries {
				entries[i] = entry(i, now)
			}
			trusttest.Must(log.Append(ctx, time.Now(), entries...))(b)
		}
	})).rate().against(peer)

	klog.LogToStderr(false)
	klog.SetOutput(io.Discard) // fsck reports its progress there
	key := trusttest.Must(s.LedgerKey(ctx))(b)
	peer = b.repeat("Tessera", "fsck", func() sample { return b.here(func() { b.ok(interop.Fsck(ctx, s.dir, s.origin, key)) }) }).rate()
	dir, tests := b.testsOf("lib/ledger")
	b.add("library", "audit, tiles alone, as fsck does", b.benchmark(dir, tests, "Tiles", "-test.benchtime=3x", "-state="+s.dir)).rate().against(peer)
	b.repeat("library", "audit the log and its index", func() sample {
		return b.here(func() {
			if report := trusttest.Must(s.bareLog().Audit(ctx, []document.Key{key}, nil))(b); report.TotalFaults > 0 || report.Leaves != int64(b.size) {
				b.Fatalf("audited %+v", report)
			}
		})
	}).rate().against(peer)

	b.growth(b.repeat("library", "append one whole record", func() sample {
		return b.here(func() {
			e, fresh := entry(0, now), s.bareLog() // as a new process has it, with no tile cached
			e.RecordSHA256 = trusttest.Must(fresh.PutRecord(ctx, []byte(e.AttemptID)))(b)
			trusttest.Must(fresh.Append(ctx, time.Now(), e))(b)
		})
	}), 1000)
}
