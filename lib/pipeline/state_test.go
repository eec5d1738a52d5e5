package pipeline_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func (s *site) standing() pipeline.Standing {
	s.t.Helper()
	all := trusttest.Must(s.Status(s.t.Context()))(s.t)
	documenttest.WantEqual(s.t, "the standing of the one deployment", trusttest.Must(s.StandingOf(s.t.Context(), s.Deployment))(s.t), all[0])
	return all[0]
}

// remarking has the collector make these remarks with each reply.
func (s *site) remarking(remarks readback.Remarks) {
	s.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
		reply, err := s.reply(r)
		reply.Remarks = remarks
		return reply, err
	}
}

func (s *site) unreachable() {
	s.Collect = func(context.Context, challenge.Request) (*challenge.Reply, error) { return nil, errInjected }
}

func (s *site) wait(d time.Duration) { s.Now = s.Now.Add(d) }

func TestARunCountsTheGatesOnEachRelease(t *testing.T) {
	s := newSite(t).deploy()
	documenttest.WantEqual(t, "rolled out", s.pass().RolledOut, true)
	old, until := s.Binding(), document.TimeOf(s.Now.Add(time.Hour))
	s.Profile.ReleaseID = "1.1.0"
	s.admit(s.SignedProfile(), s.Manifest(2, func(m *trust.Manifest) { m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: until}} }))
	counts := func(current, earlier int) record.Releases {
		return record.Releases{{ReleaseID: "1.1.0", Gates: current}, {ReleaseID: "1.0.0", Gates: earlier, Until: until}}
	}
	documenttest.WantEqual(t, "before any run", s.standing().Releases, counts(0, 0))

	// Every gate answers both challenges, and only gate-0 has moved.
	s.answer = func(r challenge.Request) (tokens []string) {
		for _, name := range s.Names() {
			binding := map[bool]readback.Binding{true: s.Binding(), false: old}[name == "gate-0"]
			token, _ := readback.Sign(s.Gates[name], s.Claims(name, r.Nonce, binding))
			tokens = append(tokens, token)
		}
		return tokens
	}
	documenttest.WantEqual(t, "while the inventory has them all on 1.1.0", s.verify(readback.Fail, readback.ReasonMismatched).Releases, counts(1, 2))

	s.admit(s.Inventory(2, func(v *trust.Inventory) {
		for _, name := range allGates[1:] {
			v.Instances[name] = trust.Instance{KeyIDs: v.Instances[name].KeyIDs, ReleaseID: new("1.0.0")}
		}
	}))
	result, standing := s.pass(), s.standing()
	documenttest.WantEqual(t, "the result's and the standing's", []record.Releases{result.Releases, standing.Releases}, []record.Releases{counts(1, 2), counts(1, 2)})
	documenttest.WantEqual(t, "rolled out", []bool{result.RolledOut, standing.RolledOut}, []bool{false, false})

	old.PolicyVersion = "stale"
	documenttest.WantEqual(t, "with stale rules", s.verify(readback.Fail, readback.ReasonMismatched).Releases, counts(1, 0))
}

func TestTheRunThatAskedLastStands(t *testing.T) {
	s := newSite(t).deploy()
	var failure *pipeline.Result
	s.answer = func(r challenge.Request) []string {
		tokens := s.honest(r)
		s.answer = func(challenge.Request) []string { return nil }
		s.wait(time.Second)
		failure = s.verify(readback.Insufficient, readback.ReasonMissing)
		s.wait(time.Second)
		return tokens
	}
	s.pass()
	s.must(s.Seal(t.Context(), s.Deployment, "test"))
	got := s.standing()
	documenttest.WantEqual(t, "the standing", []string{got.Status, got.RecordSHA256}, []string{"INSUFFICIENT_DATA", failure.RecordSHA256})
}

func TestARunFromAClockThatIsAheadHidesNoLaterFailure(t *testing.T) {
	s := newSite(t).deploy()
	s.wait(20 * time.Minute)
	s.pass()
	s.wait(-20 * time.Minute)
	s.unreachable()
	s.verify(readback.Error, challenge.Unreachable)
	documenttest.WantEqual(t, "the status", s.standing().Status, "ERROR")
}

func TestARunThatIsSuspendedAfterTheReplyDoesNotPass(t *testing.T) {
	s := newSite(t).deploy()
	asked, claims := document.TimeOf(s.Now), 0
	s.intercept(func(call porttest.Call, do func() error) error {
		if call.Method == "Replay.Claim" {
			if claims++; claims == 2 {
				s.wait(150 * time.Second)
			}
		}
		return do()
	})
	r := s.record(s.verify(readback.Error, pipeline.ReasonStalled).RecordSHA256)
	documenttest.WantEqual(t, "its times", []document.Time{r.Time, r.Run.EndedAt}, []document.Time{asked, document.TimeOf(s.Now)})
}

