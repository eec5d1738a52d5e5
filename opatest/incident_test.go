//go:build opa && unix

package opatest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func passingPod(t *testing.T) *pod {
	f := newFleet(t)
	p := f.newPod("a", "current")
	p.awaitReady()
	f.schedule(p)
	f.background(watch)
	f.reaches(`^PASS`)
	return p
}

func (f *fleet) hasRecorded(text string) bool {
	for leaf := range strings.Count(f.run("rollcall evidence list --json"), "\n") {
		if strings.Contains(f.run(fmt.Sprint("rollcall evidence show --json ", leaf)), text) {
			return true
		}
	}
	return false
}

// verify --wait retries through the settle window, as the schedule does before it announces a fault.
func TestOneRestartOfOPASettlesAndASecondDoesNot(t *testing.T) {
	t.Parallel()
	p := passingPod(t)
	restartAndVerify := func() (string, error) {
		p.opa.kill()
		p.startOPA()
		p.decides("search_tickets", 1, true)
		return p.try("rollcall verify" + deployment + "--wait")
	}
	if out, err := restartAndVerify(); err != nil || !p.hasRecorded("ENGINE_EMPTIED") {
		t.Errorf("one restart did not settle, or is not on the record: %v\n%s", err, out)
	}
	if out, err := restartAndVerify(); err == nil || !strings.Contains(out, `observed "ENGINE_EMPTIED"`) {
		t.Errorf("a second restart settled: %v\n%s", err, out)
	}
}

func TestASidecarThatStopsWithAnIncidentExits1(t *testing.T) {
	t.Parallel()
	p := passingPod(t)
	if refusal := p.call(http.MethodPut, "rollcall/contract/capabilities/allowed_tools/delete_ticket", "{}"); refusal != "" {
		t.Fatal(refusal)
	}
	if status := p.sidecar.stop(); status != 1 || !strings.Contains(p.read(p.sidecar.log), "STOPPING WITH TAMPERING") {
		t.Fatalf("it exited %d", status)
	}
	p.decides("delete_ticket", 0, false)

	if out := p.run("env ROLLCALL_DIR=a rollcall gate clear"); !strings.Contains(out, "\nCleared.\n") {
		t.Errorf("it printed %s", out)
	}
	p.startSidecar("")
	p.reaches(`^PASS`)
	if status := p.sidecar.stop(); status != 0 {
		t.Errorf("it exited %d with no incident", status)
	}
}
