package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/query"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func (s *site) revokeContract() *document.Envelope {
	e := s.Revocation([]string{s.Binding().ContractSHA256}, nil)
	s.submit(e)
	return e
}

func TestNoRunPassesOnACopyThatWasPutBackByHand(t *testing.T) {
	s := newSite(t)
	older := filepath.Join(t.TempDir(), "older")
	s.ok(os.CopyFS(older, os.DirFS(s.dir)))
	s.submit(s.Inventory(2))
	s.lose()
	s.ok(os.Rename(older, s.dir))
	s.open(s.dir)
	if result := s.verify(); result.Status != readback.Fail || !strings.Contains(string(must(document.Canonical(result))(t)), string(gate.HeadRefused)) {
		t.Fatalf("got %+v", result)
	}

	// A restore mends that, and takes the store itself for its backup.
	s.saved = s.lose()
	s.restore(s.request())
	s.pass()
}

func TestGatesFollowARestoreAndObeyIt(t *testing.T) {
	s := newSite(t)
	s.submit(s.Inventory(2), s.Inventory(3), s.Inventory(4))
	s.lose()
	s.restore(s.request())
	s.pass()
	s.revokeContract()
	s.wantGate(gate.Revoked)
}

func TestARestoreRevivesNothingThatWasRevoked(t *testing.T) {
	s := newSite(t)
	stale := s.request()
	revocation := s.revokeContract()
	s.lose()

	// A file that hides the revocation, or says that it was voided, does not outweigh one that has it.
	r, false1, false2 := s.request(), s.request().Gates[0], s.request().Gates[0]
	false1.Admission.Revocations[0].Contracts, false2.Admission.Revocations[0].Voided = []string{document.Digest(nil)}, true
	r.Gates = append(r.Gates, stale.Gates[0], false1, false2)
	restored := s.restore(r)
	documenttest.WantEqual(t, "applied again", fmt.Sprint(restored.Deployments[0].Reapplied), "["+revocation.Digest()+"]")
	s.wantGate(gate.Revoked)
	documenttest.WantEqual(t, "the run", s.verify().Reason, string(trust.ContractRevoked))

	policy := must(s.p.OpenPolicy(t.Context(), must(s.p.Newest(t.Context(), s.Deployment))(t)))(t)
	_, stays := policy.KeyID(trust.TypeRevocation, s.Root.Key())
	documenttest.WantEqual(t, "the root keeps the role revocation", stays, false)
	s.audit(nil, false, "")
}

func TestARestoreStopsWithoutWhatItNeeds(t *testing.T) {
	s := newSite(t)
	behind := s.request()
	s.submit(s.Inventory(2))
	s.backUp()
	other := otherCheckpoint(t)
	s.lose()
	for want, edit := range map[string]func(*backup.Request){
		"no given key is a current root":   func(r *backup.Request) { r.Root = s.Keys[trust.TypeRevocation] },
		"would be in force again":          func(r *backup.Request) { r.Gates = nil },
		"that is as new as the backup":     func(r *backup.Request) { r.Gates = []operate.Seen{behind.Gates[0], {}} },
		"which the backup does not have":   func(r *backup.Request) { r.Gates[0].Admission.Environment = "staging" },
		"would leave too few":              func(r *backup.Request) { r.Gates[0].Admission.Policy.Epoch = document.MaxInteger - 1 },
		"is not signed by a current root":  func(r *backup.Request) { r.Documents = files(s.Resign(s.Keys[trust.TypeManifest], s.Policy(2))) },
		"file was refused (stale_version)": func(r *backup.Request) { r.Documents = files(s.Inventory(1)) },
		"is not signed by a ledger key":    func(r *backup.Request) { r.Checkpoint = other },
	} {
		r := s.request()
		edit(&r)
		s.refused(r, want)
	}
	r := s.request()
	r.Gates, r.AcceptLostRevocations = nil, true
	s.restore(r)
	s.pass()
	_, err := s.try(r)
	documenttest.WantError(t, err, "a restore replaces nothing")
	s.pass()
}

// otherCheckpoint returns the checkpoint of another store.
func otherCheckpoint(t *testing.T) []byte {
	s := &site{World: trusttest.New(t)}
	dir := t.TempDir()
	s.ok(must(embedded.Init(dir, s.Root.Key()))(t).Close())
	s.open(dir)
	s.ok(s.p.Ledger.Sync(t.Context()))
	return s.checkpoint()
}