func TestAnInventoryThatComesAfterTheQuestionLeavesAPassOfTheOneBefore(t *testing.T) {
	s := newSite(t).deploy()
	s.during(func() {
		s.wait(time.Second)
		s.admit(s.Inventory(2))
	})
	result := s.pass()
	documenttest.WantText(t, strings.Join(result.Warnings, ""), "A new inventory (admission 4) came after the gates were asked")
	documenttest.WantEqual(t, "the standing", s.standing().Reason, pipeline.Changed)

	s.during(func() {
		s.wait(time.Second)
		s.admit(s.Policy(2))
		s.admit(s.Inventory(3))
	})
	s.verify(readback.Error, pipeline.ReasonSuperseded)
}

func TestAnIdleDeploymentIsChallenged(t *testing.T) {
	s := newSite(t).deploy(func(v *trust.Inventory) { v.Idle, v.Instances = true, nil })
	documenttest.WantEqual(t, "tokens refused", len(s.verify(readback.Fail, readback.ReasonMismatched).Invalid), 3)
	clear(s.Gates)
	s.verify(readback.Insufficient, pipeline.ReasonIdle)
	s.unreachable()
	documenttest.WantText(t, s.verify(readback.Insufficient, pipeline.ReasonIdleUnchecked).Detail, challenge.Unreachable, errInjected.Error())
	standing := s.standing()
	documenttest.WantText(t, strings.Join(standing.Caveats(), ""), challenge.Unreachable)
	documenttest.WantEqual(t, "needs attention", standing.NeedsAttention(), false)
}

func TestLosingTheCollectorDoesNotEndAnIdleDeploymentsFault(t *testing.T) {
	for lasted, stands := range map[time.Duration]bool{time.Minute: false, 2 * time.Minute: true} {
		t.Run(lasted.String(), func(t *testing.T) {
			s := newSite(t).deploy(func(v *trust.Inventory) { v.Idle, v.Instances = true, nil })
			s.verify(readback.Fail, readback.ReasonMismatched)
			s.wait(lasted)
			s.verify(readback.Fail, readback.ReasonMismatched)
			s.unreachable()
			for range 2 {
				s.verify(readback.Insufficient, pipeline.ReasonIdleUnchecked)
				documenttest.WantEqual(t, "needs attention", s.standing().NeedsAttention(), stands)
			}
			clear(s.Gates)
			s.remarking(readback.Remarks{})
			s.verify(readback.Insufficient, pipeline.ReasonIdle)
			documenttest.WantEqual(t, "needs attention once no gate answers", s.standing().NeedsAttention(), false)
		})
	}
}

func TestAnAddressThatStaysSilentIsUnaccountedFor(t *testing.T) {
	s := newSite(t).deploy()
	documenttest.WantEqual(t, "with no remarks", s.record(s.pass().RecordSHA256).Run.Collector, &record.Collector{Format: 1})
	s.remarking(readback.Remarks{Format: 2, GateFormat: 1, Silent: []string{}})
	documenttest.WantEqual(t, "with none silent", s.record(s.pass().RecordSHA256).Run.Collector, &record.Collector{Format: 2, GateFormat: 1, AddressesChecked: true})

	// Addresses that come and go, as in a rollout, never add up to the window.
	for _, address := range []string{"10.0.0.1:9443", "10.0.0.2:9443", "10.0.0.1:9443"} {
		s.wait(90 * time.Second)
		s.remarking(readback.Remarks{Silent: []string{address}})
		documenttest.WantText(t, strings.Join(s.pass().Warnings, ""), address)
	}
	since := document.TimeOf(s.Now)
	s.wait(time.Minute)
	s.unreachable()
	s.verify(readback.Error, challenge.Unreachable)
	s.remarking(readback.Remarks{Silent: []string{"10.0.0.0:9443", "10.0.0.1:9443"}})
	s.wait(59 * time.Second)
	s.pass()
	s.wait(time.Second)
	result := s.verify(readback.Insufficient, pipeline.ReasonUnaccounted)
	documenttest.WantEqual(t, "the longest silent", result.Silent[0], record.Silence{Address: "10.0.0.1:9443", Since: since})

	s.answer = func(r challenge.Request) []string { return s.honest(r)[1:] }
	s.verify(readback.Insufficient, readback.ReasonMissing)
}
