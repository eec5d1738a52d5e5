package inventory_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/inventory"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestHalfOfAWatchedListIsNotBelieved(t *testing.T) {
	t.Parallel()
	path, half := filepath.Join(t.TempDir(), "gates.csv"), "instance,address\ngate-1,10.0.0.1\n"
	write := func(text string) { documenttest.WantError(t, os.WriteFile(path, []byte(text), 0o600), "") }
	write(half)
	file, reads := inventory.File(path, layout.List(path), false), 0
	members := trusttest.Must(inventory.WhenStill(path, func(ctx context.Context) ([]inventory.Member, error) {
		if reads++; reads == 1 {
			defer write(half + "gate-2,10.0.0.2\n")
		}
		return file(ctx)
	})(t.Context()))(t)
	documenttest.WantEqual(t, "gates", len(members), 2)
}
