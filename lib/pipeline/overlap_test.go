package pipeline_test

import (
	"context"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func overlap(releaseID string, until time.Time) func(*trust.Manifest) {
	return func(m *trust.Manifest) {
		m.Overlap = []trust.Overlap{{ReleaseID: releaseID, Until: document.TimeOf(until)}}
	}
}

// rollOut leaves gate-0 on 1.0.0 for an hour, and moves the others to 2.0.0. It
// returns what each gate holds; a gate answers the challenge for that release.
func (s *site) rollOut() map[string]readback.Binding {
	old := s.deploy().Binding()
	s.Profile.ReleaseID = "2.0.0"
	s.admit(s.SignedProfile(), s.Manifest(2, overlap(old.ReleaseID, s.Now.Add(time.Hour))))
	s.admit(s.Inventory(2, func(v *trust.Inventory) {
		v.Instances["gate-0"] = trust.Instance{KeyIDs: []string{"key-0"}, ReleaseID: &old.ReleaseID}
	}))
	held := map[string]readback.Binding{"gate-0": old, "gate-1": s.Binding(), "gate-2": s.Binding()}
	s.answer = func(r challenge.Request) (tokens []string) {
		for gate, binding := range held {
			if binding.ReleaseID == r.ReleaseID {
				tokens = append(tokens, trusttest.Must(readback.Sign(s.Gates[gate], s.Claims(gate, r.Nonce, binding)))(s.t))
			}
		}
		return tokens
	}
	return held
}

func TestOverlapHoldsEachGateToItsOwnRelease(t *testing.T) {
	s := newSite(t)
	held := s.rollOut()
	result := s.pass()
	documenttest.WantEqual(t, "checked", result.Checked, allGates)
	documenttest.WantEqual(t, "challenges", len(s.record(result.RecordSHA256).Run.Challenges), 2)

	held["gate-2"] = held["gate-0"]
	documenttest.WantEqual(t, "mismatches", s.verify(readback.Fail, readback.ReasonMismatched).Mismatches,
		[]readback.Mismatch{{Instance: "gate-2", Fields: []string{"contract_sha256", "release_id"}}})
	s.audit()
}

func TestOverlapEnds(t *testing.T) {
	s := newSite(t)
	s.rollOut()
	s.Now = s.Now.Add(time.Hour)
	documenttest.WantText(t, s.verify(readback.Fail, string(trust.ReleaseNotActive)).Detail, `"1.0.0"`, `"gate-0"`)
}

func TestOverlapNeedsEveryReply(t *testing.T) {
	s := newSite(t)
	s.rollOut()
	s.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
		if r.ReleaseID == "1.0.0" {
			return nil, errInjected
		}
		return s.reply(r)
	}
	s.verify(readback.Error, challenge.Unreachable)
}

func TestOverlapFailsOnARevokedSignerThatLostItsRole(t *testing.T) {
	s := newSite(t)
	s.rollOut()
	s.Keys[trust.TypeProfile] = s.NewKey(document.Ed25519, "profile-2")
	s.admit(s.Policy(2))
	s.admit(s.Revocation(nil, []string{"profile"}))
	s.admit(s.SignedProfile(), s.Manifest(3, overlap("1.0.0", s.Now.Add(time.Hour))))
	documenttest.WantText(t, s.verify(readback.Fail, string(trust.KeyRevoked)).Detail, `its signer "profile"`)
}
