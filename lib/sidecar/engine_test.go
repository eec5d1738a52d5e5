package sidecar_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/sidecar"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestWhichRevisionOverAUnixSocket(t *testing.T) {
	dir := trusttest.Must(os.MkdirTemp("", "opa"))(t) // a socket's path must be short
	defer os.RemoveAll(dir)
	opa := &fakeOPA{}
	server := &httptest.Server{Listener: trusttest.Must(net.Listen("unix", dir+"/s"))(t), Config: &http.Server{Handler: opa}}
	server.Start()
	defer server.Close()

	const two = `{"bundles":{"a":{"revision":"1"},"b":{"revision":"2"}}}`
	for _, c := range []struct{ provenance, bundle, want, problem string }{
		{`{}`, "", "", ""},
		{`{"revision":"old-style"}`, "", "old-style", ""},
		{two, "b", "2", ""},
		{two, "c", "", ""},
		{two, "", "", "--opa-bundle"},
		{`null`, "", "", "not that of OPA"},
	} {
		opa.with(func() { opa.provenance = c.provenance })
		report, err := trusttest.Must(sidecar.NewOPA("unix://"+dir+"/s", "secret", c.bundle))(t).Report(t.Context())
		if report.PolicyVersion != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%+v: got %q, %v", c, report.PolicyVersion, err)
		}
	}
}

func TestAFileEngineIsTakenAtItsOwnWord(t *testing.T) {
	t.Chdir(t.TempDir())
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	defer server.Close()
	r := newRig(t, trusttest.Must(sidecar.NewFile("contract.json", server.URL+"/report.json"))(t))
	load := func(edit *strings.Replacer) {
		loaded := edit.Replace(string(trusttest.Must(os.ReadFile("contract.json"))(t)))
		loaded = strings.TrimSuffix(loaded, "}") + ".0}" // valid_until, as a float
		r.check(os.WriteFile("report.json", []byte("\ufeff{\"policy_version\": \"rules-1\",\r\n\"loaded\": "+loaded+"}"), 0o600))
	}
	if r.Sync(t.Context()) == nil {
		t.Error("it is in step with an engine that has loaded nothing")
	}
	respelt := strings.NewReplacer(`,"`, `, "`, `rows":50`, `rows":50.0`)
	load(respelt)
	r.sync()
	r.attests(gate.Active)

	// It may lag, but not beyond its lease.
	r.after(31 * time.Second)
	r.sync()
	r.attests(gate.Active)
	r.after(31 * time.Second)
	r.attests(gate.EngineFailed)
	load(respelt)
	r.attests(gate.Active)

	r.check(os.WriteFile("report.json", []byte(`{"contract_sha256": "trust me"}`), 0o600))
	r.attests(gate.EngineFailed)
	load(strings.NewReplacer(`rows":50`, `rows":51`))
	r.attests(gate.EngineAltered)
}

func TestAnECSTaskIsNamedByItsID(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v4/c/task" {
			_, _ = io.WriteString(w, `{"Cluster":"agents","TaskARN":"arn:aws:ecs:eu-west-1:111122223333:task/agents/158d1c80"}`)
		}
	}))
	defer server.Close()
	for uri, want := range map[string]string{"": trusttest.Must(os.Hostname())(t), server.URL + "/v4/c": "158d1c80", server.URL: ""} {
		t.Setenv("ECS_CONTAINER_METADATA_URI_V4", uri)
		if got, err := sidecar.Instance(t.Context()); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", uri, got, err)
		}
	}
}
