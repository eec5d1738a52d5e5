package sidecar_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/sidecar"
)

func TestAnUndisturbedEnginePassesAndIsLeftAlone(t *testing.T) {
	r, opa, _ := withOPA(t)
	for range 12 {
		r.after(10 * time.Second)
		r.sync()
		if claims := r.attests(gate.Active); claims.Binding != r.Binding() {
			t.Fatalf("it attests %+v", claims.Binding)
		}
		if left := opa.validUntil(t).Sub(r.Now); left < 30*time.Second || left > time.Minute {
			t.Fatalf("the lease has %s left", left)
		}
	}
	if opa.writes != 5 {
		t.Errorf("%d writes in two minutes", opa.writes)
	}
	r.restart()
	r.sync()
	r.attests(gate.Active)
}

func TestARepairHidesNothing(t *testing.T) {
	replacing := func(from, to string) func(_, now string) string {
		return func(_, now string) string { return strings.Replace(now, from, to, 1) }
	}
	for name, tamper := range map[string]func(earlier, now string) string{
		"raised limit":    replacing(`"max_rows":50`, `"max_rows":500`),
		"longer lease":    replacing(`"valid_until":`, `"valid_until":9`),
		"extra member":    replacing(`{`, `{"admin":true,`),
		"another shape":   func(_, _ string) string { return "[1e999]" },
		"a withdrawal":    func(_, _ string) string { return `{"state":"REVOKED"}` },
		"put back":        func(earlier, _ string) string { return earlier },
		"past every size": func(_, _ string) string { return `"` + strings.Repeat("x", 17<<20) + `"` },
	} {
		t.Run(name, func(t *testing.T) {
			r, opa, _ := withOPA(t)
			earlier := opa.held()
			r.after(31 * time.Second)
			r.sync()
			good := opa.held()
			opa.put(tamper(earlier, good))
			if r.sync(); opa.held() != good || r.Ready() != nil {
				t.Fatalf("not repaired: %.200s", opa.held())
			}
			// Neither readbacks, nor time, nor a restart clears it.
			for range 3 {
				r.attests(gate.EngineAltered)
				r.after(24 * time.Hour)
				r.restart()
				r.sync()
			}
			r.attests(gate.EngineAltered)
			r.clear()
			r.attests(gate.Active)
		})
	}
}

func TestTamperingWhileTheSidecarIsDownIsSeenAndOutranksARestart(t *testing.T) {
	r, opa, _ := withOPA(t)
	opa.tamper()
	r.restart()
	if claims := r.attests(gate.EngineAltered); claims.ContractSHA256 == r.Binding().ContractSHA256 {
		t.Error("it attests the contract that it meant to load")
	}
	opa.with(func() { opa.data = "" })
	r.sync()
	r.attests(gate.EngineAltered)
}

func TestNoOtherStateMasksAnIncident(t *testing.T) {
	r, opa, server := withOPA(t)
	granted := opa.held()
	r.revoke()
	r.sync()
	opa.with(func() { opa.data = granted })
	if r.sync(); opa.held() != `{"state":"REVOKED"}` {
		t.Errorf("it holds %s", opa.held())
	}
	r.attests(gate.EngineAltered)
	opa.with(func() { opa.failReads = true })
	r.attests(gate.EngineAltered)
	server.Close()
	r.attests(gate.EngineAltered)
}

func TestAnEngineThatStartsWithItsSidecarIsNoIncident(t *testing.T) {
	r, opa, _ := withOPA(t)
	opa.with(func() { opa.data = "" })
	r.restart()
	r.attests(gate.EngineDiffers)
	r.sync()
	r.attests(gate.Active)
}

func TestAFailedWriteIsNoIncidentUntilTheLeaseRunsOut(t *testing.T) {
	for mode, want := range map[string]gate.State{"lost": gate.EngineFailed, "applied": gate.Active} {
		r, opa, _ := withOPA(t)
		opa.with(func() { opa.failWrites = mode })
		for range 20 {
			if r.after(31 * time.Second); r.Sync(t.Context()) == nil || r.Ready() == nil {
				t.Fatal("the failure went unseen")
			}
		}
		r.attests(want)
		opa.with(func() { opa.failWrites = "" })
		r.sync()
		r.attests(gate.Active)
	}
}

func TestOnlyAWithdrawalIsWrittenOverWhatCannotBeRead(t *testing.T) {
	r, opa, _ := withOPA(t)
	opa.with(func() { opa.data, opa.failReads = "1", true })
	if r.after(time.Minute); r.Sync(t.Context()) == nil || opa.held() != "1" {
		t.Errorf("it holds %s", opa.held())
	}
	r.attests(gate.EngineFailed)

	r.revoke()
	r.check(os.RemoveAll(r.config.Gate.StateDir)) // nor does it wait for the disk
	if _ = r.Sync(t.Context()); opa.held() != `{"state":"REVOKED"}` {
		t.Errorf("it holds %s", opa.held())
	}
}

func TestTheLeaseEndsWithAWithheldHead(t *testing.T) {
	r, opa, _ := withOPA(t)
	expiry := r.Now.Add(time.Hour)
	r.Now = expiry.Add(-time.Second)
	if r.sync(); !opa.validUntil(t).Equal(expiry) {
		t.Errorf("the lease ends at %s", opa.validUntil(t))
	}
	r.Now = expiry
	if r.sync(); opa.held() != `{"state":"HEAD_EXPIRED"}` {
		t.Errorf("it holds %s", opa.held())
	}
	r.attests(gate.HeadExpired)
	reply := httptest.NewRecorder()
	if r.Probes().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/readyz", nil)); reply.Code != http.StatusServiceUnavailable {
		t.Errorf("/readyz is %d", reply.Code)
	}
	r.after(0)
	r.sync()
	r.attests(gate.Active)
}

func TestADeadEngineGivesNoReadback(t *testing.T) {
	r, _, server := withOPA(t)
	server.Close()
	if _, err := r.Attest(t.Context(), "nonce"); !errors.Is(err, gate.ErrNoEngine) {
		t.Error(err)
	}
}

func TestADamagedMemoryIsAnError(t *testing.T) {
	r, _, _ := withOPA(t)
	r.check(os.WriteFile(filepath.Join(r.config.Gate.StateDir, "engine.json"), []byte("{"), 0o600))
	if _, err := sidecar.New(r.config); err == nil || !strings.Contains(err.Error(), "engine.json") {
		t.Error(err)
	}
}
