package audit

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

var errOutage = errors.New("the store is down")

// overlay shows a store with one object changed, added or, where data is nil, lost.
type overlay struct {
	port.Objects
	key      string
	data     []byte
	rewrites int
	err      error
}

func (o overlay) Get(ctx context.Context, key string) ([]byte, error) {
	switch {
	case key != o.key:
		return o.Objects.Get(ctx, key)
	case o.data == nil && o.err == nil:
		return nil, port.ErrNotFound
	default:
		return o.data, o.err
	}
}

func (o overlay) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return func(yield func(port.Listed, error) bool) {
		for listed, err := range o.Objects.List(ctx, prefix) {
			if listed.Key != o.key && !yield(listed, err) {
				return
			}
		}
		if strings.HasPrefix(o.key, prefix) && (o.data != nil || o.err != nil) {
			yield(port.Listed{Key: o.key, Rewrites: o.rewrites}, nil)
		}
	}
}

func (f *fixture) keys(prefixes ...string) (keys []string) {
	for _, prefix := range prefixes {
		for listed, err := range f.Objects.List(f.ctx, prefix) {
			f.ok(err)
			keys = append(keys, listed.Key)
		}
	}
	return keys
}

func resigned(data []byte) []byte {
	e := must(document.ParseEnvelope(data))
	e.Signature[len(e.Signature)/2] ^= 1
	return e.Bytes()
}

func TestStoreOfAHistory(t *testing.T) {
	t.Parallel()
	f := newHistory(t)
	r := f.audit()
	wantSound(t, r)
	documenttest.WantEqual(t, "size, leaves, records, admissions", []int64{r.Size, r.Leaves, r.Records, r.Admissions}, []int64{26, 26, 26, 11})
	documenttest.WantEqual(t, "the checkpoint", r.Checkpoint, string(f.checkpoint()))

	other := f.a.NewKey(document.P256, "").Key()
	wantFault(t, must(Store(f.ctx, f.Ledger, f.Objects, Trust{Roots: []document.Key{other}, LedgerKeys: f.trust.LedgerKeys})), "admissions/", "pinned root key")
	wantFault(t, must(Store(f.ctx, f.Ledger, f.Objects, Trust{Roots: f.Roots, LedgerKeys: []document.Key{other}})), "checkpoint", "not signed by a ledger key")
	r, err := Store(f.ctx, f.Ledger, f.Objects, Trust{})
	documenttest.WantError(t, err, "needs a root key")
	wantFault(t, r, "audit", "did not finish")
}

func TestStoreWithEachObjectDamaged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.submit(f.a.Revocation([]string{document.Digest(nil)}, nil))
	audit := func(o overlay) (*Report, error) {
		o.Objects = f.Objects
		return Store(f.ctx, f.Ledger, o, f.trust)
	}
	keys := f.keys(admissionPrefix, documentPrefix, contractPrefix, headPrefix)
	documenttest.WantEqual(t, "objects", len(keys), 4+6+1+1)
	for _, key := range keys {
		data := must(f.Objects.Get(f.ctx, key))
		wantFault(t, must(audit(overlay{key: key, data: []byte("{}")})), key, "")
		if strings.HasPrefix(key, admissionPrefix) {
			wantFault(t, must(audit(overlay{key: key, data: bytes.Replace(data, []byte(`"test"`), []byte(`"else"`), 1)})), "leaf", key)
		} else {
			wantFault(t, must(audit(overlay{key: key, data: resigned(data)})), "", "signature")
		}
		if strings.HasPrefix(key, headPrefix) { // the next trigger writes one again
			wantSound(t, must(audit(overlay{key: key})))
			wantSound(t, must(audit(overlay{key: key, data: data, rewrites: 1})))
		} else {
			wantFault(t, must(audit(overlay{key: key})), key, "is missing")
			wantFault(t, must(audit(overlay{key: key, data: data, rewrites: 1})), key, "write-once")
		}
		r, err := audit(overlay{key: key, err: errOutage})
		if !errors.Is(err, errOutage) || r.FaultCount == 0 {
			t.Errorf("%s unreadable: got %v and %d faults", key, err, r.FaultCount)
		}
	}

	d, ahead := f.a.Deployment, trust.NewHead(f.admission(4), f.now(), trust.ClockSlack)
	ahead.Seq = 5
	for what, o := range map[string]overlay{
		"not the name of an admission": {key: admissionPrefix + d.ID() + "/5", data: []byte("{}")},
		"that it is filed under":       {key: trust.AdmissionKey(f.b.Deployment, 1), data: must(f.Objects.Get(f.ctx, trust.AdmissionKey(d, 1)))},
		"that it is named for":         {key: trust.ContractKey(document.Digest(nil), "kid"), data: f.a.Policy(1).Bytes()},
		"the store does not hold":      {key: trust.HeadKey(d), data: f.a.Sign(f.a.Outside, ahead).Bytes()},
	} {
		wantFault(t, must(audit(o)), o.key, what)
	}
}

