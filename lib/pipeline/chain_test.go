package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// overwrite changes an object behind the store's back; nil removes it.
func (s *site) overwrite(key string, data []byte) {
	name := filepath.Join(s.dir, "objects", key)
	s.must(os.Remove(name))
	if data != nil {
		s.must(os.WriteFile(name, data, 0o600))
	}
}

func (s *site) object(key string) []byte {
	return trusttest.Must(s.Objects.Get(s.t.Context(), key))(s.t)
}

func TestNoHeadHidesARevocation(t *testing.T) {
	s := newSite(t).deploy()
	key := trust.HeadKey(s.Deployment)
	old := s.object(key)
	s.admit(s.Revocation([]string{s.contractDigest()}, nil))
	forged := s.Resign(s.Outside, trusttest.Must(document.ParseEnvelope(old))(t))
	for _, head := range [][]byte{old, forged.Bytes(), []byte("junk"), nil} {
		s.overwrite(key, head)
		s.verify(readback.Fail, string(trust.ContractRevoked))
		documenttest.WantEqual(t, "the mended head", s.head().Seq, 4)
	}
	s.overwrite(trust.AdmissionKey(s.Deployment, 4), nil)
	s.verify(readback.Error, pipeline.ReasonTrustUnavailable)
	s.wantFault(trust.AdmissionKey(s.Deployment, 4), "is missing")
	s.wantFault(key, "names an admission that the store does not hold")
}

func (s *site) head() *trust.Head {
	head, e, err := trust.ParseHead(s.object(trust.HeadKey(s.Deployment)), s.Deployment)
	s.must(err)
	s.must(e.Verify(s.Signer))
	return head
}

func TestHeadIsRenewedWhenDue(t *testing.T) {
	s := newSite(t).deploy()
	start := s.Now
	for _, c := range []struct{ after, issued time.Duration }{{14 * time.Minute, 0}, {15 * time.Minute, 15 * time.Minute}} {
		s.Now = start.Add(c.after)
		_, err := s.Confirm(t.Context(), s.Deployment)
		s.must(err)
		documenttest.WantEqual(t, "issued_at", s.head().IssuedAt, document.TimeOf(start.Add(c.issued)))
	}
}

func TestHeadKeepsToAKeyThatGatesAccept(t *testing.T) {
	s := newSite(t).deploy()
	added := trusttest.Must(s.store.AddContractKey())(t)
	s.admit(s.Inventory(2))
	documenttest.WantEqual(t, "the old key's head", s.head().Seq, 4)
	s.Signer = added
	s.admit(s.Policy(2))
	documenttest.WantEqual(t, "the new key's head", s.head().Seq, 5)
}

func TestAlteredContractIsNeitherServedNorPassed(t *testing.T) {
	s := newSite(t).deploy()
	s.overwrite(trust.ContractKey(s.contractDigest(), s.Signer.ID), s.SignedProfile().Bytes())
	_, err := s.Pipeline.Contract(t.Context(), s.contractDigest(), "")
	documenttest.WantError(t, err, "has been altered")
	s.verify(readback.Error, string(trust.BadSignature))

	_, err = s.Submit(t.Context(), files(s.Manifest(1)), "tester")
	documenttest.WantError(t, err, "the stored trust chain is damaged")
	s.wantFault(trust.AdmissionKey(s.Deployment, 3), "payload: is")
	s.wantFault(trust.ContractPrefix(s.contractDigest()), "has been changed")
}

func TestStatusFollowsRunsAndChanges(t *testing.T) {
	s := newSite(t).deploy()
	want := func(standing string) {
		t.Helper()
		got := trusttest.Must(s.Status(t.Context()))(t)[0]
		documenttest.WantEqual(t, "the standing", got.ReleaseID+" "+got.Status+" "+got.Reason, standing)
	}
	want("1.0.0 UNVERIFIED never_verified")
	s.pass()
	want("1.0.0 PASS complete_exact_signed_handoff")
	s.admit(s.Inventory(2))
	want("1.0.0 UNVERIFIED changed_since_last_run")
	s.overwrite(trust.AdmissionKey(s.Deployment, 4), []byte("{}"))
	want(" ERROR trust_unavailable")
	s.wantFault("", "number 4: schema_version: is missing")
	s.wantFault(trust.AdmissionKey(s.Deployment, 4), "is not an admission")
}

// unfinished leaves a revocation's admission beyond the head, as a crash would.
func (s *site) unfinished() (key string) {
	head := s.object(trust.HeadKey(s.Deployment))
	s.admit(s.Revocation(nil, []string{"goal_manifest"}))
	s.overwrite(trust.HeadKey(s.Deployment), head)
	return trust.AdmissionKey(s.Deployment, 4)
}

func TestAnUnsignedAdmissionRevokesNoMoreThanItsDocument(t *testing.T) {
	s := newSite(t).deploy()
	key := s.unfinished()
	forged := documenttest.Replace(t, string(s.object(key)), `"contract_sha256s":[]`, `"contract_sha256s":["`+s.contractDigest()+`"]`)
	s.overwrite(key, []byte(forged))
	s.verify(readback.Error, string(trust.BrokenChain))
	documenttest.WantEqual(t, "the head", s.head().Seq, 3)
	s.wantFault(key, "its documents do not lead to it")
	s.wantFault("leaf 4", "names admission 4 by a digest")
}

func TestAnotherProcessesAdmissionIsMadeDurableFirst(t *testing.T) {
	s := newSite(t).deploy()
	s.lose("Objects.Create", s.unfinished())
	s.verify(readback.Error, pipeline.ReasonMaterialize)
	documenttest.WantEqual(t, "the head", s.head().Seq, 3)
	s.intercept(nil)
	s.pass()
}

// On a stack, whoever controls materialize can create admissions and sign heads.
func TestEvidenceLogsNoAdmissionThatDropsARevocation(t *testing.T) {
	s := newSite(t).deploy()
	s.admit(s.Revocation([]string{s.contractDigest()}, nil))
	forged := trusttest.Must(s.Newest(t.Context(), s.Deployment))(t)
	forged.Seq, forged.Prev, forged.Change, forged.Revocations = 5, forged.Digest(), trust.TypePolicy, nil
	s.must(s.Objects.Create(t.Context(), trust.AdmissionKey(s.Deployment, 5), trusttest.Must(document.Canonical(forged))(t)))
	_, err := s.Unlogged(t.Context(), s.Deployment, 5)
	documenttest.WantError(t, err, "alters more than the policy")
	s.wantFault(trust.AdmissionKey(s.Deployment, 5), "alters more than the policy")
}
