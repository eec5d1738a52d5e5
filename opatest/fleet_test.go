//go:build opa && unix

package opatest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const (
	deployment       = " bot --env production "
	storeCredentials = "rollcall credentials set" + deployment + "--token-file d/tls/token --cert d/tls/verifier.pem --key d/tls/verifier.key"
	revoke           = "rollcall revoke" + deployment + "--all --reason leaked --key d/keys/revocation.key"
	watch            = "rollcall inventory" + deployment + "--list orchestrator.csv --tls d/tls --key d/keys/inventory.key --watch --interval 500ms"
)

// fleet is a store with release 1.0.0, its mirror and collector, and a bundle server.
type fleet struct {
	*site
	mirror, bundles string
}

// pod is an OPA and its sidecar.
type pod struct {
	*fleet
	name, release, api, address, probes string
	opa, sidecar                        *process
}

func newFleet(t testing.TB) *fleet {
	f, collector := &fleet{site: newSite(t), mirror: freeAddress()}, freeAddress()
	f.run("rollcall keygen root", "rollcall init --root-key root.pub",
		"rollcall scaffold"+deployment+"--dir d --collector https://"+collector,
		storeCredentials)
	f.write("d/policy.yaml", strings.Replace(f.read("d/policy.yaml"), "settle_seconds: 120", "settle_seconds: 9", 1))
	f.run("rollcall sign d/policy.yaml --key root.key", "rollcall submit d/policy.signed.json",
		"rollcall sign d/goal.yaml --key d/keys/goal.key",
		"opa build -b examples/opa --revision 1 -o current.tar.gz", "opa build -b examples/opa --revision 0 -o stale.tar.gz")
	f.publish("")
	bundles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, f.path(r.URL.Path))
	}))
	t.Cleanup(bundles.Close)
	f.bundles = bundles.URL
	f.background("rollcall mirror --tls d/tls --listen %s", f.mirror)
	f.background("rollcall collector --tls d/tls --listen %s --gates bot=file://network.csv --deadline 20s", collector)
	return f
}

func (f *fleet) publish(flags string) {
	f.run("rollcall sign d/profile.yaml --key d/keys/profile.key",
		"rollcall manifest d/profile.signed.json --env production --key d/keys/manifest.key "+flags,
		"rollcall submit d/manifest.signed.json d/profile.signed.json d/goal.signed.json d/authority.yaml")
}

// list writes network.csv, for the collector, or orchestrator.csv, for the inventory.
func (f *fleet) list(file string, pods ...*pod) {
	var text strings.Builder
	text.WriteString("instance,address,release\n")
	for _, p := range pods {
		fmt.Fprintf(&text, "%s,%s,%s\n", p.name, p.address, p.release)
	}
	f.write(file+".csv", text.String())
}

func (f *fleet) schedule(pods ...*pod) {
	f.list("network", pods...)
	f.list("orchestrator", pods...)
}

// reaches verifies until the output matches.
func (f *fleet) reaches(pattern string) { f.Helper(); f.verify(pattern, true) }

// shows is the same, but no run may pass meanwhile.
func (f *fleet) shows(pattern string) { f.Helper(); f.verify(pattern, false) }

func (f *fleet) verify(pattern string, mayPass bool) {
	f.Helper()
	var last string
	f.eventually("the verdict matches "+pattern, func() bool {
		out, err := f.try("rollcall verify" + deployment)
		if verdict, _, _ := strings.Cut(out, "Next:"); verdict != last {
			last = verdict
			f.Log(verdict)
		}
		if err == nil && !mayPass {
			f.Fatal("it passed")
		}
		return regexp.MustCompile("(?s)" + pattern).MatchString(out)
	})
}

func (f *fleet) newPod(name, bundle string) *pod {
	p := &pod{fleet: f, name: name, release: "1.0.0", api: freeAddress(), address: freeAddress(), probes: freeAddress()}
	p.serveBundle(bundle)
	p.startOPA()
	p.startSidecar("")
	return p
}

func (p *pod) serveBundle(name string) { p.write(p.name+".tar.gz", p.read(name+".tar.gz")) }

func (p *pod) startOPA() {
	p.opa = p.background("opa run --server --addr %s --skip-version-check --log-level error --set services.s.url=%s"+
		" --set bundles.authz.resource=%s.tar.gz --set bundles.authz.polling.min_delay_seconds=1 --set bundles.authz.polling.max_delay_seconds=1",
		p.api, p.bundles, p.name)
}

func (p *pod) startSidecar(flags string) {
	if p.sidecar != nil {
		p.sidecar.kill()
	}
	p.sidecar = p.background("rollcall gate --agent bot --env production --release %s --instance %s --dir %[2]s --root-key root.pub"+
		" --tls d/tls --source https://%s --opa http://%s --listen %s --probes %s --interval 500ms --engine-interval 300ms %s",
		p.release, p.name, p.mirror, p.api, p.address, p.probes, flags)
}

func (p *pod) awaitReady() { p.Helper(); p.run("rollcall gate ready --wait 90s --probes " + p.probes) }

func (p *pod) call(method, path, body string) string {
	request := trusttest.Must(http.NewRequest(method, "http://"+p.api+"/v1/data/"+path, strings.NewReader(body)))(p)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return strings.TrimSpace(string(trusttest.Must(io.ReadAll(response.Body))(p)))
}

// decides waits until OPA itself gives that answer.
func (p *pod) decides(tool string, rows int, allow bool) {
	p.Helper()
	input := fmt.Sprintf(`{"input": {"tool": %q, "usage": {"max_rows": %d}}}`, tool, rows)
	p.eventually(fmt.Sprintf("%s decides %v on %s", p.name, allow, input), func() bool {
		return p.call(http.MethodPost, "agent/authz/allow", input) == fmt.Sprintf(`{"result":%v}`, allow)
	})
}
