package pipeline_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var allGates = []string{"gate-0", "gate-1", "gate-2"}

func TestEveryVerdictIsRecorded(t *testing.T) {
	s := newSite(t).deploy()
	s.pass()

	s.answer = func(r challenge.Request) []string {
		return s.Tokens(r.Nonce, func(c *readback.Claims) { c.PolicyVersion = "rules-0" })
	}
	failed := s.verify(readback.Fail, readback.ReasonMismatched)
	documenttest.WantEqual(t, "the problems", failed.Problems, readback.Problems{
		Mismatches:  []readback.Mismatch{{Instance: "gate-0", Fields: []string{"policy_version"}}},
		Differences: []readback.Difference{{Instance: "gate-0", Field: "policy_version", Expected: "rules-1", Observed: "rules-0"}},
	})
	documenttest.WantEqual(t, "the JTIs", s.record(failed.RecordSHA256).Run.JTIs, record.NotConsumed)

	s.answer = func(challenge.Request) []string { return nil }
	documenttest.WantEqual(t, "missing", s.verify(readback.Insufficient, readback.ReasonMissing).Missing, allGates)

	s.Collect = func(context.Context, challenge.Request) (*challenge.Reply, error) {
		return &challenge.Reply{Body: []byte("<html>")}, nil
	}
	result := s.verify(readback.Error, challenge.Malformed)
	documenttest.WantText(t, string(trusttest.Must(document.Canonical(result))(t)),
		`"checked_instances":[]`, `"missing_instances":[]`, `"invalid_tokens":[]`, `"mismatches":[]`, `"verified_readback_key_ids":{}`)
	s.audit()
}

func TestRecordKeepsDigestsAndNoSecrets(t *testing.T) {
	s := newSite(t).deploy()
	var nonce string
	var tokens []string
	s.answer = func(r challenge.Request) []string {
		nonce, tokens = r.Nonce, s.honest(r)
		return tokens
	}
	r := s.record(s.pass().RecordSHA256)

	newest := trusttest.Must(s.Newest(t.Context(), s.Deployment))(t)
	want := &record.Run{
		Challenges: []record.Challenge{{ReleaseID: "1.0.0", Binding: new(s.Binding()), Nonce: nonce, Disposition: record.Reserved}},
		Expected:   allGates, JTIs: record.Consumed, JWKSSHA256: newest.Inventory.JWKSSHA256, StartedAt: document.TimeOf(s.Now),
	}
	want.Expires = map[string]document.Time{
		"policy": s.Profile.ExpiresAt, "inventory": s.Profile.ExpiresAt, "contract": s.Profile.ExpiresAt,
		"client_certificate": document.TimeOf(trusttest.Must(s.credentials.Identity())(t).Leaf.NotAfter),
	}
	secrets := []string{challengetest.Bearer, "PRIVATE KEY"}
	for i, token := range tokens {
		want.Readbacks = append(want.Readbacks,
			readback.Proof{Instance: allGates[i], KeyID: fmt.Sprint("key-", i), TokenSHA256: document.Digest([]byte(token))})
		secrets = append(secrets, strings.Split(token, ".")[1:]...)
	}
	documenttest.WantEqual(t, "the run", &record.Run{
		Challenges: r.Run.Challenges, Expected: r.Run.Expected, Readbacks: r.Run.Readbacks,
		JTIs: r.Run.JTIs, JWKSSHA256: r.Run.JWKSSHA256, StartedAt: r.Run.StartedAt, Expires: r.Run.Expires,
	}, want)
	documenttest.WantEqual(t, "the admission", r.Admission, &record.AdmissionRef{Seq: 3, SHA256: newest.Digest()})
	documenttest.WantEqual(t, "the documents", r.Documents, newest.Documents())
	s.wantNowhere(secrets...)
}

