package conformance_test

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/conformance"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// flaw is one mistake that a gate's author could make.
type flaw struct {
	identity func(*gate.Identity)
	claims   func(*readback.Claims, gate.Challenge)
	tls      func(*tls.Config)
	lenient  bool
}

func TestEachFlawBreaksItsRule(t *testing.T) {
	w := trusttest.New(t)
	ca := trusttest.Must(pki.NewAuthority("test", time.Now()))(t)
	endpoint := func(name string) *pki.Endpoint {
		return trusttest.Must(pki.FromPEM(trusttest.Must(ca.Issue(name, nil, time.Now()))(t), ca.CertificatePEM))(t)
	}
	binding, key := w.Binding(), w.Gates["gate-0"]
	broken := func(f flaw) (rules []string) {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			id := gate.Identity{Deployment: w.Deployment, InstanceID: "gate-0", ReleaseID: "1.0.0", Issuer: w.Issuer, Key: key.Key().JWK()}
			if f.identity != nil {
				f.identity(&id)
			}
			var body any = id
			if r.URL.Path == gate.ReadbackPath {
				asked, err := gate.ParseChallenge(r.URL.RawQuery)
				if err != nil && !f.lenient {
					out.WriteHeader(http.StatusBadRequest)
				}
				if err == nil && !strings.HasPrefix(asked.Nonce, gate.TrialPrefix) {
					t.Errorf("the nonce %q could be a verifier's", asked.Nonce)
				}
				claims := w.Claims("gate-0", asked.Nonce, binding)
				claims.IssuedAt, claims.ExpiresAt = time.Now().Unix(), time.Now().Unix()+60
				if f.claims != nil {
					f.claims(&claims, asked)
				}
				token, _ := readback.Sign(key, claims)
				body = gate.Answer{Token: token}
			}
			data, _ := document.Canonical(body)
			_, _ = out.Write(data)
		}))
		server.TLS = trusttest.Must(endpoint("gate").ServerConfig("collector").GetConfigForClient(nil))(t)
		if f.tls != nil {
			f.tls(server.TLS)
		}
		server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		server.StartTLS()
		defer server.Close()
		for _, outcome := range conformance.Check(t.Context(), conformance.Target{
			Address:   trusttest.Must(conformance.Address(server.URL))(t),
			Collector: endpoint("collector").ClientConfig("gate"), Peer: endpoint("gate").ClientConfig("gate"),
		}) {
			if outcome.Problem != "" {
				rules = append(rules, outcome.Rule)
			}
		}
		return rules
	}
	if rules := broken(flaw{}); rules != nil {
		t.Fatalf("a good gate breaks %q", rules)
	}
	for rule, f := range map[string]flaw{
		"P-256 key":       {identity: func(id *gate.Identity) { id.Key = w.Root.Key().JWK() }},
		"fresh readback":  {identity: func(id *gate.Identity) { id.Issuer = "another" }},
		"active contract": {claims: func(c *readback.Claims, _ gate.Challenge) { c.State = "active" }},
		"new jti":         {claims: func(c *readback.Claims, _ gate.Challenge) { c.JTI = document.Digest([]byte(c.Nonce)) }},
		"any nonce":       {claims: func(c *readback.Claims, _ gate.Challenge) { c.Nonce = strings.ReplaceAll(c.Nonce, "+", " ") }},
		"whatever is":     {claims: func(c *readback.Claims, asked gate.Challenge) { c.ReleaseID = asked.ReleaseID }},
		"malformed":       {lenient: true},
		"no certificate":  {tls: func(c *tls.Config) { c.ClientAuth, c.VerifyConnection = tls.VerifyClientCertIfGiven, nil }},
		"another CA":      {tls: func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert }},
		"another name":    {tls: func(c *tls.Config) { c.VerifyConnection = nil }},
	} {
		if rules := broken(f); slices.IndexFunc(rules, func(text string) bool { return strings.Contains(text, rule) }) != 0 {
			t.Errorf("the flaw in %q first breaks %q", rule, rules)
		}
	}
}
