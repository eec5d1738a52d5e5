package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/server"
	"github.com/rollcall/rollcall/lib/trust"
)

func TestTheMirrorServesNoEvidence(t *testing.T) {
	objects := memory.New(time.Now).Objects
	mirror := server.Mirror(objects, false, slog.New(slog.DiscardHandler))
	verified := &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{}}}}
	expect := func(want int, method, path string, state *tls.ConnectionState) {
		t.Helper()
		request, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.TLS = state
		if mirror.ServeHTTP(reply, request); reply.Code != want || (reply.Body.String() == "object") != (want == 200) {
			t.Errorf("%s %s: %d %q, want %d", method, path, reply.Code, reply.Body, want)
		}
	}
	for key, want := range map[string]int{
		"heads/a.json": 200, "admissions/a/1": 200, "documents/a/b.json": 200, "contracts/a/b.json": 200, "roots/1": 200,
		"records/a.json": 404, "ledger/checkpoint": 404, "commits/0": 404, "heads-old/a": 404,
	} {
		if err := objects.Create(t.Context(), key, []byte("object")); err != nil {
			t.Fatal(err)
		}
		expect(want, http.MethodGet, "/"+key, verified)
	}
	for _, path := range []string{"/", "/heads", "/heads/", "/heads/absent", "/heads/../records/a.json", "/heads/%2e%2e%2frecords/a.json", "/heads/..%5crecords%5ca.json"} {
		expect(404, http.MethodGet, path, verified)
	}
	expect(405, http.MethodPut, "/heads/a.json", verified)
	expect(403, http.MethodGet, "/heads/a.json", &tls.ConnectionState{})
	expect(403, http.MethodGet, "/heads/a.json", nil)
}

func TestACertificateReadsOnlyTheDeploymentsThatItLists(t *testing.T) {
	objects := memory.New(time.Now).Objects
	own, other := document.Deployment{AgentID: "bot", Environment: "live"}, document.Deployment{AgentID: "bot", Environment: "test"}
	absent := document.Deployment{AgentID: "nobody", Environment: "live"}
	keys := []string{trust.HeadKey(own), trust.AdmissionKey(own, 2), trust.HeadKey(other), trust.AdmissionKey(other, 2), "documents/a/b.json", "contracts/a/b.json", "roots/1"}
	for _, key := range keys {
		if err := objects.Create(t.Context(), key, []byte("object")); err != nil {
			t.Fatal(err)
		}
	}
	keys = append(keys, trust.HeadKey(absent), "admissions/"+own.ID()+"/../"+other.ID()+"/000000000002")
	for _, c := range []struct {
		uri        string
		listedOnly bool
		want       []int
	}{
		{"rollcall://deployment/bot/live", false, []int{200, 200, 403, 403, 200, 200, 200, 403, 404}},
		{"rollcall://deployment/bot/live", true, []int{200, 200, 403, 403, 200, 200, 200, 403, 404}},
		{"rollcall://deployment/", false, []int{403, 403, 403, 403, 200, 200, 200, 403, 404}},
		{"spiffe://example.org/gate", false, []int{200, 200, 200, 200, 200, 200, 200, 404, 404}},
		{"spiffe://example.org/gate", true, []int{403, 403, 403, 403, 200, 200, 200, 403, 404}},
	} {
		uri, err := url.Parse(c.uri)
		if err != nil {
			t.Fatal(err)
		}
		for i, key := range keys {
			request, reply := httptest.NewRequest(http.MethodGet, "/"+key, nil), httptest.NewRecorder()
			request.TLS = &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{URIs: []*url.URL{uri}}}}}
			if server.Mirror(objects, c.listedOnly, slog.New(slog.DiscardHandler)).ServeHTTP(reply, request); reply.Code != c.want[i] {
				t.Errorf("%s (listed only: %t) gets %d for %s, want %d", c.uri, c.listedOnly, reply.Code, key, c.want[i])
			}
		}
	}
}
