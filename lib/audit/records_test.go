package audit

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// forge logs an edited copy of a record, as a dishonest verifier could.
func (f *fixture) forge(r *record.Record, edit func(*record.Record)) (where string) {
	r = must(document.Parse[record.Record](must(document.Canonical(r))))
	r.AttemptID = record.NewAttemptID()
	edit(r)
	return f.log(must(document.Canonical(r)), r.Entry(""))
}

func (f *fixture) log(data []byte, entry ledger.Entry) (where string) {
	entry.RecordSHA256 = must(f.Ledger.PutRecord(f.ctx, data))
	return atLeaf(must(f.Ledger.Append(f.ctx, f.now(), entry))[0].Index)
}

// wantInBoth wants just these faults from the store and from a bundle of it.
func (f *fixture) wantInBoth(want map[string]string) {
	f.t.Helper()
	f.seal(f.a)
	for _, r := range []*Report{f.audit(), f.check(f.bundle(Selection{}))} {
		got := map[string]error{}
		for _, fault := range r.Faults {
			if _, wanted := want[fault.Where]; !wanted {
				f.t.Errorf("unexpected fault: %v", &fault)
			}
			got[fault.Where] = &fault
		}
		for where, what := range want {
			documenttest.WantError(f.t, got[where], what)
		}
	}
}

func TestForgedRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass, want := f.verify(f.a, readback.Pass), map[string]string{}
	f.forge(pass, func(*record.Record) {}) // so that each fault below is its edit's
	for what, edit := range map[string]func(*record.Record){
		"names no admission":       func(r *record.Record) { r.Admission, r.Documents = nil, nil },
		"by a digest":              func(r *record.Record) { r.Admission.SHA256 = document.Digest(nil) },
		"not those of admission 3": func(r *record.Record) { r.Documents = r.Documents[1:] },
		"release and documents":    func(r *record.Record) { r.ReleaseID = "9" },
		"cannot have the status":   func(r *record.Record) { r.Kind = record.KindSeal },
		"has no run":               func(r *record.Record) { r.Run = nil },
		"lists problems":           func(r *record.Record) { r.Run.Missing = []string{"gate-0"} },
		"reason":                   func(r *record.Record) { r.Reason = readback.ReasonMissing },
		"jti_disposition":          func(r *record.Record) { r.Run.JTIs = record.Unknown },
		"jwks_sha256":              func(r *record.Record) { r.Run.JWKSSHA256 = document.Digest(nil) },
		"expected_instances":       func(r *record.Record) { r.Run.Expected, r.Run.Readbacks = r.Run.Expected[1:], r.Run.Readbacks[1:] },
		"it counts 2 gates":        func(r *record.Record) { r.Run.Releases[0].Gates-- },
		"leave out one":            func(r *record.Record) { r.Run.Releases = record.Releases{} },
		"has no readback":          func(r *record.Record) { r.Run.Readbacks = r.Run.Readbacks[1:] },
		"attest with":              func(r *record.Record) { r.Run.Readbacks[0].KeyID = "key-1" },
		"token digest of its own":  func(r *record.Record) { r.Run.Readbacks[0].TokenSHA256 = r.Run.Readbacks[1].TokenSHA256 },
		"no nonce was reserved":    func(r *record.Record) { r.Run.Challenges[0].Disposition = record.Replayed },
		"stray challenge":          func(r *record.Record) { r.Run.Challenges[0].ReleaseID = "9" },
		"was not challenged":       func(r *record.Record) { r.Run.Challenges = nil },
		"its manifest's binding":   func(r *record.Record) { r.Run.Challenges[0].Binding.CertID = "other" },
		"started_at":               func(r *record.Record) { r.Run.StartedAt = "" },
		"expired":                  func(r *record.Record) { r.Run.StartedAt = document.TimeOf(f.hour(31 * 24)) },
		"admission.seq":            func(r *record.Record) { r.Admission.Seq = 0 },
	} {
		want[f.forge(pass, edit)] = what
	}
	want[f.forge(record.OfAdmission(f.admission(3), nil), func(r *record.Record) {
		r.Kind, r.Status = record.KindPublication, record.Published
	})] = "not the one that admission 3 leads to"

	pass.AttemptID = "spaced"
	want[f.log(must(document.Indented(pass)), pass.Entry(""))] = "not canonical"
	pass.AttemptID = "malformed"
	want[f.log([]byte("{}"), pass.Entry(""))] = "malformed"
	pass.AttemptID = "flattered"
	entry := pass.Entry("")
	pass.Status = string(readback.Fail)
	want[f.log(must(document.Canonical(pass)), entry)] = "does not say what its record says"
	f.wantInBoth(want)

	f.forge(pass, func(r *record.Record) { r.Admission.Seq = document.MaxInteger })
	wantFault(t, f.audit(), trust.AdmissionKey(f.a.Deployment, 4), "is missing")
}

func TestPassAroundARevocation(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass := f.verify(f.a, readback.Pass)
	f.submit(f.a.Revocation([]string{document.Digest(f.a.Contract())}, nil))
	f.wait(time.Hour)
	f.forge(pass, func(*record.Record) {}) // a run that was slow to be recorded
	f.forge(pass, func(r *record.Record) { r.ReleaseID = ""; r.About(f.admission(2)) })
	f.wantInBoth(map[string]string{
		f.forge(pass, func(r *record.Record) { r.Run.StartedAt = document.TimeOf(f.now()) }): "admission 4 was in the log before it started",
		f.forge(pass, func(r *record.Record) { r.About(f.admission(4)) }):                    "was revoked",
		trust.AdmissionKey(f.a.Deployment, 2):                                                "supports no PASS",
	})
}

func TestOddButHonestRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pass := f.verify(f.a, readback.Pass)
	expiry := f.a.Profile.ExpiresAt.Instant()
	f.forge(pass, func(r *record.Record) { // the contract expired between verdict and record
		r.Run.StartedAt, r.Time = document.TimeOf(expiry.Add(-time.Second)), document.TimeOf(expiry)
	})
	f.forge(pass, func(r *record.Record) { r.Run.StartedAt = document.TimeOf(f.hour(-1)) }) // the admission came after the start
	f.forge(pass, func(r *record.Record) { r.Status, r.Documents = string(readback.Error), nil })
	f.verify(f.b, readback.Error)                             // of no admission
	must(f.trySubmit(f.a.Resign(f.a.Outside, f.b.Policy(1)))) // of no deployment
	f.wantInBoth(nil)
}
