package ledger_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// The log has three levels of tiles, and more of them than the cache holds.
func TestACopyOfALargeLogHasItsTiles(t *testing.T) {
	t.Parallel()
	ctx, from, to := t.Context(), memory.New(time.Now), memory.New(time.Now)
	source, target := ledger.New("log", from.Objects, from.Rows, from.LedgerKeys), ledger.New("log", to.Objects, to.Rows, nil)
	digest, entries := trusttest.Must(source.PutRecord(ctx, []byte("{}")))(t), make([]ledger.Entry, 140_001)
	for i := range entries {
		entries[i] = ledger.Entry{AttemptID: record.NewAttemptID(), Kind: "seal", Status: "SEALED", Time: document.TimeOf(time.Now()), RecordSHA256: digest}
	}
	trusttest.Must(source.Append(ctx, time.Now(), entries...))(t)
	c := trusttest.Must(source.Checkpoint(ctx, trusttest.Must(pipeline.PublicKeys(ctx, from.LedgerKeys))(t)...))(t)
	trusttest.Must(0, target.CopyFrom(ctx, source, c, func(ledger.Leaf) {}))(t)
	keys, _, err := ledger.TileKeys(c.Note, 0, c.Size)
	for _, key := range trusttest.Must(keys, err)(t) {
		if got, want := trusttest.Must(to.Objects.Get(ctx, key))(t), trusttest.Must(from.Objects.Get(ctx, key))(t); string(got) != string(want) {
			t.Errorf("%s differs", key)
		}
	}
}
