package service_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
)

func (a *agent) poke() time.Time {
	a.rig.notice(service.ReleaseEvent, &service.Notice{AgentID: a.AgentID, Environment: a.Environment})
	return a.rig.now
}

func TestAFailureThatSettlesIsRecordedAndNotAnnounced(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].down = true
	r.after(30*time.Second, func() { a.running["gate-1"].down = false })
	start := a.poke()
	r.pass(10 * time.Minute)
	a.wantRuns(start, "INSUFFICIENT_DATA INSUFFICIENT_DATA INSUFFICIENT_DATA PASS")
	a.wantTold("")
}

func TestAFailureThatLastsIsAnnouncedOnceEachWay(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].holds.PolicyVersion = "stale"
	start := a.poke()
	r.pass(10 * time.Minute)
	a.wantRuns(start, "FAIL FAIL FAIL FAIL FAIL FAIL")
	drift := a.wantTold("drift")[0]
	if took := drift.Time.Instant().Sub(drift.Since.Instant()); took != 2*time.Minute || !slices.Equal(drift.Gates, []string{"gate-1"}) {
		t.Errorf("told after %s: %+v", took, drift)
	}

	start = a.poke()
	r.pass(10 * time.Minute)
	a.wantRuns(start, "FAIL")
	a.running["gate-1"].holds = a.Binding()
	a.poke()
	r.pass(10 * time.Minute)
	a.wantTold("drift recovered")
}

func TestAForgeryIsAnnouncedAtOnceEvenDuringDrift(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.running["gate-1"].down = true
	a.poke()
	r.pass(5 * time.Minute)
	a.running["gate-0"].key = a.NewKey(document.P256, a.Gates["gate-0"].Key().ID)
	start := a.poke()
	r.pass(6 * time.Second)
	a.wantRuns(start, "FAIL")
	a.wantTold("drift drift")
	a.poke()
	r.pass(5 * time.Minute)
	a.wantTold("drift drift")
}

func TestAnOvertakenRunNeverOverwritesTheNewerState(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(func(p *trust.Policy) { p.Schedule.Settle = new(trust.Seconds(0)) })

	// A failing run's record is held up until a newer inventory has passed.
	a.running["gate-1"].down, r.paused[port.Evidence] = true, true
	start := a.poke()
	r.pass(10 * time.Second)
	if _, err := r.queue.Receive(t.Context(), port.Evidence, 5*time.Minute); err != nil {
		t.Fatal(err)
	}
	r.paused[port.Evidence] = false
	delete(a.Gates, "gate-1")
	r.submit(a.nextInventory())
	r.pass(10 * time.Minute)

	a.wantRuns(start, "PASS INSUFFICIENT_DATA")
	a.wantTold("")
	a.wantStatus("PASS")
}

func TestStoppedRunsAreOverdueAndNeverTheirLastPass(t *testing.T) {
	r := newRig(t)
	a := r.deploy("agent", nil)
	r.pass(time.Minute)
	a.wantStatus("PASS")
	r.paused[port.Verify] = true
	r.pass(30 * time.Minute)
	a.wantStatus(pipeline.Overdue)
	a.wantTold("overdue")
	r.paused[port.Verify] = false
	r.pass(time.Minute)
	a.wantStatus("PASS")
	a.wantTold("overdue recovered")
}

func TestAnExpiryIsAnnouncedOnceFourteenDaysBefore(t *testing.T) {
	r := newRig(t)
	expiry := r.now.Add(14*24*time.Hour + time.Hour)
	a := r.deploy("agent", func(p *trust.Policy) { p.ExpiresAt = document.TimeOf(expiry) })
	r.pass(59 * time.Minute)
	a.wantTold("")
	r.pass(time.Hour)
	if detail := a.wantTold("expiring")[0].Detail; !strings.Contains(detail, "The policy expires in 13 days") {
		t.Errorf("the warning is %q", detail)
	}
}

func TestAFailingSinkGetsItsNewsLaterAndRepeatsNoOther(t *testing.T) {
	r := newRig(t)
	flaky := &sink{name: "flaky", err: errors.New("down")}
	evidence := r.steps[port.Evidence]
	evidence.Sinks = append(evidence.Sinks, flaky)
	a := r.deploy("agent", nil)
	a.running["gate-0"].down = true
	r.after(10*time.Minute, func() { a.running["gate-0"].down = false })
	r.after(30*time.Minute, func() { flaky.err = nil })
	r.pass(40 * time.Minute)
	a.wantTold("drift recovered")
	r.sink = flaky
	a.wantTold("drift recovered")
}

func TestARetiredDeploymentIsLeftAlone(t *testing.T) {
	r := newRig(t)
	a := r.deploy("agent", nil)
	r.pass(time.Minute)
	a.tune = func(p *trust.Policy) { p.Retired = true }
	r.submit(a.nextPolicy())
	r.pass(time.Minute)
	start := a.poke()
	r.pass(time.Hour)
	a.wantRuns(start, "")
	a.wantTold("")
	a.wantStatus(pipeline.Retired)
}

func TestARetryDoesNotPassOverAFailingMaterialize(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	step := r.steps[port.Materialize]
	working := step.Objects
	step.Objects = porttest.Intercept(r.backend, func(call porttest.Call, do func() error) error {
		if strings.HasPrefix(call.Key, "heads/") {
			return errors.New("access denied")
		}
		return do()
	}).Objects
	start := a.poke()
	r.pass(4 * time.Minute)
	a.wantRuns(start, "ERROR ERROR ERROR ERROR ERROR ERROR")
	if drift := a.wantTold("drift")[0]; drift.Reason != pipeline.ReasonMaterialize {
		t.Errorf("told of %s", drift.Reason)
	}

	step.Objects = working
	a.poke()
	r.pass(time.Minute)
	a.wantTold("drift recovered")
}
