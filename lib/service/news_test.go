package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func wantFaults(t *testing.T, n notify.Notification, want ...string) {
	t.Helper()
	var got []string
	for _, f := range n.Faults {
		got = append(got, f.Gate+" "+f.State)
	}
	documenttest.WantEqual(t, "the faults", got, want)
}

// check starts a run, and lets the time pass.
func (a *agent) check(length time.Duration) {
	a.poke()
	a.rig.pass(length)
}

func (a *agent) remove(name string) {
	delete(a.Gates, name)
	delete(a.running, name)
	a.rig.submit(a.nextInventory())
}

func TestAStandingAlertHidesNoOtherGateOrState(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-0"].down = true
	a.check(5 * time.Minute)

	a.running["gate-1"].state = "ENGINE_FAILED"
	a.check(time.Minute)
	a.wantTold("drift")
	r.pass(2 * time.Minute)
	wantFaults(t, a.wantTold("drift drift")[1], "gate-1 ENGINE_FAILED", "gate-0 missing")

	a.running["gate-1"].state = readback.EngineAltered
	a.check(6 * time.Second)
	tampering := a.wantTold("drift drift drift")[2]
	documenttest.WantText(t, tampering.Text(), "\n\"gate-1\": ENGINE_ALTERED\n\"gate-0\": missing")
	a.check(10 * time.Minute)
	a.wantTold("drift drift drift")
}

func TestTamperingIsAnnouncedThoughItsGateIsSoonRemoved(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].state = readback.EngineAltered
	r.after(10*time.Second, func() { a.remove("gate-1") })
	a.check(5 * time.Minute)
	told := a.wantTold("drift recovered")
	wantFaults(t, told[0], "gate-1 ENGINE_ALTERED")
	documenttest.WantText(t, told[1].Detail, `removed from the inventory: "gate-1"`)
}

func TestTamperingThatAnOutrankedRunSawIsAnnounced(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].state, r.paused[port.Evidence] = readback.EngineAltered, true
	a.check(10 * time.Second)
	trusttest.Must(r.queue.Receive(t.Context(), port.Evidence, 5*time.Minute))(t)
	r.paused[port.Evidence] = false
	a.remove("gate-1")
	r.pass(10 * time.Minute)
	wantFaults(t, a.wantTold("drift")[0], "gate-1 ENGINE_ALTERED")
}

func TestClonesThatFailEveryOtherRunRaiseOneAlert(t *testing.T) {
	r := newRig(t)
	a := r.deploy("agent", nil)
	r.pass(time.Minute)
	gate, clone := a.running["gate-1"], *a.running["gate-1"]
	clone.holds.PolicyVersion = "stale"
	a.asked = func() { *gate, clone = clone, *gate }
	r.pass(time.Hour)
	wantFaults(t, a.wantTold("drift")[0], "gate-1 mismatched policy_version")

	a.asked, gate.holds = nil, a.Binding()
	r.pass(20 * time.Minute)
	a.wantTold("drift recovered")
}

func TestAGateMayRestartTwiceInAnHourButNotThrice(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	for _, want := range []string{"", "", "drift"} {
		a.running["gate-1"].down = true
		r.after(15*time.Second, func() { a.running["gate-1"].down = false })
		a.check(10 * time.Minute)
		a.wantTold(want)
	}
}

// roll replaces a gate every 1.25 s for five minutes, so no run finds the inventory right.
func (a *agent) roll(submitting bool, spoil func(*fakeGate)) {
	for i := 2; i < 242; i++ {
		a.rig.after(time.Duration(i)*1250*time.Millisecond, func() {
			if submitting {
				a.rig.submit(a.nextInventory())
			}
			old, next := fmt.Sprint("gate-", i-2), fmt.Sprint("gate-", i)
			delete(a.Gates, old)
			delete(a.running, old)
			a.start(next)
			spoil(a.running[next])
		})
	}
	a.check(303 * time.Second)
}

func TestAHealthyRolloutThatNoRunPassesIsNoDrift(t *testing.T) {
	r := newRig(t)
	a, start := r.unscheduled(), r.now
	a.roll(true, func(*fakeGate) {})
	if runs := a.runs(start.Add(10 * time.Second)); len(runs) < 20 || slices.ContainsFunc(runs, func(l ledger.Leaf) bool { return l.Status == "PASS" }) {
		t.Fatalf("want many runs and no pass, got %d runs", len(runs))
	}
	r.submit(a.nextInventory())
	r.pass(10 * time.Minute)
	a.wantStatus("PASS")
	a.wantTold("")
}

func TestAFaultThatMovesFromGateToGateStillSettles(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.roll(true, func(g *fakeGate) { g.holds.PolicyVersion = "stale" })
	documenttest.WantText(t, a.wantTold("drift")[0].Text(), "mismatched policy_version")
}

func TestAnUnlistedGateThatKeepsChangingItsNameStillSettles(t *testing.T) {
	r := newRig(t)
	a, name := r.unscheduled(), 0
	a.asked = func() {
		delete(a.running, fmt.Sprint("stray-", name))
		name++
		a.start(fmt.Sprint("stray-", name))
	}
	a.asked()
	a.check(5 * time.Minute)
	wantFaults(t, a.wantTold("drift")[0], "stray-6 unknown_key")
}

