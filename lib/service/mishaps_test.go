package service_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// loseRetries has the evidence step's next few requests for a run vanish, as they do
// when its process dies just before it sends one.
func (r *rig) loseRetries(n int) {
	r.steps[port.Evidence].Queue = porttest.Intercept(r.backend, func(call porttest.Call, do func() error) error {
		if call.Method == "Queue.Send" && n > 0 {
			n--
			return nil
		}
		return do()
	}).Queue
}

func TestARetryThatIsLostIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	r.loseRetries(2)
	a.running["gate-1"].down = true
	a.check(6 * time.Minute)
	wantFaults(t, a.wantTold("drift")[0], "gate-1 missing")

	start := r.now
	r.pass(time.Hour)
	a.wantRuns(start, "")
}

func TestRetriesDoNotPileUpWhileVerifyIsDown(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].down = true
	a.check(6 * time.Second)
	start := r.now
	r.paused[port.Verify] = true
	r.pass(time.Hour)
	r.paused[port.Verify] = false
	r.pass(time.Minute)
	if runs := a.runs(start); len(runs) > 10 {
		t.Errorf("%d runs had piled up", len(runs))
	}
	a.wantTold("drift")
}

func TestALostRunBeforeAnOverlapEndsIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.release(time.Hour)
	r.pass(40 * time.Minute)
	r.loseRetries(1)
	r.pass(15 * time.Minute)
	a.wantTold("overlap_ending")
}

func TestTamperingThatWasSeenBeforeTheScheduleBeganIsAnnounced(t *testing.T) {
	r := newRig(t)
	r.paused[port.Materialize] = true
	a := r.deploy("agent", nil)
	var files []pipeline.File
	clear(a.versions)
	for _, data := range [][]byte{a.nextPolicy().Bytes(), a.nextInventory().Bytes(), a.nextManifest().Bytes(), a.SignedProfile().Bytes()} {
		files = append(files, pipeline.File{Name: "file", Data: data})
	}
	trusttest.Must(r.queue.Receive(t.Context(), port.Materialize, 24*time.Hour))(t)
	trusttest.Must(r.reader.Submit(t.Context(), files, "command"))(t)

	// Commands make these runs. Only the tampering is still worth telling.
	for _, state := range []string{"ENGINE_FAILED", "ENGINE_FAILED", readback.EngineAltered, ""} {
		a.running["gate-1"].state = state
		r.reader.Reconcile(t.Context(), pipeline.Request{Deployment: a.Deployment})
		r.pass(3 * time.Minute)
	}
	r.paused[port.Materialize] = false
	r.pass(5 * time.Minute)
	wantFaults(t, a.wantTold("drift recovered")[0], "gate-1 ENGINE_ALTERED")
}

func TestARecoveryThatIsHandedOverTwiceNeverFollowsALaterAlert(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(unsettled)
	a.running["gate-0"].down = true
	a.check(time.Minute)

	a.running["gate-0"].down, r.sink.err = false, errors.New("connection refused")
	a.check(time.Minute)
	var recovery []port.Row
	for row, err := range r.backend.Rows.Query(t.Context(), port.Range{Partition: "outbox"}) {
		r.must(err)
		recovery = append(recovery, row)
	}
	a.running["gate-0"].down, r.sink.err = true, nil
	a.check(3 * time.Minute)
	a.wantTold("drift recovered drift")

	// A second process was handing over the same letter, and its write was held up.
	r.must(r.backend.Rows.Put(t.Context(), recovery...))
	r.pass(3 * time.Minute)
	a.wantTold("drift recovered drift")
	documenttest.WantEqual(t, "backlogs", len(r.backlogs()), 0)
}

func TestARunThatAskedBeforeATamperingDoesNotEndItsAlert(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()

	// A run stalls with the old inventory in hand. One under the new inventory passes,
	// and its record is held up. Then the first goes on, and finds the tampering.
	verify, stalled := r.steps[port.Verify], false
	verify.Replay = porttest.Intercept(r.backend, func(_ porttest.Call, do func() error) error {
		if !stalled {
			stalled = true
			trusttest.Must(r.reader.Submit(t.Context(), []pipeline.File{{Name: "inventory", Data: a.nextInventory().Bytes()}}, "command"))(t)
			verify.Verify(t.Context(), pipeline.Request{Deployment: a.Deployment, Trigger: "test"})
			trusttest.Must(r.queue.Receive(t.Context(), port.Evidence, 2*time.Minute))(t)
			r.now, a.running["gate-1"].state = r.now.Add(time.Second), readback.EngineAltered
		}
		return do()
	}).Replay
	r.nextTick = r.now.Add(time.Hour) // a tick would start another run for the new inventory
	start := a.poke()
	r.pass(5 * time.Minute)
	a.wantRuns(start, "FAIL PASS")
	a.wantTold("drift")
}

func TestAnAlertNamesEveryNewFaultAheadOfThoseAlreadyNamed(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	for i := range 12 {
		a.start(fmt.Sprint("early-", i))
		a.running[fmt.Sprint("early-", i)].down = true
	}
	r.submit(a.nextInventory())
	r.pass(5 * time.Minute)

	a.running["gate-0"].down, a.running["gate-1"].state = true, readback.EngineAltered
	a.check(10 * time.Minute)
	documenttest.WantEqual(t, "the first faults", a.wantTold("drift drift")[1].Faults[:2],
		[]notify.Fault{{Gate: "gate-1", State: readback.EngineAltered}, {Gate: "gate-0", State: "missing"}})
}

func TestTamperingThatWasAnnouncedLateDoesNotHideTheNext(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].state, r.paused[port.Evidence] = readback.EngineAltered, true
	a.check(10 * time.Second)
	trusttest.Must(r.queue.Receive(t.Context(), port.Evidence, 5*time.Minute))(t)
	a.running["gate-1"].state, r.paused[port.Evidence] = "", false
	a.check(6 * time.Minute)
	a.wantTold("drift")

	a.running["gate-1"].state = readback.EngineAltered
	a.check(time.Minute)
	wantFaults(t, a.wantTold("drift drift")[1], "gate-1 ENGINE_ALTERED")
}
