package operate_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func (s *site) newest() *trust.Admission {
	return trusttest.Must(s.Newest(s.T.Context(), s.Deployment))(s.T)
}

// Each history is of plain manifests, which is all that any version's rollback leaves.
func TestWhereARollbackGoes(t *testing.T) {
	for history, want := range map[string]string{
		"good bad":               "good",
		"good bad bad":           "good",
		"good bad good":          "good",
		"good bad good good":     "good",
		"good bad good fix":      "good",
		"good bad good bad":      "good",
		"good bad good bad fix":  "good",
		"a b c a":                "a",
		"a b c a b":              "a",
		"a b a c b":              "b",
		"a b c b d e d f":        "d",
		"good bad 1.0.0 bad fix": "1.0.0",
	} {
		t.Run(history, func(t *testing.T) {
			s := newSite(t)
			for i, id := range strings.Fields(history) {
				s.release(int64(i+2), id)
			}
			// The chain is read in batches, so this makes it longer than one.
			for i := range int64(35) {
				s.submit(s.Inventory(i + 2))
			}
			s.must(s.rollback("")[0].Err)
			first := s.newest()
			documenttest.WantEqual(t, "the release", first.Releases[0].ReleaseID, want)
			s.want(s.rollback(""), "UNCHANGED: rolled back already")
			s.want(s.rollback(want), "UNCHANGED: release "+want+" is current already")
			documenttest.WantEqual(t, "the newest admission", s.newest().Seq, first.Seq)
		})
	}
}

func TestARollbackByHandWithANewContractIsNotUndone(t *testing.T) {
	s := newSite(t)
	s.release(2, "bad")
	s.Profile.ExpiresAt = document.TimeOf(s.Now.Add(24 * time.Hour))
	s.release(3, "1.0.0")
	s.want(s.rollback(""), `NOT_COVERED: release "bad" must be named to return`)
}

func TestARotationNeitherUndoesARollbackNorProlongsItsOverlap(t *testing.T) {
	s := newSite(t)
	s.release(2, "bad")
	s.start("bad")
	until := s.rollback("")[0].Ends[0].Until
	s.Now = s.Now.Add(30 * time.Minute)
	rotate := func() string {
		s.deployKey(s.ContractKeys)
		_, changes, err := s.as(s.Root, s.Keys[trust.TypeManifest]).RotateContract(t.Context(), true)
		s.must(errors.Join(err, changes[0].Err))
		return changes[0].Detail
	}
	documenttest.WantText(t, rotate(), "has release 1.0.0, and bad until "+string(until))
	s.want(s.rollback(""), "UNCHANGED: rolled back already, from release bad to 1.0.0; the overlap of bad still ends at "+string(until))
	s.wantGate(gate.Active)

	s.Now = until.Instant()
	documenttest.WantEqual(t, "a rotation after the overlap", rotate(), "trust policy version 3 lists it; manifest version 5 has release 1.0.0")
	s.wantGate(gate.Inactive)
	s.audit()
}

func TestARollbackDoesNotReviveAReleaseThatThePolicyStopped(t *testing.T) {
	s := newSite(t)
	ceiling := s.Profile.Capabilities
	s.Profile.Capabilities.Network.Domains = []string{"paste.example"}
	s.release(2, "wide")
	s.submit(s.Policy(2, func(p *trust.Policy) { p.Ceiling = &ceiling }))
	documenttest.WantEqual(t, "the rollback", s.rollback("")[0].Detail, "manifest version 3 has release 1.0.0")
}

func TestARepeatPublishesWhatACrashKeptFromTheGates(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*site) []operate.Change
		state  gate.State
	}{
		"rollback": {func(s *site) []operate.Change {
			return s.as(s.Keys[trust.TypeManifest]).Rollback(s.T.Context(), s.Deployment, "", 0)
		}, gate.Inactive},
		"revoke": {func(s *site) []operate.Change { return s.revoke(operate.Revocation{Current: true}) }, gate.Revoked},
		"retire": {func(s *site) []operate.Change { return s.as(s.Root).Retire(s.T.Context(), s.Deployment) }, gate.Retired},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.release(2, "bad")
			s.start("bad")
			s.front = s.process(s.through(func(call porttest.Call) error {
				if call.Method == "Objects.Update" && call.Key == trust.HeadKey(s.Deployment) {
					return errors.New("crashed")
				}
				return nil
			}))
			documenttest.WantError(t, c.change(s)[0].Err, "crashed")
			documenttest.WantError(t, c.change(s)[0].Err, "has not been published to the gates")
			s.wantGate(gate.Active)
			s.front = s.Pipeline
			s.want(c.change(s), "UNCHANGED")
			s.wantGate(c.state)
		})
	}
}

func TestAManifestSignedEarlierDoesNotUndoAShortenedOverlap(t *testing.T) {
	s := newSite(t)
	s.rollOut()
	s.submit(s.Inventory(3))
	until := func(d time.Duration) func(*trust.Manifest) {
		return func(m *trust.Manifest) {
			m.IssuedAt = document.TimeOf(s.Now.Add(-time.Minute))
			m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: document.TimeOf(s.Now.Add(d))}}
		}
	}
	early := s.Manifest(9, until(time.Hour))
	s.Now = s.Now.Add(5 * time.Second)
	s.submit(s.Manifest(3, until(time.Minute)), s.SignedProfile())
	s.Now = s.Now.Add(2 * time.Minute)
	s.submit(s.Inventory(4))
	documenttest.WantText(t, s.try(early, s.SignedProfile()).Detail, `would prolong release "1.0.0"`)
	s.wantGate(gate.Inactive)

	s.submit(s.Manifest(9, until(time.Hour)), s.SignedProfile())
	s.wantGate(gate.Active)
	s.audit()
}

func TestARollbackSaysWhichWiderRightsRunOn(t *testing.T) {
	s := newSite(t)
	s.Profile.Capabilities.Tools["wipe_disk"] = nil
	s.release(2, "2.0.0")
	documenttest.WantText(t, s.rollback("")[0].Detail, "2.0.0 keeps wider rights until then", "wipe_disk")
}
