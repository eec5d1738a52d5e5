package server

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/throttle"
)

// published is all that gates read. Records and the ledger are not among it.
var published = []string{"heads", "admissions", "documents", "contracts", "roots"}

// Mirror serves what gates pull, by exact key, to clients whose certificate the
// server has verified. It lists nothing and writes nothing.
func Mirror(objects port.Objects, log *slog.Logger) http.Handler {
	return throttle.New(10_000, 256).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		key := strings.TrimPrefix(r.URL.Path, "/")
		folder, _, beneath := strings.Cut(key, "/")
		switch {
		case r.TLS == nil || len(r.TLS.VerifiedChains) == 0:
			http.Error(w, "a verified client certificate is required", http.StatusForbidden)
			return
		case r.Method != http.MethodGet:
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "the mirror is read-only", http.StatusMethodNotAllowed)
			return
		case !beneath || !slices.Contains(published, folder) || port.CheckObjectKey(key) != nil:
			http.NotFound(w, r)
			return
		}
		switch data, err := objects.Get(r.Context(), key); {
		case errors.Is(err, port.ErrNotFound):
			http.NotFound(w, r)
		case err != nil:
			log.ErrorContext(r.Context(), "the store failed", "error", err)
			http.Error(w, "the store failed", http.StatusBadGateway)
		default:
			w.Header().Set("Content-Type", "application/octet-stream")
			_, _ = w.Write(data) //nolint:gosec // not a page; and the gate refuses what is cut short
		}
	}))
}