func TestALostPolicyMustBeGivenOrItsLossAccepted(t *testing.T) {
	s := newSite(t)
	retiring := s.Policy(2, func(p *trust.Policy) { p.Retired = true })
	s.submit(retiring)
	s.lose()
	r := s.request()
	s.refused(r, "lacks trust policy version 2")
	r.Documents = files(retiring)
	s.restore(r)
	s.wantGate(gate.Retired)

	// The gate has seen a restore now, and follows another of the same backup.
	s.lose()
	r = s.request()
	r.AcceptOlderDocuments = true
	s.restore(r)
	s.pass()
}

func TestAVoidedRevocationStaysVoided(t *testing.T) {
	s := newSite(t)
	revocation := s.revokeContract()
	r := s.request()
	voiding := s.Policy(2, func(p *trust.Policy) { p.VoidedRevocations = []string{revocation.Digest()} })
	s.submit(voiding)
	s.lose()
	r.Gates, r.Documents = append(r.Gates, s.request().Gates...), files(voiding)
	s.restore(r)
	s.pass()
}

func TestAnExpiredPolicyDoesNotComeBackIntoForce(t *testing.T) {
	s := newSite(t)
	s.p.Clock = func() time.Time { return s.Now.Add(time.Second) }
	s.submit(s.Policy(2, func(p *trust.Policy) { p.ExpiresAt = document.TimeOf(s.Now.Add(30 * time.Second)) }))
	s.backUp()
	s.lose()
	s.restore(s.request())
	s.wantGate(gate.Retired)
}

func TestRotationsAfterTheBackup(t *testing.T) {
	s := newSite(t)
	_, _, err := s.operator().RotateLedger(t.Context())
	s.ok(err)
	s.pass()
	last := s.checkpoint()
	lost := s.lose()
	r := s.request()
	s.refused(r, "lacks root version 1")

	// The root document outlived the store, and the ledger key that it names did not.
	r.Checkpoint, r.Roots = last, func(key string) ([]byte, error) { return os.ReadFile(filepath.Join(lost, "objects", key)) }
	s.restore(r)
	s.pass()
	documenttest.WantEqual(t, "the root version", s.audit(last, true, "").RootVersion, 2)
}

func TestAContractKeyThatWasLostWithTheStoreIsReplaced(t *testing.T) {
	s := newSite(t)
	s.Signer = must(s.store.AddContractKey())(t)
	policy := s.Policy(2)
	must(s.p.Submit(t.Context(), files(policy), "test"))(t)
	documenttest.WantError(t, s.gate.Refresh(t.Context()), "does not hold the role contract")
	s.lose()
	r := s.request()
	r.Documents = files(policy)
	must(s.try(r))(t)
	s.open(s.dir)
	documenttest.WantError(t, s.gate.Refresh(t.Context()), "contract_signer_key_id") // the old key signed the contract
	documenttest.WantEqual(t, "the gate refuses the head", s.gate.Status().HeadRefused, false)
	documenttest.WantEqual(t, "the gate's admission", s.gate.Status().Seq, 5)
}

func TestKeptCheckpointsAcrossRestores(t *testing.T) {
	s := newSite(t)
	early := s.checkpoint()
	s.ok(s.p.Ledger.KeepDaily(t.Context(), s.Now, must(s.p.Checkpoint(t.Context()))(t)))
	s.backUp()
	s.seal(1)
	cited := s.checkpoint()
	s.seal(1)
	uncited := s.checkpoint()
	s.lose()
	r := s.request()
	r.Checkpoint = cited
	first := s.restore(r)

	report := s.audit(early, false, "")
	documenttest.WantEqual(t, "extends", *report.SavedSize, 4)
	documenttest.WantEqual(t, "the restore", fmt.Sprintln(report.Restores[0].Origin, report.Restores[0].KeptSize, report.Restores[0].LastKnownSize), first.Origin+" 4 5\n")
	s.audit(cited, false, "has 5 leaves, and the restore of")
	documenttest.WantEqual(t, "lost", s.audit(cited, true, "").SavedLost, true)
	s.audit(uncited, true, "No restore records that loss")

	_, err := backup.Take(t.Context(), s.store, s.saved)
	documenttest.WantError(t, err, "of this one before a restore")
	original, between := s.saved, s.checkpoint()
	s.saved = t.TempDir()
	s.backUp()
	s.lose()
	s.restore(s.request())
	s.audit(early, false, "")
	documenttest.WantEqual(t, "restores", len(s.audit(between, false, "").Restores), 2)

	// The first backup again: its tree goes on in another way, so under yet another origin.
	s.saved = original
	s.lose()
	r.Gates, r.AcceptLostRevocations = nil, true
	if again := must(s.try(r))(t); again.Origin == first.Origin {
		t.Error("two logs have one origin")
	}
	s.open(s.dir)
	s.audit(between, true, "No restore records that loss")
}

