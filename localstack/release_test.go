//go:build stack

package localstack

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/s3source"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func (s *stack) releaseToQuery(t *testing.T) {
	d := s.newSite(t, 3)
	for i := range 300 {
		d.Profile.Capabilities.Tools[fmt.Sprintf("tool_number_%03d", i)] = contract.Limits{"max_rows": 10}
	}
	s.rollcall(t, operator, 0, "credentials", "set", d.AgentID, "--env", d.Environment, "--token-file", write(t, []byte(d.credentials.Token)),
		"--cert", write(t, []byte(d.credentials.CertificatePEM)), "--key", write(t, []byte(d.credentials.KeyPEM)))
	since, args := s.proxy.watch(), []string{"submit"}
	for _, e := range d.documents() {
		args = append(args, write(t, e.Bytes()))
	}
	s.rollcall(t, releaser, 0, args...)
	r := d.wantRun("release", readback.Pass, readback.ReasonComplete)
	digest, calls := document.Digest(must(document.Canonical(r))(t)), since()

	announced := matching(calls, "events:PutEvents", "rollcall.evidence", digest)
	checkpoints := matching(calls, "s3:PutObject", "ledger/checkpoint")
	if len(announced) != 1 || slices.Index(calls, announced[0]) < slices.Index(calls, checkpoints[len(checkpoints)-1]) {
		t.Errorf("the pass was announced %d times, or before the checkpoint that covers it", len(announced))
	}
	equal(t, "verify's log lines with the run's id", len(s.functions[port.Verify].lines(`"run_id":"`+r.AttemptID)), 1)

	contractDigest := document.Digest(d.Contract())
	s.checkWithOpenSSL(t, s.rollcall(t, auditor, 0, "contract", "get", contractDigest), d.Contract())
	s.checkLocked(t, trust.ContractKey(contractDigest, d.Signer.ID), retentionDays*5/4)
	s.checkLocked(t, "records/"+digest+".json", retentionDays)

	listed := s.rollcall(t, auditor, 0, "evidence", "list", "--json", "--agent", d.AgentID, "--status", "PASS")
	equal(t, "the listed record", decode[ledger.Entry](t, listed).RecordSHA256, digest)
	if body := s.query(t, "/v1/evidence", "status=PASS&agent="+d.AgentID); !strings.Contains(body, digest) {
		t.Errorf("the API's answer lacks the record: %s", body)
	}
	s.rollcall(t, auditor, 0, "status")

	source := s.asGate(t)
	must(source(trust.HeadKey(d.Deployment)))(t)
	must(trust.Open(must(trust.LoadAdmission(source, d.Deployment, 3))(t), source, d.Roots()))(t)
	s.proxy.refusedIn(func() {
		_, err := source(trust.AdmissionKey(d.Deployment, 4))
		documenttest.WantError(t, err, "is absent, or")
	})

	d.submit(record.Refused, d.Resign(d.Outside, d.Inventory(2)))
	s.drain(t)
}

// asGate reads with GatePolicy.
func (s *stack) asGate(t *testing.T) trust.Source {
	bucket := must(s3source.New(s.proxy.config(gate), "s3://"+s.EvidenceBucket))(t)
	return func(key string) ([]byte, error) { return bucket.Get(t.Context(), key) }
}

// checkWithOpenSSL uses none of rollcall's code, and takes the key from KMS.
func (s *stack) checkWithOpenSSL(t *testing.T, published, want []byte) {
	envelope := decode[struct {
		Payload   []byte `json:"payload_b64"`
		Signature []byte `json:"signature_b64"`
	}](t, published)
	if !bytes.Equal(envelope.Payload, want) || len(want) <= 4096 {
		t.Fatalf("got a contract of %d bytes; want the %d approved ones, more than KMS takes", len(envelope.Payload), len(want))
	}
	public := must(kms.NewFromConfig(s.admin).GetPublicKey(t.Context(), &kms.GetPublicKeyInput{KeyId: &s.ContractKeys[0]}))(t).PublicKey
	run(t, exec.Command("openssl", "dgst", "-sha256", "-verify", write(t, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		"-signature", write(t, envelope.Signature), write(t, envelope.Payload)))
}

func (s *stack) head(t *testing.T, key string) *s3.HeadObjectOutput {
	return must(s.s3.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &s.EvidenceBucket, Key: &key}))(t)
}

func days(until *time.Time) float64 { return math.Round(time.Until(sdk.ToTime(until)).Hours() / 24) }

func (s *stack) checkLocked(t *testing.T, key string, want float64) {
	head := s.head(t, key)
	equal(t, "the mode of "+key, head.ObjectLockMode, "COMPLIANCE")
	equal(t, "the locked days of "+key, days(head.ObjectLockRetainUntilDate), want)
	if _, err := s.s3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &s.EvidenceBucket, Key: &key, VersionId: head.VersionId}); err == nil {
		t.Errorf("%s could be deleted", key)
	}
}

// query calls the function URL. Not every system resolves a name under localhost, so it goes in the header alone.
func (s *stack) query(t *testing.T, path, query string) string {
	request := must(http.NewRequest(http.MethodGet, s.local.Endpoint+path+"?"+query, nil))(t)
	request.Host = must(url.Parse(s.APIURL))(t).Host
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	equal(t, "the status of "+path, response.StatusCode, http.StatusOK)
	return string(must(io.ReadAll(response.Body))(t))
}

func (s *stack) fourVerdicts(t *testing.T) {
	d := s.newSite(t, 3).release()
	verify := func(exit int, status readback.Status, reason string) {
		result := decode[pipeline.Result](t, s.rollcall(t, releaser, exit, "verify", d.AgentID, "--env", d.Environment, "--json"))
		r := d.wantRun("verify", status, reason)
		equal(t, "the printed record", result.RecordSHA256, document.Digest(must(document.Canonical(r))(t)))
	}
	d.claims(staleContract)
	verify(1, readback.Fail, readback.ReasonMismatched)
	d.answers(func(nonce string) []string { return d.Tokens(nonce)[1:] })
	verify(3, readback.Insufficient, readback.ReasonMissing)
	d.answers(func(string) []string { return nil })
	verify(4, readback.Error, challenge.BadStatus)
	d.honest()
	verify(0, readback.Pass, readback.ReasonComplete)
	d.wantTold(notify.Drift, notify.Drift, notify.Drift, notify.Recovered) // each fault is news
}

func (s *stack) manyGates(t *testing.T) {
	since := s.proxy.watch()
	s.newSite(t, 250).release()
	var claimed []int
	for _, c := range matching(since(), "dynamodb:TransactWriteItems") {
		claimed = append(claimed, len(c.requests))
	}
	equal(t, "the nonce and the JTIs, by transaction", slices.Sorted(slices.Values(claimed)), []int{1, 50, 100, 100})
}
