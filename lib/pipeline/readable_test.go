package pipeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func withFloor(p *trust.Policy) { p.EvaluationFloor = &evaluation.Floor{} }

func TestAPolicyThatARunningGateMayNotReadIsRefused(t *testing.T) {
	s := newSite(t).deploy()
	policy := files(s.Policy(2, withFloor))
	refused := func(why string) {
		t.Helper()
		outcome := s.submit(policy, record.Refused)[0]
		documenttest.WantText(t, outcome.Reason+" "+outcome.Detail, string(trust.GatesTooOld), "evaluation_floor: needs gates of format level 2", why)
	}
	refused("no recent run")
	s.pass()
	refused("the collector does not say")
	s.remarking(readback.Remarks{Format: 2, GateFormat: 1})
	s.pass()
	refused("found one of level 1")
	s.remarking(readback.Remarks{Format: 2, GateFormat: 2, Silent: []string{"10.0.0.7:9443"}})
	s.pass()
	refused("did not hear from 10.0.0.7:9443")

	s.remarking(readback.Remarks{Format: 2, GateFormat: 2})
	s.answer = func(r challenge.Request) []string { return s.honest(r)[1:] }
	s.verify(readback.Insufficient, readback.ReasonMissing)
	refused(`did not hear from "gate-0"`)
	s.answer = s.honest
	s.pass()
	s.wait(12 * time.Minute)
	refused("no recent run")
	s.pass()
	s.submit(policy, record.Admitted)
}

func TestAPolicyNeedsNoNewerGatesWhenForcedOrFirstOrLikeTheLast(t *testing.T) {
	s := newSite(t)
	s.admit(s.Policy(1, withFloor))
	s.admit(s.SignedProfile(), s.Manifest(1))
	s.admit(s.Policy(2, withFloor))
	s.admit(s.Policy(3))
	forced := files(s.Policy(4, withFloor))
	s.submit(forced, record.Refused)
	forced[0].Force = true
	s.submit(forced, record.Admitted)
}

func TestEachRunWarnsOfAGateThatCannotReadAForcedPolicy(t *testing.T) {
	s := newSite(t).deploy()
	forced := files(s.Policy(2, withFloor))
	forced[0].Force = true
	s.submit(forced, record.Admitted)
	s.remarking(readback.Remarks{Format: 2, GateFormat: 1})
	documenttest.WantText(t, strings.Join(s.pass().Warnings, ""), "needs gates of format level 2", "oldest gate 1", "hears of no revocation")
	s.remarking(readback.Remarks{Format: 2, GateFormat: 2})
	documenttest.WantEqual(t, "once upgraded", strings.Contains(strings.Join(s.pass().Warnings, ""), "format level"), false)
}
