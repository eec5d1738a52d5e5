//go:build opa && unix

package opatest

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestThreeOPAs(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b, c := f.newPod("a", "current"), f.newPod("b", "current"), f.newPod("c", "current")
	all := []*pod{a, b, c}
	for _, p := range all {
		p.awaitReady()
		p.decides("search_tickets", 50, true)
		p.decides("search_tickets", 51, false)
	}
	f.schedule(all...)
	f.background(watch)
	const allPass = `^PASS[^\n]*, release .*3 of 3 gates`
	f.reaches(allPass)

	t.Log("Tampering is repaired, and reported until it is cleared, even by a restarted sidecar.")
	if refusal := b.call(http.MethodPut, "rollcall/contract/capabilities/allowed_tools/delete_ticket", "{}"); refusal != "" {
		t.Fatal(refusal)
	}
	b.decides("delete_ticket", 0, false)
	b.startSidecar("")
	f.shows(`^FAIL.*mismatched gates: 1;.*\nb +contract_state +expected "ACTIVE", observed "ENGINE_ALTERED"`)
	f.run("rollcall gate clear --dir b")
	f.reaches(allPass)

	t.Log("A stale bundle.")
	c.serveBundle("stale")
	f.reaches(`^FAIL.*mismatched gates: 1;.*\nc +policy_version +expected "1", observed "0"`)
	c.serveBundle("current")
	f.reaches(allPass)

	t.Log("An OPA is killed, and comes back empty.")
	a.opa.kill()
	f.shows(`^INSUFFICIENT_DATA.*without a readback: 1;.*\na +missing`)
	a.startOPA()
	a.decides("search_tickets", 1, true)
	f.shows(`^FAIL.*\na +contract_state +expected "ACTIVE", observed "ENGINE_EMPTIED"`)
	f.reaches(allPass)

	t.Log("A sidecar is killed, and its OPA denies once the lease has run out.")
	a.sidecar.kill()
	f.shows(`^INSUFFICIENT_DATA.*\na +missing`)
	a.startSidecar("--lease 4s")
	a.awaitReady()
	a.decides("search_tickets", 1, true)
	a.sidecar.kill()
	a.decides("search_tickets", 1, false)
	a.startSidecar("")

	t.Log("A gate that the orchestrator does not list; then it does, and nobody acts.")
	d := f.newPod("d", "current")
	d.awaitReady()
	f.list("network", a, b, c, d)
	f.shows(`^FAIL.*\nd +unknown_key`)
	f.schedule(a, b, c, d)
	f.reaches(`^PASS.*4 of 4 gates`)
	f.schedule(all...)
	d.sidecar.kill()
	f.reaches(allPass)

	t.Log("A canary holds its own contract.")
	f.write("d/profile.yaml", strings.NewReplacer(`"1.0.0"`, `"1.1.0"`, "max_rows: 50", "max_rows: 100").Replace(f.read("d/profile.yaml")))
	f.publish("--overlap 1.0.0=1h")
	c.release = "1.1.0"
	c.startSidecar("")
	c.decides("search_tickets", 100, true)
	a.decides("search_tickets", 100, false)
	f.shows(`^FAIL.*\nc +release_id +expected "1.0.0", observed "1.1.0"`)
	f.schedule(all...)
	f.reaches(`^PASS[^\n]*the rollout of 1.1.0 is incomplete.*3 of 3 gates.*1 on 1.1.0, 2 on 1.0.0`)

	t.Log("The rest follow, and a revocation stops all three.")
	for _, p := range []*pod{a, b} {
		p.release = "1.1.0"
		p.startSidecar("")
		p.decides("search_tickets", 100, true)
	}
	f.schedule(all...)
	f.reaches(allPass)
	f.run(revoke)
	for _, p := range all {
		p.decides("search_tickets", 1, false)
		if held := p.call(http.MethodGet, "rollcall", ""); held != `{"result":{"state":"REVOKED"}}` {
			t.Errorf("%s holds %s", p.name, held)
		}
		if out, err := f.try("rollcall gate ready --probes " + p.probes); err == nil || !strings.Contains(out, "REVOKED") {
			t.Errorf("%s is ready: %s", p.name, out)
		}
	}
	f.shows(`^FAIL.*contract_revoked`)
	f.run("rollcall audit")
}

func TestABundleThatOwnsAllData(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.write("examples/opa/.manifest", "{}")
	f.run("opa build -b examples/opa --revision 1 -o rootless.tar.gz")
	p := f.newPod("a", "rootless")
	f.eventually("the sidecar names the cause", func() bool { return strings.Contains(f.read(p.sidecar.log), "that leave out") })
	p.decides("search_tickets", 1, false)
	f.schedule(p)
	f.background(watch)
	f.shows(`^FAIL.*\na +contract_sha256 +expected "\w+", observed ""`)

	p.serveBundle("current")
	f.reaches(`^PASS`)
	f.run("rollcall gate check --tls d/tls https://" + p.address)
}

// As the Kubernetes and ECS examples run it.
func TestAnOPAWhoseAPIIsGuarded(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	p := &pod{fleet: f, name: "a", release: "1.0.0", api: freeAddress(), address: freeAddress(), probes: freeAddress()}
	f.write("opa-token", "sesame\n")
	f.background("env SIDECAR_TOKEN=sesame opa run --server --addr %s --skip-version-check --authentication=token --authorization=basic --bundle current.tar.gz", p.api)
	p.startSidecar("--opa-token-file opa-token")
	p.decides("search_tickets", 1, true)
	if out := p.call(http.MethodPut, "rollcall", "{}"); !strings.Contains(out, "unauthorized") {
		t.Errorf("a write with no token got %q", out)
	}
}

func TestANewCAWithNoRestart(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	p := f.newPod("a", "current")
	p.awaitReady()
	f.schedule(p)
	f.run("cp -R d/tls old", "rollcall certs new --host 127.0.0.1 --deployment bot/production", "cp old/token new", "cp -R new/. d/tls", "rollcall certs d/tls gate")
	if out, err := f.try("rollcall gate check --tls old https://" + p.address); err == nil || !strings.Contains(out, "unknown authority") {
		t.Errorf("the old CA still serves: %s", out)
	}
	f.write("d/policy.yaml", strings.Replace(f.read("d/policy.yaml"), "\nversion: 1", "\nversion: 2", 1))
	f.run("rollcall sign d/policy.yaml --key root.key", "rollcall submit d/policy.signed.json", storeCredentials)
	f.background(watch)
	f.reaches(`^PASS`)
	f.run(revoke) // which only the mirror can tell it
	p.decides("search_tickets", 1, false)
}

// BenchmarkSidecarMemory reads Linux's account of a sidecar that is challenged
// without pause. Run it with make bench-gates.
func BenchmarkSidecarMemory(b *testing.B) {
	f := newFleet(b)
	p := f.newPod("a", "current")
	p.awaitReady()
	p.decides("search_tickets", 1, true)
	report := func(field, unit string) {
		status := f.run(fmt.Sprintf("cat /proc/%d/status", p.sidecar.Process.Pid))
		kB := trusttest.Must(strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(status)[1], 64))(b)
		b.ReportMetric(kB*1024/1e6, unit)
	}
	for b.Loop() {
		f.run("rollcall gate check --tls d/tls https://" + p.address)
	}
	report("VmHWM", "peak-resident-MB")
	report("RssAnon", "private-MB")
}