func TestTrustDecidesTheVerdict(t *testing.T) {
	soon := func(s *site) document.Time { return document.TimeOf(s.Now.Add(time.Minute)) }
	for _, c := range []struct {
		name   string
		setUp  func(*site)
		status readback.Status
		reason trust.Code
		detail string
	}{
		{"unknown deployment", func(*site) {}, readback.Error, pipeline.ReasonUnknownDeployment, "support-agent"},
		{"no manifest", func(s *site) { s.prepare() }, readback.Error, trust.Missing, "manifest: none"},
		{"no credentials", func(s *site) {
			s.submit(files(s.Policy(1), s.Inventory(1), s.Manifest(1), s.SignedProfile()), record.Admitted, record.Admitted, record.Admitted)
		}, readback.Error, pipeline.ReasonCredentials, "rollcall credentials set"},
		{"idle", func(s *site) {
			s.deploy(func(v *trust.Inventory) { v.Idle, v.Instances = true, nil })
			clear(s.Gates)
		}, readback.Insufficient, pipeline.ReasonIdle, "scaled to zero"},
		{"expired inventory", func(s *site) {
			s.deploy(func(v *trust.Inventory) { v.ExpiresAt = soon(s) })
		}, readback.Error, trust.OutsidePeriod, "inventory: expires_at"},
		{"expired contract", func(s *site) {
			s.Profile.ExpiresAt = soon(s)
			s.deploy()
		}, readback.Fail, trust.ContractExpired, "contract: expires_at"},
		{"withdrawn signer", func(s *site) {
			s.deploy().admit(s.Policy(2, func(p *trust.Policy) { p.Roles.Inventory = nil }))
		}, readback.Error, trust.UnauthorizedSigner, "inventory: key_id"},
		{"revoked contract", func(s *site) {
			s.deploy().admit(s.Revocation([]string{s.contractDigest()}, nil))
		}, readback.Fail, trust.ContractRevoked, "was revoked"},
		{"revoked gate key", func(s *site) {
			s.deploy().admit(s.Revocation(nil, []string{"key-1"}))
		}, readback.Fail, trust.KeyRevoked, `instances["gate-1"]`},
		{"signer both revoked and withdrawn", func(s *site) {
			s.deploy().admit(s.Policy(2, func(p *trust.Policy) { p.Roles.Profile = nil }))
			s.admit(s.Revocation(nil, []string{"profile"}))
		}, readback.Fail, trust.KeyRevoked, `its signer "profile"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t)
			c.setUp(s)
			s.Now = s.Now.Add(time.Minute)
			documenttest.WantText(t, s.verify(c.status, string(c.reason)).Detail, c.detail)
		})
	}
}

func TestChangeDuringARun(t *testing.T) {
	for _, c := range []struct {
		name   string
		event  func(*site)
		status readback.Status
		reason trust.Code
	}{
		{"new inventory", func(s *site) { s.admit(s.Inventory(2)) }, readback.Error, pipeline.ReasonSuperseded},
		{"another contract revoked", func(s *site) {
			s.admit(s.Revocation([]string{document.Digest(nil)}, nil))
		}, readback.Error, pipeline.ReasonSuperseded},
		{"the contract revoked", func(s *site) {
			s.admit(s.Revocation([]string{s.contractDigest()}, nil))
		}, readback.Fail, trust.ContractRevoked},
		{"a gate's key revoked", func(s *site) { s.admit(s.Revocation(nil, []string{"key-2"})) }, readback.Fail, trust.KeyRevoked},
		{"the inventory expires", func(s *site) { s.Now = s.Now.Add(time.Minute) }, readback.Error, trust.OutsidePeriod},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t)
			s.deploy(func(v *trust.Inventory) { v.ExpiresAt = document.TimeOf(s.Now.Add(time.Minute)) })
			s.during(func() { c.event(s) })
			result := s.verify(c.status, string(c.reason))
			documenttest.WantEqual(t, "the admission checked", s.record(result.RecordSHA256).Admission.Seq, 3)
		})
	}
}

func TestConcurrentRunsEachHaveANonceAndALeaf(t *testing.T) {
	s := newSite(t).deploy()
	results := make([]*pipeline.Result, 6)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = s.Reconcile(t.Context(), s.request()) })
	}
	group.Wait()
	nonces := map[string]bool{}
	for _, result := range results {
		nonce := s.record(s.want(result, readback.Pass, readback.ReasonComplete).RecordSHA256).Run.Challenges[0].Nonce
		documenttest.WantEqual(t, "bytes of nonce", len(trusttest.Must(document.Base64URL.Decode([]byte(nonce)))(t)), 32)
		nonces[nonce] = true
	}
	documenttest.WantEqual(t, "distinct nonces", len(nonces), len(results))
	documenttest.WantEqual(t, "leaves", len(s.leaves(ledger.Filter{Status: string(readback.Pass)})), len(results))
	s.audit()
}

func TestCancelledRunIsStillRecorded(t *testing.T) {
	s := newSite(t).deploy()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.during(cancel)
	s.wantLogged(s.want(s.Verify(ctx, s.request()), readback.Error, pipeline.ReasonInterrupted))
}

func TestNoPassAfterMaterializeFailed(t *testing.T) {
	s := newSite(t).deploy()
	s.Now = s.Now.Add(20 * time.Minute) // the head is due
	s.lose("Objects.Update", "heads/")
	documenttest.WantText(t, s.verify(readback.Error, pipeline.ReasonMaterialize).Detail, "writing the head")
}

func TestNoPassWithoutEvidence(t *testing.T) {
	s := newSite(t).deploy()
	for _, write := range [][2]string{{"Objects.Create", "records/"}, {"Objects.Create", "commits/"}, {"Objects.Update", "ledger/checkpoint"}} {
		s.lose(write[0], write[1])
		result := s.want(s.Verify(t.Context(), s.request()), readback.Error, pipeline.ReasonLedger)
		documenttest.WantEqual(t, "record_sha256", result.RecordSHA256, "")
	}
}
