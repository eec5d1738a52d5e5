//go:build unix

package faulttest

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
)

// killedWhilePruning kills a run as soon as it has deleted a partial tile. The tiles are then put back for the next.
func killedWhilePruning(t *testing.T) {
	h := newHost(t, t.TempDir())
	h.open()
	hoarder := h.store.Backend
	hoarder.Objects = hoarding{hoarder.Objects}
	fillTo(t, pipeline.New(hoarder, h.store.Root, h.store.LedgerOrigin), h.docs.Deployment, 256)
	keys, tiles := replacedTiles(t, h.store.Objects), map[string][]byte{}
	for _, key := range keys {
		tiles[key] = must(h.store.Objects.Get(t.Context(), key))(t)
	}
	first := filepath.Join(h.dir, "objects", keys[0])

	midway := 0
	for dead := 0; dead < *kills; {
		for key, data := range tiles {
			name := filepath.Join(h.dir, "objects", key)
			h.ok(os.MkdirAll(filepath.Dir(name), 0o700))
			_ = os.Remove(name) // it is read-only, if it is there
			h.ok(os.WriteFile(name, data, 0o400))
		}
		h.ok(h.store.Rows.Delete(t.Context(), port.RowKey{Partition: "ledger/pruned", Sort: "bundles"}))

		var watcher sync.WaitGroup
		var ended atomic.Bool
		status := h.run(h.next(0), func(p *os.Process) {
			watcher.Go(func() {
				for !ended.Load() {
					if _, err := os.Stat(first); err != nil {
						_ = p.Kill() // it may have ended
						return
					}
				}
			})
		})
		ended.Store(true)
		watcher.Wait()
		left := len(replacedTiles(t, h.store.Objects))
		if status == -1 {
			dead, midway = dead+1, midway+min(left, 1)
		} else if status != 0 || left > 0 {
			t.Fatalf("a run exited %d, and left %d replaced tiles", status, left)
		}
		b := breaches{}
		b.audit(t, h.reader) // before anything is mended
		b.report(t)
	}
	t.Logf("%d of %d kills left only some of the tiles deleted", midway, *kills)
	h.finish()
}
