//go:build stack

package localstack

import (
	"slices"
	"testing"

	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// TestDevStack has what takes real time: its schedule runs, and its alarms are evaluated.
func TestDevStack(t *testing.T) {
	t.Parallel()
	s := emptyStack(t, 1)
	t.Run("a failed first deployment leaves nothing", s.failedFirstDeployment)
	s.deploy(t, "-stage", "dev")
	told := s.subscribe(t)
	t.Run("healthy at once", s.healthyAtOnce)

	// Both of these wait for a minute to turn, so the other scenarios run meanwhile.
	scheduled, drifting := s.newSite(t, 1), s.newSite(t, 1)
	scheduled.admit(func(p *trust.Policy) { p.Schedule.Interval = new(trust.Seconds(10)) })
	drifting.claims(staleContract)
	drifting.admit()

	t.Run("a gate that reads from S3", s.gateOnS3)
	t.Run("an alert reaches a subscriber", func(t *testing.T) {
		eventually(t, "the notification", func() bool { return len(told.heard(t, drifting.AgentID)) > 0 })
		n := decode[notify.Notification](t, []byte(told.heard(t, drifting.AgentID)[0]))
		equal(t, "the notification", []string{n.Type, n.Reason, n.Gates[0]}, []string{notify.Drift, readback.ReasonMismatched, drifting.Names()[0]})
		eventually(t, "the alarm", func() bool { return len(told.heard(t, "DriftAlarm", `"NewStateValue": "ALARM"`)) > 0 })
		equal(t, "other alarms", len(told.heard(t, "AlarmName")), len(told.heard(t, "DriftAlarm")))
	})
	t.Run("the real schedule", func(t *testing.T) {
		eventually(t, "a scheduled run that passes", func() bool {
			return slices.ContainsFunc(scheduled.logged(t), func(r *record.Record) bool { return r.Trigger == "scheduled_run" && r.Status == "PASS" })
		})
		if len(s.functions[port.Materialize].lines("START", "Scheduled Event", *s.scheduleRule(t))) == 0 {
			t.Error("no tick came from the stack's rule")
		}
		s.wantNoDeadLetters(t)
		s.rollcall(t, auditor, 0, "audit")
	})
	t.Run("destroy", s.teardown)
	t.Run("every call is allowed", s.callsAreAllowed)
}
