package server

import (
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/throttle"
	"github.com/rollcall/rollcall/lib/trust"
)

// published is all that gates read. Records and the ledger are not among it.
var published = []string{"heads", "admissions", "documents", "contracts", "roots"}

// Mirror serves what gates pull, by exact key, to clients whose certificate the
// server has verified. It lists nothing and writes nothing.
//
// A certificate reads the heads and admissions of the deployments that it lists. One that
// has no list reads those of all, unless listedOnly is set. Documents and contracts are
// named by their digests, which a gate learns from an admission.
func Mirror(objects port.Objects, listedOnly bool, log *slog.Logger) http.Handler {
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
		case !mayRead(r.TLS.VerifiedChains[0][0], key, listedOnly):
			// The store is not asked, so the answer does not show whether the deployment exists.
			log.WarnContext(r.Context(), "refused a deployment that the certificate does not list", "key", key, "client", r.RemoteAddr)
			http.Error(w, "the certificate does not list this deployment", http.StatusForbidden)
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

func mayRead(client *x509.Certificate, key string, listedOnly bool) bool {
	if !strings.HasPrefix(key, "heads/") && !strings.HasPrefix(key, "admissions/") {
		return true
	}
	listed, hasList := pki.Deployments(client)
	return !hasList && !listedOnly || slices.ContainsFunc(listed, func(d document.Deployment) bool {
		return key == trust.HeadKey(d) || path.Dir(key) == path.Dir(trust.AdmissionKey(d, 1))
	})
}
