package sidecar_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/sidecar"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// rig is a sidecar on a chain's clock. Package opatest has the real OPA.
type rig struct {
	*trusttest.Chain
	*sidecar.Sidecar
	config sidecar.Config
	disk   sidecar.Disk
	log    strings.Builder
}

func (r *rig) Get(_ context.Context, key string) ([]byte, error) { return r.Chain.Get(key) }

func newRig(t *testing.T, engine sidecar.Engine) *rig {
	r := &rig{Chain: trusttest.New(t).NewChain().Deploy()}
	r.config = sidecar.Config{Engine: engine, Gate: gate.Config{
		Deployment: r.Deployment, InstanceID: "gate-0", Issuer: r.Issuer, ReleaseID: "1.0.0", Roots: r.Roots(), Source: r,
		StateDir: t.TempDir(), Now: func() time.Time { return r.Now }, Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
	}}
	r.restart()
	return r
}

func (r *rig) restart() {
	r.Sidecar = trusttest.Must(sidecar.New(r.config))(r.T)
	r.UseDisk(&r.disk)
	r.check(r.Refresh(r.T.Context()))
}

func (r *rig) check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

func (r *rig) sync() { r.T.Helper(); r.check(r.Sync(r.T.Context())) }

// after lets time pass, with the head kept fresh.
func (r *rig) after(d time.Duration) {
	r.T.Helper()
	r.Now = r.Now.Add(d)
	r.RenewHead()
	r.check(r.Refresh(r.T.Context()))
}

func (r *rig) revoke() {
	r.Apply(r.Admitter().Revocation(r.Revocation([]string{r.Binding().ContractSHA256}, nil)))
	r.check(r.Refresh(r.T.Context()))
}

// clear is rollcall gate clear, and returns what it showed.
func (r *rig) clear() (shown []sidecar.Incident) {
	r.T.Helper()
	r.check(sidecar.Clear(r.config.Gate.StateDir, func(incidents []sidecar.Incident) error { shown = incidents; return nil }))
	return shown
}

func (r *rig) attests(want gate.State) readback.Claims {
	r.T.Helper()
	return r.answers("nonce", want)
}

func (r *rig) answers(nonce string, want gate.State) readback.Claims {
	r.T.Helper()
	token := trusttest.Must(r.Attest(r.T.Context(), nonce))(r.T)
	claims := trusttest.Must(readback.ParseToken([]byte(token)))(r.T).Claims
	if claims.State != string(want) {
		r.T.Fatalf("it attests %s, want %s", claims.State, want)
	}
	return claims
}

// fakeOPA keeps data.rollcall as OPA's API does.
type fakeOPA struct {
	sync.Mutex
	data, provenance string
	failReads        bool
	failWrites       string // "lost", or "applied" for one that only seems to fail
	writes           int
}

func (o *fakeOPA) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.Lock()
	defer o.Unlock()
	failed := o.failReads
	if r.Method == http.MethodPut {
		o.writes++
		if body, _ := io.ReadAll(r.Body); o.failWrites != "lost" {
			o.data = string(body)
		}
		failed = o.failWrites != ""
	}
	switch {
	case failed || r.Header.Get("Authorization") != "Bearer secret":
		w.WriteHeader(http.StatusInternalServerError)
	case o.data == "":
		_, _ = io.WriteString(w, `{"provenance":`+o.provenance+`}`)
	default:
		_, _ = io.WriteString(w, `{"provenance":`+o.provenance+`,"result":`+o.data+`}`)
	}
}

func (o *fakeOPA) with(change func()) {
	o.Lock()
	defer o.Unlock()
	change()
}

func (o *fakeOPA) put(data string) { o.with(func() { o.data = data }) }

// tamper raises a limit.
func (o *fakeOPA) tamper() { o.put(strings.Replace(o.held(), `rows":50`, `rows":51`, 1)) }

func (o *fakeOPA) held() (data string) {
	o.with(func() { data = o.data })
	return data
}

func (o *fakeOPA) validUntil(t testing.TB) time.Time {
	var held struct {
		ValidUntil int64 `json:"valid_until"`
	}
	if err := json.Unmarshal([]byte(o.held()), &held); err != nil {
		t.Fatal(err)
	}
	return time.Unix(held.ValidUntil, 0)
}

func withOPA(t *testing.T) (*rig, *fakeOPA, *httptest.Server) {
	opa := &fakeOPA{provenance: `{"bundles":{"authz":{"revision":"rules-1"}}}`}
	server := httptest.NewServer(opa)
	t.Cleanup(server.Close)
	r := newRig(t, trusttest.Must(sidecar.NewOPA(server.URL, "secret", ""))(t))
	r.sync()
	return r, opa, server
}
