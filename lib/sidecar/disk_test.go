package sidecar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/sidecar"
)

// onEachBadDisk breaks the disk under a running sidecar, and also before one starts.
func onEachBadDisk(t *testing.T, test func(t *testing.T, r *rig, opa *fakeOPA)) {
	for name, disk := range map[string]sidecar.Disk{"full": sidecar.Full, "read-only": sidecar.ReadOnly} {
		for _, when := range []string{"later", "at start"} {
			t.Run(name+" "+when, func(t *testing.T) {
				r, opa, _ := withOPA(t)
				if r.disk = disk; when == "at start" {
					r.restart()
				}
				test(t, r, opa)
			})
		}
	}
}

func (r *rig) syncUnsaved() {
	r.T.Helper()
	if err := r.Sync(r.T.Context()); err == nil || !strings.Contains(err.Error(), "the state folder cannot be written") || r.Ready() == nil {
		r.T.Fatalf("Sync gave %v, and Ready %v", err, r.Ready())
	}
}

func TestABadDiskIsStatedAndInventsNoTampering(t *testing.T) {
	onEachBadDisk(t, func(t *testing.T, r *rig, opa *fakeOPA) {
		r.attests(gate.StateUnwritable)
		for range 3 {
			for range 20 {
				r.after(31 * time.Second)
				r.syncUnsaved()
			}
			if opa.held() != `{"state":"STATE_UNWRITABLE"}` {
				t.Fatalf("it holds %s", opa.held())
			}
			r.restart()
			r.attests(gate.StateUnwritable)
		}
		r.disk = sidecar.Healthy
		r.restart()
		r.sync()
		r.attests(gate.Active)
	})
}

func TestAShortFaultOfTheDiskDeniesNothing(t *testing.T) {
	r, opa, _ := withOPA(t)
	granted := opa.held()
	r.disk = sidecar.Full
	r.after(31 * time.Second)
	if r.syncUnsaved(); opa.held() != granted {
		t.Errorf("it holds %s", opa.held())
	}
	r.disk = sidecar.Healthy
	if r.sync(); opa.validUntil(t).Sub(r.Now) != time.Minute || r.Ready() != nil {
		t.Errorf("it holds %s, and Ready gives %v", opa.held(), r.Ready())
	}
	r.attests(gate.Active)
}

func TestARevocationNeedsNoDisk(t *testing.T) {
	onEachBadDisk(t, func(t *testing.T, r *rig, opa *fakeOPA) {
		r.revoke()
		if r.syncUnsaved(); opa.held() != `{"state":"REVOKED"}` {
			t.Errorf("it holds %s", opa.held())
		}
		r.attests(gate.Revoked)
		r.restart()
		r.attests(gate.Revoked)
	})
}

func TestABadDiskHidesNoTampering(t *testing.T) {
	for _, when := range []string{"while it runs", "while it is down"} {
		t.Run(when, func(t *testing.T) {
			onEachBadDisk(t, func(t *testing.T, r *rig, opa *fakeOPA) {
				if opa.tamper(); when == "while it is down" {
					r.restart()
				}
				for range 2 {
					if _ = r.Sync(t.Context()); strings.Contains(opa.held(), `rows":51`) {
						t.Fatal("the tampered contract is still in force")
					}
					r.attests(gate.EngineAltered)
					r.restart()
				}
				r.disk = sidecar.Healthy
				r.restart()
				r.sync()
				r.attests(gate.EngineAltered)
				r.clear()
				r.attests(gate.Active)
			})
		})
	}
}

func TestAFullDiskKeepsAnIncidentThroughARestartOfBoth(t *testing.T) {
	r, opa, _ := withOPA(t)
	r.disk = sidecar.Full
	opa.tamper()
	_ = r.Sync(t.Context())
	opa.put("")
	r.disk = sidecar.Healthy
	r.restart()
	r.sync()
	r.attests(gate.EngineAltered)
}

func TestAnIncidentIsSavedOnceTheDiskIsBack(t *testing.T) {
	r, opa, _ := withOPA(t)
	r.disk = sidecar.ReadOnly
	opa.tamper()
	if r.syncUnsaved(); opa.held() != `{"state":"ENGINE_ALTERED"}` {
		t.Errorf("it holds %s", opa.held())
	}
	if shown := r.clear(); len(shown) != 0 {
		t.Errorf("it showed %v", shown)
	}
	r.disk = sidecar.Healthy
	if r.sync(); r.Ready() != nil {
		t.Error(r.Ready())
	}
	opa.put("")
	r.restart()
	r.attests(gate.EngineAltered)
}

func TestOnlyItsOwnWithdrawalsAreAcceptedAtStart(t *testing.T) {
	for held, want := range map[string]gate.State{
		`{"state":"HEAD_EXPIRED"}`:              gate.Active,
		`{"state":"HEAD_EXPIRED","admin":true}`: gate.EngineAltered,
		`{"state":"ACTIVE"}`:                    gate.EngineAltered,
		`{"state":"OPEN"}`:                      gate.EngineAltered,
	} {
		r, opa, _ := withOPA(t)
		opa.put(held)
		r.restart()
		r.sync()
		r.attests(want)
	}
}
