//go:build unix

package faulttest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var deployments = flag.Int("deployments", 10, "how many to put in one store")

// largeProfile takes a megabyte of YAML through sign and submit to a gate.
func largeProfile(t *testing.T) {
	f := newFolder(t, t.TempDir())
	f.submit(f.docs.Policy(1), f.docs.Inventory(1))
	var source strings.Builder
	var members map[string]jsontext.Value
	f.ok(json.Unmarshal(f.docs.SignedProfile().Payload, &members))
	delete(members, "capabilities")
	for name, value := range members {
		fmt.Fprintf(&source, "%s: %s\n", name, value)
	}
	var tools, paths, domains strings.Builder
	want := contract.Capabilities{Tools: map[string]contract.Limits{"close_ticket": {}}}
	for i := 0; tools.Len()+paths.Len()+domains.Len() < 1<<20; i++ {
		name := fmt.Sprintf("search_tickets_%05d", i)
		fmt.Fprintf(&tools, "    %s:\n      max_rows: 50\n      max_calls: 9\n", name)
		fmt.Fprintf(&paths, "    - path: /data/%s\n      permissions: [read, write]\n", name)
		fmt.Fprintf(&domains, "      - %s.example.com\n", name)
		want.Tools[name], want.Network.Domains = contract.Limits{"max_rows": 50, "max_calls": 9}, append(want.Network.Domains, name+".example.com")
		want.Files = append(want.Files, contract.FileScope{Path: "/data/" + name, Permissions: []string{"read", "write"}})
	}
	fmt.Fprintf(&source, "capabilities:\n  allowed_tools:\n    close_ticket: {}\n%s  file_access_scopes:\n%s  network_access:\n    allowed_domains:\n%s", &tools, &paths, &domains)
	f.docs.Profile.Capabilities = want

	profile, key := saved(t, "profile.yaml", source.String()), saved(t, "profile.key", string(must(f.docs.Keys[trust.TypeProfile].Marshal())(t)))
	capped(t, 0, "sign", profile, "--key", key)
	capped(t, 0, "--state", f.dir, "submit", strings.Replace(profile, ".yaml", ".signed.json", 1), saved(t, "manifest", string(f.docs.Manifest(1).Bytes())))
	g := must(gate.New(gate.Config{
		Deployment: f.docs.Deployment, InstanceID: "gate-0", Issuer: f.docs.Issuer, ReleaseID: "1.0.0",
		Roots: f.docs.Roots(), Source: gate.Folder(filepath.Join(f.dir, "objects")), StateDir: t.TempDir(),
	}))(t)
	f.ok(g.Refresh(t.Context()))
	token := must(readback.ParseToken([]byte(must(g.Attest(t.Context(), "nonce"))(t))))(t)
	documenttest.WantEqual(t, "the contract that the gate holds", token.Claims.ContractSHA256, document.Digest(f.docs.Contract()))
}

// manyDeployments has the real schedule run each deployment of one store.
func manyDeployments(t *testing.T) {
	f, n, since := newFolder(t, t.TempDir()), *deployments, time.Now()
	lap := func(what string) {
		t.Logf("%s: %s", what, time.Since(since).Round(time.Millisecond))
		since = time.Now()
	}
	agent := func(name string) *trusttest.World {
		docs := *f.docs
		docs.AgentID, docs.Profile.AgentID, docs.Now = name, name, time.Now()
		return &docs
	}
	credentials := challengetest.Serve(t, &f.docs.Readback, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, readback.ReplyBody{Tokens: agent(r.FormValue("agent_id")).Tokens(r.FormValue("nonce"))}) // the run says so
	})
	f.ok(fanout.Each(t.Context(), n, func(ctx context.Context, i int) error {
		docs := agent(fmt.Sprint("agent-", i))
		_, err := f.reader.Submit(ctx, files([]*document.Envelope{docs.Policy(1), docs.Inventory(1), docs.SignedProfile(), docs.Manifest(1)}), "test")
		return document.First(err, f.reader.SetCredentials(ctx, docs.Deployment, credentials))
	}))
	lap("submitting")

	serve, url := startServe(f)
	for ran := 0; ran < n; time.Sleep(time.Duration(n) * 300 * time.Microsecond) {
		if ran = len(must(f.reader.Ledger.Latest(t.Context(), record.KindVerification))(t)); time.Since(since) > 30*time.Minute {
			t.Fatalf("only %d have run", ran)
		}
	}
	lap("the schedule's first run of each")
	for _, page := range []string{"/", "/?page=1", "/metrics", "/healthz"} {
		response, err := http.Get(url + page)
		f.ok(err)
		body := must(io.ReadAll(response.Body))(t)
		if f.ok(response.Body.Close()); response.StatusCode != http.StatusOK || page != "/healthz" && !strings.Contains(string(body), "agent-") {
			t.Errorf("%s: %s: %.300s", page, response.Status, body)
		}
		lap(page)
	}
	f.ok(document.First(serve.Process.Signal(syscall.SIGTERM), serve.Wait()))
	lap("stopping")
	t.Logf("serve took %s of processor time for %d runs", serve.ProcessState.UserTime()+serve.ProcessState.SystemTime(), len(f.leaves())-4*n)
	documenttest.WantEqual(t, "passes", strings.Count(capped(t, 0, "--state", f.dir, "--json", "status"), `"PASS"`), n)
	lap("status")
}