func TestTamperingIsNewsAmongMoreFaultsThanAreFollowed(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	for i := range 800 {
		a.start(fmt.Sprintf("many-%03d", i))
		a.running[fmt.Sprintf("many-%03d", i)].down = true
	}
	r.submit(a.nextInventory())
	r.pass(5 * time.Minute)
	documenttest.WantText(t, a.wantTold("drift")[0].Text(), "and 790 more")

	a.running["gate-1"].state = readback.EngineAltered
	a.check(time.Minute)
	documenttest.WantEqual(t, "the news", a.wantTold("drift drift")[1].Faults[0], notify.Fault{Gate: "gate-1", State: readback.EngineAltered})
	a.running["gate-0"].down = true
	a.check(5 * time.Minute)
	a.wantTold("drift drift drift")
}

func TestInventoriesThatComeFasterThanRunsEndRaiseNothing(t *testing.T) {
	r := newRig(t)
	a := r.deploy("agent", nil)
	r.pass(time.Minute)
	start, materialize := r.now, r.steps[port.Materialize]
	a.asked = func() {
		r.now = r.now.Add(16 * time.Second)
		trusttest.Must(materialize.Submit(t.Context(), []pipeline.File{{Name: "inventory", Data: a.nextInventory().Bytes()}}, "watcher"))(t)
	}
	a.check(20 * time.Minute)
	for _, run := range a.runs(start) {
		documenttest.WantEqual(t, "a run's reason", run.Reason, readback.ReasonComplete)
	}
	a.wantTold("")
}

func TestAnIdleDeploymentPagesOnlyForAGateThatStays(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	clear(a.Gates)
	r.after(30*time.Second, func() { delete(a.running, "gate-0") })
	r.submit(a.nextInventory())
	r.pass(5 * time.Minute)
	wantFaults(t, a.wantTold("drift")[0], "gate-1 unknown_key")

	clear(a.running)
	a.unreachable = true
	a.check(10 * time.Minute)
	a.wantTold("drift")
	a.unreachable = false
	a.check(time.Minute)
	documenttest.WantText(t, a.wantTold("drift recovered")[1].Detail, "scaled to zero")

	a.unreachable = true
	start := a.poke()
	r.pass(10 * time.Minute)
	a.wantRuns(start, "INSUFFICIENT_DATA")
	a.wantTold("drift recovered")
}

func TestASilentAddressIsAnnouncedAtTheEndOfOneWindow(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.remarks.Silent = []string{"10.0.0.7:9443"}
	start := a.poke()
	r.pass(3 * time.Minute)
	a.wantRuns(start, "PASS PASS PASS PASS PASS INSUFFICIENT_DATA")
	wantFaults(t, a.wantTold("drift")[0], "10.0.0.7:9443 unaccounted_address")
}

func TestAnOverlapIsAnnouncedBeforeItEndsWithGatesOnIt(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.release(time.Hour)
	r.pass(44 * time.Minute)
	a.wantTold("")
	r.pass(15 * time.Minute)
	documenttest.WantText(t, a.wantTold("overlap_ending")[0].Text(), `release "1.0.0" ends in 1`, "Gates still on it: 2", "0 on 2.0.0, 2 on 1.0.0 until")
}

func TestCertificatesThatOnlyOthersMeetAreAnnounced(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	for _, what := range readback.Certificates {
		a.remarks.NoteExpiry(what, document.TimeOf(r.now.Add(100*time.Hour)))
	}
	a.check(time.Minute)
	a.check(time.Minute)
	for i, n := range a.wantTold("expiring expiring expiring") {
		documenttest.WantText(t, n.Detail, []string{"collector", "gate", "mirror"}[i]+" certificate expires in 4 days")
	}
}

func TestALostRecordIsAnnouncedAndStopsNoAlert(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()

	// A command records a run by itself, and its record is lost before the service reads it.
	lost := r.reader.Reconcile(t.Context(), pipeline.Request{Deployment: a.Deployment}).RecordSHA256
	losing := porttest.Intercept(r.backend, func(call porttest.Call, do func() error) error {
		if strings.Contains(call.Key, lost) {
			return port.ErrNotFound
		}
		return do()
	})
	reader := pipeline.New(losing, r.root.Key(), "rollcall/test")
	reader.Clock, r.steps[port.Evidence].Ledger = r.reader.Clock, reader.Ledger
	documenttest.WantEqual(t, "the standing", trusttest.Must(reader.StandingOf(t.Context(), a.Deployment))(t).Reason, pipeline.ReasonRecordLost)

	r.pass(2 * time.Minute)
	a.running["gate-1"].down = true
	a.check(5 * time.Minute)
	documenttest.WantEqual(t, "the record", a.wantTold("audit_fault drift")[0].RecordSHA256, lost)
}

func TestAnAlertNamesFirstTheGateThatIgnoresARevocation(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-0"].state = "REVOKED"
	r.submit(a.Revocation([]string{a.Binding().ContractSHA256}, nil))
	r.pass(3 * time.Minute)
	wantFaults(t, a.wantTold("drift")[0], "gate-1 still_active_under_revoked_contract", "gate-0 REVOKED")
	standing := trusttest.Must(r.reader.StandingOf(t.Context(), a.Deployment))(t)
	documenttest.WantEqual(t, "gates that hold it", standing.HoldingRevoked, 1)
	documenttest.WantText(t, strings.Join(standing.Caveats(), ""), "is still active in: gate-1")
}
