package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

func TestTesseraChecksTheLedger(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "state")
	root, err := document.GenerateKey(document.P256, "")
	check(t, err)
	store, err := embedded.Init(dir, root.Key())
	check(t, err)
	defer store.Close()
	log := ledger.New(store.LedgerOrigin, store.Objects, store.Rows, store.LedgerKeys)
	digest, err := log.PutRecord(ctx, []byte("{}"))
	check(t, err)

	signers, err := store.LedgerKeys.Signers(ctx)
	check(t, err)
	key, err := document.NewKey(signers[0].Public())
	check(t, err)
	folder := filepath.Join(dir, "objects", "ledger")
	tessera := func() error { return Fsck(ctx, dir, store.LedgerOrigin, key) }

	// The sizes lie on and around the ends of tiles, at levels 0 and 1.
	now, size := time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC), 0
	for _, target := range []int{1, 2, 255, 256, 257, 1000, 20_011, 65_535, 65_536, 65_537, 70_123} {
		var entries []ledger.Entry
		for ; size < target; size++ {
			entries = append(entries, ledger.Entry{
				AttemptID: fmt.Sprint(size), Kind: "verification", Time: document.TimeOf(now), Status: "PASS", RecordSHA256: digest,
				Deployment: document.Deployment{AgentID: fmt.Sprint("agent-", size%7), Environment: "prod"},
			})
		}
		_, err := log.Append(ctx, now, entries...)
		check(t, err)
		published, err := log.Checkpoint(ctx, key)
		check(t, err)
		if err := tessera(); err != nil || published.Size != int64(target) {
			t.Fatalf("at %d leaves of %d: %v", published.Size, target, err)
		}
	}

	// Tessera has accepted a pruned log: only the last tile of each level has partial forms.
	partials, err := filepath.Glob(filepath.Join(folder, "tile", "*", "*.p"))
	check(t, err)
	if got, want := strings.ReplaceAll(strings.Join(partials, " "), folder+"/tile/", ""), "0/273.p 1/001.p 2/000.p entries/273.p"; got != want {
		t.Errorf("partial tiles lie in %s; want %s", got, want)
	}

	for _, tile := range []string{"0/100", "1/000", "1/001.p/17", "2/000.p/1", "entries/273.p/235"} {
		path := filepath.Join(folder, "tile", tile)
		flipLastBit(t, path)
		// Tessera names the hash tile that differs from what the entries give.
		if err, want := tessera(), strings.Replace(tile, "entries", "0", 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with tile %s damaged, got %.200v", tile, err)
		}
		flipLastBit(t, path)
	}
	check(t, tessera())
}

func flipLastBit(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data[len(data)-1] ^= 1
	check(t, os.Remove(path))
	check(t, os.WriteFile(path, data, 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
