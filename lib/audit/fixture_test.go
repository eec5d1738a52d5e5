package audit

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a pipeline on a store of its own, with a clock that tests move.
type fixture struct {
	*pipeline.Pipeline
	t       testing.TB
	ctx     context.Context
	dir     string
	store   *embedded.Store
	trust   Trust
	a, b    *trusttest.World // b is "other-agent", deployed only where a test does so
	start   time.Time
	elapsed atomic.Int64
}

// newFixture deploys a, in admissions 1 to 3 and leaves 0 to 3.
func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, ctx: t.Context(), dir: filepath.Join(t.TempDir(), "state"), a: trusttest.New(t), b: trusttest.New(t)}
	f.start, f.b.Root = f.a.Now.Add(time.Minute), f.a.Root
	f.b.Deployment, f.b.Profile.AgentID = document.Deployment{AgentID: "other-agent", Environment: "elsewhere"}, "other-agent"
	f.open(must(embedded.Init(f.dir, f.a.Root.Key())))
	f.a.Signer = must(pipeline.PublicKeys(f.ctx, f.ContractKeys))[0]
	f.b.Signer = f.a.Signer
	f.deploy(f.a)
	return f
}

func (f *fixture) open(store *embedded.Store) {
	f.t.Cleanup(func() { f.ok(store.Close()) })
	f.store, f.Pipeline = store, pipeline.New(store.Backend, store.Root, store.LedgerOrigin)
	f.Clock, f.Collect = f.now, f.answer
	f.trust = Trust{Roots: f.Roots, LedgerKeys: must(pipeline.PublicKeys(f.ctx, f.LedgerKeys)), ContractKeys: must(pipeline.PublicKeys(f.ctx, f.ContractKeys))}
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) now() time.Time { return f.start.Add(time.Duration(f.elapsed.Load())) }

func (f *fixture) wait(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) hour(n int) time.Time { return f.start.Add(time.Duration(n) * time.Hour) }

// answer is a collector whose gates all hold their world's newest release.
func (f *fixture) answer(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
	w := *f.a
	if r.AgentID == f.b.AgentID {
		w = *f.b
	}
	w.Now = f.now()
	var body readback.ReplyBody
	if r.ReleaseID == w.Profile.ReleaseID {
		body.Tokens = w.Tokens(r.Nonce)
	}
	return challengetest.Reply(body.Tokens)
}

func (f *fixture) trySubmit(envelopes ...*document.Envelope) ([]pipeline.Outcome, error) {
	files := make([]pipeline.File, len(envelopes))
	for i, e := range envelopes {
		files[i] = pipeline.File{Name: "file", Data: e.Bytes()}
	}
	return f.Submit(f.ctx, files, "test")
}

func (f *fixture) submit(envelopes ...*document.Envelope) {
	f.t.Helper()
	for _, outcome := range must(f.trySubmit(envelopes...)) {
		if outcome.Status != record.Admitted {
			f.t.Fatalf("not admitted: %+v", outcome)
		}
	}
}

func (f *fixture) deploy(w *trusttest.World) {
	f.submit(w.Policy(1), w.Inventory(1), w.Manifest(1), w.SignedProfile())
	id := must(must(pki.NewAuthority("test", time.Now())).Issue("verifier", nil, time.Now()))
	f.ok(f.SetCredentials(f.ctx, w.Deployment,
		&challenge.Credentials{Token: "token", CertificatePEM: string(id.CertificatePEM), KeyPEM: string(id.KeyPEM)}))
}

func (f *fixture) verify(w *trusttest.World, want readback.Status) *record.Record {
	f.t.Helper()
	result := f.Reconcile(f.ctx, pipeline.Request{Deployment: w.Deployment, Trigger: "test"})
	if result.Status != want {
		f.t.Fatalf("want %s, got %+v", want, result)
	}
	return must(f.ReadRecord(f.ctx, result.RecordSHA256))
}

func (f *fixture) seal(worlds ...*trusttest.World) {
	for _, w := range worlds {
		f.ok(f.Seal(f.ctx, w.Deployment, "test"))
	}
}

func (f *fixture) checkpoint() []byte {
	return must(f.Ledger.Checkpoint(f.ctx, f.trust.LedgerKeys...)).Note
}

func (f *fixture) admission(seq int64) *trust.Admission {
	return must(trust.LoadAdmission(f.Source(f.ctx), f.a.Deployment, seq))
}

// newHistory has both deployments, and every kind of record. The chain of a is:
//
//	hour 0  seq 1-5    policy, inventory, manifest, publication, PASS
//	hour 1  seq 6-7    PASS, refusal
//	hour 2  seq 8-10   manifest with an overlap, publication, PASS
//	hour 3  seq 11-14  two inventories with new keys, revocation of a key of the first one, PASS
//	hour 4  seq 15-16  revocation of the contract, FAIL
//	hour 5  seq 17     seal
func newHistory(t testing.TB) *fixture {
	f := newFixture(t)
	a := f.a
	f.deploy(f.b)
	for hour := range 4 {
		switch hour {
		case 2:
			a.Profile.ReleaseID = "2.0.0"
			f.submit(a.SignedProfile(), a.Manifest(2, func(m *trust.Manifest) {
				m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: document.TimeOf(f.hour(3))}}
			}))
		case 3:
			a.Populate(2)
			f.submit(a.Inventory(2), a.Inventory(3))
			f.submit(a.Revocation(nil, []string{"key-2"}))
		}
		f.verify(a, readback.Pass)
		f.verify(f.b, readback.Pass)
		if hour == 1 {
			must(f.trySubmit(a.Resign(a.Outside, a.Inventory(2))))
		}
		f.wait(time.Hour)
	}
	f.submit(a.Revocation([]string{document.Digest(a.Contract())}, nil))
	f.verify(a, readback.Fail)
	f.wait(time.Hour)
	f.seal(a, f.b)
	return f
}

func (f *fixture) audit() *Report { return must(Store(f.ctx, f.Ledger, f.Objects, f.trust)) }

func wantSound(t testing.TB, r *Report) {
	t.Helper()
	if r.FaultCount > 0 || len(r.Faults) > 0 {
		t.Fatalf("want no fault, got %d: %+v", r.FaultCount, r.Faults)
	}
}

func wantFault(t testing.TB, r *Report, where, what string) {
	t.Helper()
	if r.FaultCount == 0 || r.Period != nil || !slices.ContainsFunc(r.Faults, func(f ledger.Fault) bool {
		return strings.Contains(f.Where, where) && strings.Contains(f.What, what)
	}) {
		t.Errorf("want a fault at %q that says %q, and no period; got %+v", where, what, r.Faults)
	}
}
