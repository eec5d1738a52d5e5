package pipeline_test

import (
	"net/http"
	"testing"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// These are the exercises of the control's "Deploy and verify the handoff". Each
// collects over mutual TLS.

func (s *site) collector(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+challengetest.Bearer {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	body, _ := s.reply(challenge.Request{Nonce: r.URL.Query().Get("nonce")})
	_, _ = w.Write(body.Body)
}

// deployOverTLS deploys with the outside key as the contract's signer, since
// some exercises need its private half.
func (s *site) deployOverTLS(collector http.HandlerFunc, edits ...func(*trust.Inventory)) {
	s.credentials, s.Signer = challengetest.Serve(s.t, &s.Readback, collector), s.Outside.Key()
	s.prepare(edits...).admit(s.Resign(s.Outside, &document.Envelope{Payload: s.World.Contract()}), s.Manifest(1))
	s.Collect = challenge.Send
}

func (s *site) wantInvalid(result *pipeline.Result, want ...string) {
	s.t.Helper()
	var got []string
	for _, token := range result.Invalid {
		got = append(got, token.Instance+" "+token.Reason)
	}
	documenttest.WantEqual(s.t, "invalid tokens", got, want)
}

func TestHandoffValidSeparateSigners(t *testing.T) {
	s := newSite(t)
	s.credentials = challengetest.Serve(t, &s.Readback, s.collector)
	s.deploy().Collect = challenge.Send
	result := s.pass()
	documenttest.WantEqual(t, "checked", result.Checked, allGates)
	documenttest.WantEqual(t, "signers", result.KeyIDs, map[string]string{"gate-0": "key-0", "gate-1": "key-1", "gate-2": "key-2"})
	documenttest.WantEqual(t, "problems", result.Problems, readback.Problems{})
	s.audit()
}

func TestHandoffUnauthorizedCrossInstanceSigning(t *testing.T) {
	s := newSite(t)
	s.deployOverTLS(s.collector)
	s.Gates["gate-2"] = s.Gates["gate-1"]
	result := s.verify(readback.Fail, readback.ReasonMismatched)
	s.wantInvalid(result, "gate-2 unauthorized_signer")
	documenttest.WantEqual(t, "missing", result.Missing, []string{"gate-2"})
}

func TestHandoffUnapprovedContractKeyUsedAsGateKey(t *testing.T) {
	s := newSite(t)
	s.deployOverTLS(s.collector, func(v *trust.Inventory) { v.JWKS.Keys = append(v.JWKS.Keys, s.Outside.Key().JWK()) })
	s.Gates["gate-1"] = s.Outside
	s.wantInvalid(s.verify(readback.Fail, readback.ReasonMismatched), "gate-1 unauthorized_signer")
}

func TestHandoffExpresslyAuthorizedDualRoleKey(t *testing.T) {
	s := newSite(t)
	s.Gates["gate-1"] = s.Outside
	s.deployOverTLS(s.collector)
	documenttest.WantEqual(t, "gate-1's signer", s.pass().KeyIDs["gate-1"], s.Binding().ContractSignerID)
}

func TestHandoffTokenReplayAfterRestart(t *testing.T) {
	s := newSite(t)
	s.deployOverTLS(s.collector)
	var captured []string
	sameJTI := func(r challenge.Request) []string {
		captured = s.Tokens(r.Nonce, func(c *readback.Claims) { c.JTI = "used-once" })
		return captured
	}
	s.answer = sameJTI
	s.pass()
	s.restart()
	s.Collect = challenge.Send

	s.answer = func(challenge.Request) []string { return captured }
	s.wantInvalid(s.verify(readback.Fail, readback.ReasonMismatched), "gate-0 wrong_nonce", "gate-1 wrong_nonce", "gate-2 wrong_nonce")

	s.answer = sameJTI
	result := s.verify(readback.Fail, readback.ReasonReplay)
	s.wantInvalid(result, "gate-0 replayed_jti")
	documenttest.WantEqual(t, "the JTIs", s.record(result.RecordSHA256).Run.JTIs, record.Replayed)
}

func TestHandoffMissingReplicas(t *testing.T) {
	s := newSite(t)
	s.deployOverTLS(s.collector)
	delete(s.Gates, "gate-0")
	delete(s.Gates, "gate-2")
	result := s.verify(readback.Insufficient, readback.ReasonMissing)
	documenttest.WantEqual(t, "checked", result.Checked, []string{"gate-1"})
	documenttest.WantEqual(t, "missing", result.Missing, []string{"gate-0", "gate-2"})
}

func TestHandoffBoundedCollectionFailure(t *testing.T) {
	t.Run("in time", func(t *testing.T) {
		s := newSite(t)
		s.Readback.ReadTimeout = 0.05
		s.deployOverTLS(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		documenttest.WantText(t, s.verify(readback.Error, challenge.Timeout).Detail, "read_timeout_seconds")
	})
	t.Run("in size", func(t *testing.T) {
		s := newSite(t)
		s.Readback.MaxBytes = 1000
		s.deployOverTLS(s.collector)
		documenttest.WantText(t, s.verify(readback.Error, challenge.TooLarge).Detail, "response_max_bytes")
	})
}