// forgetful loses records, and says that it kept them unless it has an error.
type forgetful struct{ err error }

func (r forgetful) Record(_ context.Context, records ...*record.Record) ([]string, error) {
	return make([]string, len(records)), r.err
}

func TestOnlyTheNewestAdmissionMayLackItsRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	honest := f.Recorder
	f.Recorder = forgetful{errOutage}
	for _, e := range []*document.Envelope{f.a.Inventory(2), f.b.Policy(1)} {
		if _, err := f.trySubmit(e); !errors.Is(err, errOutage) {
			t.Fatalf("want a crash, got %v", err)
		}
	}
	r := f.audit()
	wantSound(t, r)
	documenttest.WantEqual(t, "admissions rechecked", r.Admissions, 5)

	f.Recorder = forgetful{}
	f.submit(f.a.Inventory(3))
	wantFault(t, f.audit(), trust.AdmissionKey(f.a.Deployment, 4), "has no record")

	f.Recorder = honest
	f.submit(f.a.Inventory(4))
	wantFault(t, f.audit(), "leaf 4", "records admission 6, where admission 4 is next")
}

// fork returns a copy of the store, whose history goes its own way from here.
func (f *fixture) fork() *fixture {
	g := &fixture{t: f.t, ctx: f.ctx, dir: filepath.Join(f.t.TempDir(), "state"), a: f.a, b: f.b, start: f.now()}
	f.ok(f.store.Close())
	f.ok(os.CopyFS(g.dir, os.DirFS(f.dir)))
	f.open(must(embedded.Open(f.dir)))
	g.open(must(embedded.Open(g.dir)))
	return g
}

func TestSavedCheckpointExposesAFork(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	g := f.fork()
	f.verify(f.a, readback.Pass)
	saved := f.checkpoint()
	f.trust.Saved, g.trust.Saved = saved, saved
	wantFault(t, g.audit(), atSaved, "has shrunk")

	g.seal(g.a)
	forked := g.checkpoint()
	wantFault(t, g.check(g.bundle(Selection{})), atSaved, "does not extend")
	f.seal(f.a)
	g.seal(g.a)
	wantFault(t, g.audit(), atSaved, "does not extend")
	wantFault(t, g.check(g.bundle(Selection{Saved: forked})), atSaved, "does not extend")
	wantFault(t, g.check(g.bundle(Selection{})), atSaved, "no consistency proof")
	_, err := g.tryBundle(Selection{Saved: saved})
	documenttest.WantError(t, err, "does not extend")

	for _, r := range []*Report{f.audit(), f.check(f.bundle(Selection{Saved: saved}))} {
		wantSound(t, r)
		documenttest.WantEqual(t, "the saved size", r.SavedSize, new(int64(5)))
	}
	f.trust.Saved = []byte{}
	wantFault(t, f.audit(), atSaved, "is not a checkpoint")
}

func TestAuditsWhileOthersWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var writers sync.WaitGroup
	writers.Go(func() {
		for version := range int64(8) {
			if _, err := f.trySubmit(f.a.Inventory(version + 2)); err != nil {
				t.Error(err)
			}
		}
	})
	writers.Go(func() {
		for range 8 {
			f.Verify(f.ctx, pipeline.Request{Deployment: f.a.Deployment})
		}
	})
	defer writers.Wait()
	for range 4 {
		wantSound(t, f.audit())
		f.seal(f.a)
		wantSound(t, f.check(f.bundle(Selection{})))
	}
}
