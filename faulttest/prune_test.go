package faulttest

import (
	"context"
	"errors"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
)

// hoarding leaves a log as a version that did not prune left it.
type hoarding struct{ port.Objects }

func (hoarding) DeletePartialTiles(context.Context, string) error {
	return errors.New("deletes are refused")
}

// fillTo logs seals, each in a commit of its own, until the log has size leaves.
func fillTo(t testing.TB, p *pipeline.Pipeline, d document.Deployment, size int64) {
	for range size - must(p.Checkpoint(t.Context()))(t).Size {
		must(0, p.Seal(t.Context(), d, "test"))(t)
	}
}

func prune(c *client) error { return c.Reader.Ledger.Prune(c.Context()) }

// replacedTiles returns the partial tiles whose full tile is stored.
func replacedTiles(t testing.TB, objects port.Objects) (keys []string) {
	stored := map[string]bool{} // a full tile is listed before its partial ones
	for listed, err := range objects.List(t.Context(), "ledger/tile/") {
		stored[must(listed, err)(t).Key] = true
		if stored[port.FullTileOf(listed.Key)] {
			keys = append(keys, listed.Key)
		}
	}
	return keys
}
