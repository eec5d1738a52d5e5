package record_test

import (
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAdmissionRecordDependsOnTheAdmissionAlone(t *testing.T) {
	c := trusttest.New(t).NewChain().Deploy()
	c.Apply(c.Admitter().Revocation(c.Revocation(nil, []string{"key-0"})))
	attempts := map[string]bool{}
	for i, want := range []string{"admission policy", "admission inventory", "admission manifest", "revocation revocation"} {
		a := trusttest.Must(trust.LoadAdmission(c.Get, c.Deployment, int64(i+1)))(t)
		r := record.OfAdmission(a, nil)
		documenttest.WantEqual(t, "kind and reason", r.Kind+" "+r.Reason, want)
		documenttest.WantEqual(t, "the admission", r.Admission, &record.AdmissionRef{Seq: a.Seq, SHA256: a.Digest()})
		stored := trusttest.Must(document.Canonical(r))(t)
		documenttest.WantEqual(t, "made again", record.OfAdmission(a, nil), trusttest.Must(document.Parse[record.Record](stored))(t))
		attempts[r.AttemptID] = true
	}
	documenttest.WantEqual(t, "distinct attempts", len(attempts), 4)
}

func TestPublicationIsAnAttemptOfItsOwn(t *testing.T) {
	c := trusttest.New(t).NewChain().Deploy()
	state := trusttest.Must(trust.Open(c.Current, c.Get, c.Roots()))(t)
	r, digest := record.OfPublication(c.Current, state.Policy, state.Releases[0]), document.Digest(nil)
	if r.AttemptID == record.OfAdmission(c.Current, nil).AttemptID {
		t.Error("the ledger would take the publication for the admission")
	}
	documenttest.WantError(t, r.Entry(digest).Check(), "")
	documenttest.WantEqual(t, "the entry", r.Entry(digest), ledger.Entry{
		AttemptID: r.AttemptID, Kind: record.KindPublication, Time: document.TimeOf(c.Now), Deployment: c.Deployment,
		Status: record.Published, ReleaseID: "1.0.0", Admission: 3, RecordSHA256: digest,
	})
}

func TestRecordRules(t *testing.T) {
	c := trusttest.New(t).NewChain().Deploy()
	for want, edit := range map[string]func(*record.Record){
		"schema_version: want": func(r *record.Record) { r.SchemaVersion = "v0" },
		"kind: want one of":    func(r *record.Record) { r.Kind = "note" },
		"status: want one of":  func(r *record.Record) { r.Status = "pass" },
		"time: want":           func(r *record.Record) { r.Time = "" },
	} {
		r := record.OfAdmission(c.Current, nil)
		edit(r)
		documenttest.WantError(t, r.Check(), want)
	}
}