func TestAnAuditWantsTheRestoreThatTheOriginCites(t *testing.T) {
	s := newSite(t)
	s.lose()
	key, _ := trust.RestoreKey(s.restore(s.request()).Origin)
	file := filepath.Join(s.dir, "objects", key)
	genuine := must(document.ParseEnvelope(must(os.ReadFile(file))(t)))(t)
	other := must(document.Parse[trust.Restore](genuine.Payload))(t)
	other.Reason = "another"
	for want, e := range map[string]*document.Envelope{
		"is missing": nil, "is not signed by a root": s.Resign(s.Keys[trust.TypeManifest], genuine), "but the restore has": s.Sign(s.Root, other),
	} {
		s.ok(os.RemoveAll(file))
		if e != nil {
			s.ok(os.WriteFile(file, e.Bytes(), 0o600))
		}
		documenttest.WantError(t, &must(audit.Store(t.Context(), s.p.Ledger, s.p.Objects, s.auditor))(t).Faults[0], want)
	}
}

func TestARemovedRootStaysRemoved(t *testing.T) {
	s := newSite(t)
	next := s.NewKey(document.Ed25519, "next")
	_, _, err := s.operator(next).RotateRoot(t.Context(), operate.RootChange{Add: []document.Key{next.Key()}, Remove: []string{s.Root.Key().ID}, Lapse: true})
	s.ok(err)
	lost := s.lose()
	r := s.request()
	r.Roots = func(key string) ([]byte, error) { return os.ReadFile(filepath.Join(lost, "objects", key)) }
	s.refused(r, "no given key is a current root")
	r.Root = next
	s.refused(r, "lacks a trust policy that a current root has signed")
	r.AcceptOlderDocuments = true
	must(s.try(r))(t)
	s.open(s.dir)
	documenttest.WantError(t, s.gate.Refresh(t.Context()), "does not hold the role manifest")
	s.wantGate(gate.Retired)
	s.audit(nil, false, "")
}

func TestAFileFromBeforeARevocationIsFoundOutByItsGate(t *testing.T) {
	s := newSite(t)
	stale := s.request()
	s.revokeContract()
	s.lose()
	fresh := s.request()
	stale.Collect, fresh.Collect = s.p.Collect, s.p.Collect
	s.refused(stale, "says that its contract is revoked, and no file that was given has that revocation")
	s.restore(fresh)
	s.wantGate(gate.Revoked)
	s.audit(nil, false, "")
}

func TestTheTimeThatARestoreLostIsUnproved(t *testing.T) {
	s := newSite(t)
	s.pass()
	s.backUp()
	time.Sleep(5 * time.Millisecond) // the ledger's times are in milliseconds
	between := document.TimeOf(time.Now())
	held := func() string {
		h := must(query.HeldAt(t.Context(), s.p, s.Deployment, "", string(between)))(t)
		return h.State + " " + h.Cause
	}
	documenttest.WantEqual(t, "before the loss", held(), "proved ")
	s.lose()
	s.restore(s.request())
	s.pass()
	documenttest.WantEqual(t, "after the restore", held(), "unproved "+query.Lost)
	gaps := must(query.NewReport(t.Context(), s.p, query.ReportTerms{}))(t).Deployments[0].Gaps
	documenttest.WantEqual(t, "the report's last gap", gaps[len(gaps)-1].Cause, query.Lost)
	documenttest.WantEqual(t, "when the audit says that the loss began", s.audit(nil, false, "").Restores[0].LostFrom, gaps[len(gaps)-1].Start)
}
