package throttle_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/server"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

type nothing struct{}

func (nothing) Get(context.Context, string) ([]byte, error) { return nil, context.Canceled }

// Six seconds' worth of requests is served, and a stranger uses up none of it.
func TestEachSurfaceHasItsRate(t *testing.T) {
	const token = "0123456789abcdef"
	quiet, w := slog.New(slog.DiscardHandler), trusttest.New(t)
	socket := trusttest.Must(server.Listen(t.Context(), server.Config{Address: "127.0.0.1:0", Token: token}))(t)
	g := trusttest.Must(gate.New(gate.Config{
		Deployment: w.Deployment, InstanceID: "a", Issuer: w.Issuer, ReleaseID: "1", Roots: w.Roots(), Source: nothing{}, StateDir: t.TempDir(),
	}))(t)
	for path, c := range map[string]struct {
		perSecond int64
		handler   func() http.Handler
	}{
		"/":               {200, func() http.Handler { return socket.Guard(http.NotFoundHandler()) }},
		gate.ReadbackPath: {500, g.Handler},
		readback.Path: {500, func() http.Handler {
			return trusttest.Must(collector.New(collector.Config{
				Token: token, Agents: map[string]collector.Finder{"a": collector.List{}}, Logger: quiet,
				TLS: &tls.Config{Certificates: make([]tls.Certificate, 1)},
			}))(t)
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var requests sync.WaitGroup
			var refused atomic.Int64
			handler := c.handler()
			for i := range 7 * c.perSecond {
				r, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
				if i >= c.perSecond/2 {
					r.TLS = &tls.ConnectionState{VerifiedChains: make([][]*x509.Certificate, 1)}
					r.Header.Set("Authorization", "Bearer "+token)
				}
				requests.Go(func() {
					if handler.ServeHTTP(reply, r); reply.Code == http.StatusTooManyRequests {
						refused.Add(1)
					}
				})
			}
			requests.Wait()
			documenttest.WantEqual(t, path+": tens refused", refused.Load()/10, c.perSecond/2/10)
		})
	}
}
