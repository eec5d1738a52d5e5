package pipeline_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// afterAnEpoch has had versions 5 and then 6 of the inventory and the manifest.
func afterAnEpoch(t *testing.T) *site {
	s := newSite(t).deploy()
	for _, version := range []int64{5, 6} {
		s.Now = s.Now.Add(time.Hour)
		s.admit(s.Inventory(version))
		s.admit(s.Manifest(version), s.SignedProfile())
	}
	s.admit(s.Policy(2, func(p *trust.Policy) { p.Epoch = 1 }))
	return s
}

func TestAnEpochRevivesNoDocument(t *testing.T) {
	s := afterAnEpoch(t)
	refused := func() {
		for _, old := range [][]pipeline.File{files(s.Inventory(5)), files(s.Manifest(5), s.SignedProfile())} {
			documenttest.WantEqual(t, "the reason", s.submit(old, record.Refused)[0].Reason, string(trust.StaleVersion))
		}
	}
	refused()
	s.admit(s.Inventory(6))

	// Versions start again, so the old one is now above the floor.
	s.admit(s.Manifest(2), s.SignedProfile())
	refused()
	s.pass()
}

func TestAnEpochLetsANewKeySignAnOldDocument(t *testing.T) {
	s := afterAnEpoch(t)
	s.Keys[trust.TypeInventory] = s.NewKey(document.Ed25519, "inventory-2")
	s.admit(s.Policy(3, func(p *trust.Policy) { p.Epoch = 1 }))
	s.admit(s.Inventory(5))
	s.pass()
}

func TestAnEpochLetsASubmitThatDiedBeRepeated(t *testing.T) {
	s := afterAnEpoch(t)
	s.lose("Objects.Create", "admissions/")
	_, err := s.Submit(t.Context(), files(s.Inventory(2)), "tester")
	documenttest.WantError(t, err, errInjected.Error())
	s.intercept(nil)
	s.admit(s.Inventory(2))
}

func TestAnUnsignedAdmissionRevivesNoDocument(t *testing.T) {
	s := afterAnEpoch(t)
	a := s.plant(asItIs, func(a *trust.Admitter) (*trust.Change, error) { return a.Inventory(s.Inventory(5)) })
	const cause = "no epoch brings it back"
	documenttest.WantText(t, s.verify(readback.Error, string(trust.BrokenChain)).Detail, cause)
	_, err := s.Unlogged(t.Context(), s.Deployment, a.Seq)
	documenttest.WantError(t, err, cause)
	s.wantFault(trust.AdmissionKey(s.Deployment, a.Seq), cause)
}
