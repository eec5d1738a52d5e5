// Package challengetest serves a test's handler as a collector, over mutual TLS
// on loopback.
package challengetest

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// Bearer is the token in all the credentials that this package makes.
const Bearer = "bearer-canary-5d1c" //nolint:gosec // it opens only a test's own server

// NewAuthority returns a new CA, and the verifier's credentials under it.
func NewAuthority(t testing.TB) (*pki.Authority, *challenge.Credentials) {
	ca := trusttest.Must(pki.NewAuthority("test", time.Now()))(t)
	id := trusttest.Must(ca.Issue("verifier", nil, time.Now()))(t)
	return ca, &challenge.Credentials{Token: Bearer, CertificatePEM: string(id.CertificatePEM), KeyPEM: string(id.KeyPEM)}
}

// Serve points policy at handler until the test ends. Only a client with the
// returned certificate reaches it.
func Serve(t testing.TB, policy *trust.Readback, handler http.HandlerFunc) *challenge.Credentials {
	ca, credentials := NewAuthority(t)
	id := trusttest.Must(ca.Issue("collector", []string{"127.0.0.1"}, time.Now()))(t)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = trusttest.Must(pki.FromPEM(id, ca.CertificatePEM))(t).ServerConfig("verifier")
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	policy.URL, policy.CABundle = server.URL, string(ca.CertificatePEM)
	return credentials
}

// Tests fail handshakes on purpose.
var quiet = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

// Reply is the answer of a collector that makes no remarks.
func Reply(tokens []string) (*challenge.Reply, error) {
	body, err := document.Canonical(readback.ReplyBody{Tokens: tokens})
	return &challenge.Reply{Body: body}, err
}
