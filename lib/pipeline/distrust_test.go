package pipeline_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// outreach makes a run, and counts the credentials that it reads and the challenges that it sends.
func (s *site) outreach(status readback.Status, reason string) (reads, challenges int64) {
	s.t.Helper()
	var read, sent atomic.Int64
	roots := s.Pipeline.Roots
	s.intercept(func(call porttest.Call, do func() error) error {
		if strings.HasPrefix(call.Method, "Secrets.") {
			read.Add(1)
		}
		return do()
	})
	s.Pipeline.Roots = roots
	s.answer = func(r challenge.Request) []string {
		sent.Add(1)
		return s.honest(r)
	}
	s.verify(status, reason)
	return read.Load(), sent.Load()
}

func TestGoodTrustReadsOneCredentialAndSendsOneChallenge(t *testing.T) {
	reads, challenges := newSite(t).deploy().outreach(readback.Pass, readback.ReasonComplete)
	documenttest.WantEqual(t, "reads and challenges", []int64{reads, challenges}, []int64{1, 1})
}

// A contract that is revoked or expired is no such case. The policy that names the
// collector still holds, and the challenge shows which gates have yet to let go.
func TestBadTrustSendsNoChallengeAndReadsNoCredential(t *testing.T) {
	soon := func(s *site) document.Time { return document.TimeOf(s.Now.Add(time.Minute)) }
	policy := func(edit func(*trust.Policy)) func(*site) {
		return func(s *site) { s.deploy().admit(s.Policy(2, edit)) }
	}
	// damage replaces one of the newest admission's documents, or removes it for nil.
	damage := func(kind trust.Type, with func(s *site, stored *document.Envelope) []byte, fault string) func(*site) {
		return func(s *site) {
			for _, doc := range trusttest.Must(s.deploy().Newest(s.t.Context(), s.Deployment))(s.t).Documents() {
				if doc.Type == kind {
					s.overwrite(doc.Key(), with(s, trusttest.Must(document.ParseEnvelope(s.object(doc.Key())))(s.t)))
				}
			}
			s.wantFault("", fault)
		}
	}
	forged := func(_ *site, stored *document.Envelope) []byte {
		stored.Signature[len(stored.Signature)/2] ^= 1
		return stored.Bytes()
	}
	for name, c := range map[string]struct {
		setUp  func(*site)
		reason trust.Code
	}{
		"unknown deployment": {func(s *site) { s.must(s.SetCredentials(s.t.Context(), s.Deployment, s.credentials)) }, pipeline.ReasonUnknownDeployment},
		"no manifest":        {func(s *site) { s.prepare() }, trust.Missing},
		"expired policy": {func(s *site) {
			s.deploy().admit(s.Policy(2, func(p *trust.Policy) { p.ExpiresAt = soon(s) }))
		}, trust.OutsidePeriod},
		"expired inventory": {func(s *site) { s.deploy(func(v *trust.Inventory) { v.ExpiresAt = soon(s) }) }, trust.OutsidePeriod},
		"expired goal": {func(s *site) {
			s.prepare().submit(releaseFiles(s.Build(1, 1, func(g *contract.Goal) { g.ExpiresAt = soon(s) })), "ADMITTED")
		}, trust.OutsidePeriod},
		"retired":                    {policy(func(p *trust.Policy) { p.Retired = true }), trust.Retired},
		"withdrawn inventory signer": {policy(func(p *trust.Policy) { p.Roles.Inventory = nil }), trust.UnauthorizedSigner},
		"withdrawn manifest signer":  {policy(func(p *trust.Policy) { p.Roles.Manifest = nil }), trust.UnauthorizedSigner},
		"withdrawn profile signer":   {policy(func(p *trust.Policy) { p.Roles.Profile = nil }), trust.UnauthorizedSigner},
		"withdrawn contract signer":  {policy(func(p *trust.Policy) { p.Roles.Contract = nil }), trust.UnauthorizedSigner},
		"lowered ceiling": {policy(func(p *trust.Policy) {
			p.Ceiling = &contract.Capabilities{Tools: map[string]contract.Limits{"other": {}}}
		}), trust.ExceedsAuthority},
		"required document":   {policy(func(p *trust.Policy) { p.Requires = []string{string(trust.TypeGoal)} }), trust.Missing},
		"another pinned root": {func(s *site) { s.deploy().Pipeline.Roots = []document.Key{s.Outside.Key()} }, trust.BadSignature},
		"forged policy":       {damage(trust.TypePolicy, forged, "signature"), trust.BadSignature},
		"forged inventory":    {damage(trust.TypeInventory, forged, "signature"), trust.BadSignature},
		"forged manifest":     {damage(trust.TypeManifest, forged, "signature"), trust.BadSignature},
		"forged profile":      {damage(trust.TypeProfile, forged, "signature"), trust.BadSignature},
		"forged contract":     {damage(trust.TypeContract, forged, "signature"), trust.BadSignature},
		"lost inventory":      {damage(trust.TypeInventory, func(*site, *document.Envelope) []byte { return nil }, "is missing"), pipeline.ReasonTrustUnavailable},
		"policy that was never admitted": {func(s *site) {
			key := trusttest.Must(s.deploy().Newest(s.t.Context(), s.Deployment))(s.t).Policy.Key()
			s.overwrite(key, s.Policy(1, func(p *trust.Policy) { p.Readback.URL = "https://127.0.0.1:2" }).Bytes())
			s.wantFault("admissions/", "is not what the admission names")
			s.wantFault("admissions/", "its documents do not lead to it")
			s.wantFault(key, "has been changed")
		}, trust.BrokenChain},
		"broken chain": {func(s *site) {
			key := trust.AdmissionKey(s.Deployment, 4)
			s.must(s.deploy().Objects.Create(s.t.Context(), key, []byte("{}")))
			s.wantFault(key, "is not an admission")
		}, trust.BrokenChain},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c.setUp(s)
			s.Now = s.Now.Add(time.Minute)
			reads, challenges := s.outreach(readback.Error, string(c.reason))
			documenttest.WantEqual(t, "reads and challenges", []int64{reads, challenges}, []int64{0, 0})
		})
	}
}
