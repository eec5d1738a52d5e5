package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func TestRefusedReleaseIsEvidenceAndPublishesNothing(t *testing.T) {
	s := newSite(t).prepare()
	before := s.objects("documents/")
	approved := s.Manifest(1)
	s.Profile.Capabilities.Tools["delete_account"] = nil
	inflated := s.SignedProfile()
	for _, c := range []struct {
		profile, manifest *document.Envelope
		blamed            int
		kind              trust.Type
		code              trust.Code
		detail            string
	}{
		{inflated, approved, 1, trust.TypeManifest, trust.Misbound, "profile_sha256: is"},
		{inflated, s.Manifest(1, func(m *trust.Manifest) { m.CertID = "cert-2" }), 0, trust.TypeProfile, trust.Misbound, `cert_id: is "cert-1"`},
		{inflated, s.Manifest(1, overlap("0.9.0", s.Now)), 1, trust.TypeManifest, trust.ReleaseNotActive, "overlap[0].release_id"},
	} {
		call := []*document.Envelope{c.profile, c.manifest}
		o := s.submit(files(call...), record.Refused)[0]
		documenttest.WantText(t, o.File+" "+o.Reason+" "+o.Detail, fmt.Sprintf("file-%d %s %s", c.blamed, c.code, c.detail))

		r := s.lastRefusal()
		documenttest.WantEqual(t, "the refusal", r.Refusal, &record.Refusal{Type: c.kind, SHA256: call[c.blamed].Digest(), Count: 1})
		documenttest.WantEqual(t, "the record", []string{r.AgentID, r.Reason, r.Detail, r.Trigger}, []string{s.AgentID, o.Reason, o.Detail, "tester"})
	}
	documenttest.WantEqual(t, "contracts", s.objects("contracts/"), nil)
	documenttest.WantEqual(t, "documents", s.objects("documents/"), before)
	s.audit()
}

func (s *site) lastRefusal() *record.Record {
	return s.record(s.leaves(ledger.Filter{Kind: record.KindRefusal, Descending: true})[0].RecordSHA256)
}

func TestUnauthenticatedContentIsNeverStored(t *testing.T) {
	const graffiti = "graffiti"
	s := newSite(t).prepare()
	stranger, impostor := s.NewKey(document.Ed25519, graffiti), s.NewKey(document.Ed25519, "inventory")
	inventory := s.Inventory(2, func(v *trust.Inventory) { v.Issuer = graffiti })
	elsewhere := func(v *trust.Inventory) { v.AgentID = graffiti }
	for _, c := range []struct {
		call  []pipeline.File
		code  trust.Code
		agent string
	}{
		{files(s.Resign(stranger, inventory)), trust.UnauthorizedSigner, s.AgentID},
		{files(s.Resign(impostor, inventory)), trust.BadSignature, s.AgentID},
		{files(s.Inventory(1, elsewhere)), trust.Missing, ""},
		{files(s.Resign(stranger, s.Policy(1, func(p *trust.Policy) { p.AgentID = graffiti }))), trust.BadSignature, ""},
		{files(s.Manifest(1), s.Resign(stranger, s.SignedProfile())), trust.UnauthorizedSigner, s.AgentID},
		{files(s.Sign(stranger, map[string]string{"schema_version": graffiti})), trust.Malformed, ""},
		{[]pipeline.File{{Name: graffiti, Data: []byte("tool_scope: " + graffiti)}}, trust.Malformed, ""},
	} {
		s.submit(c.call, record.Refused)
		r := s.lastRefusal()
		documenttest.WantEqual(t, "the record", []string{r.Reason, r.AgentID, r.Detail}, []string{string(c.code), c.agent, ""})
		s.must(document.CheckDigest("sha256", r.Refusal.SHA256))
	}
	s.wantNowhere(graffiti)
	documenttest.WantEqual(t, "documents", len(s.objects("documents/")), 2)
}

func TestFloodOfForgeriesBecomesOneCount(t *testing.T) {
	s := newSite(t).prepare()
	refusals := func() int { return len(s.leaves(ledger.Filter{Kind: record.KindRefusal})) }
	for range 17 {
		s.submit([]pipeline.File{{Name: "junk", Data: []byte("junk")}}, record.Refused)
	}
	s.must(s.Sweep(t.Context()))
	documenttest.WantEqual(t, "refusals while the interval lasts", refusals(), 10)

	// The flood must not use up the room for authentic documents.
	s.submit(files(s.Inventory(1, func(v *trust.Inventory) { v.Issuer = "another" })), record.Refused)
	documenttest.WantEqual(t, "the last refusal", s.lastRefusal().Reason, string(trust.StaleVersion))

	s.Now = s.Now.Add(62 * time.Minute)
	for range 2 {
		s.must(s.Sweep(t.Context()))
		documenttest.WantEqual(t, "refusals after a sweep", refusals(), 12)
	}
	count := s.lastRefusal()
	documenttest.WantEqual(t, "the count", fmt.Sprintf("%s %d", count.Reason, count.Refusal.Count), "refusal_flood 7")
	s.audit()
}

func TestRefusalThatCannotBeRecordedIsAnError(t *testing.T) {
	s := newSite(t)
	s.lose("Objects.Create", "records/")
	outcomes, err := s.Submit(t.Context(), files(s.Inventory(1)), "tester")
	documenttest.WantError(t, err, "recording the refusal")
	documenttest.WantEqual(t, "the outcome", outcomes[0].Status, record.Refused)
}
