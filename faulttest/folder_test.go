package faulttest

import (
	"context"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// folder is one deployment in an embedded store, on the real clock.
type folder struct {
	testing.TB
	*history
	dir    string
	docs   *trusttest.World
	store  *embedded.Store
	reader *pipeline.Pipeline

	objects port.Objects // what the gates read, which stays when the store is opened again
}

func newFolder(t testing.TB, dir string) *folder {
	f := &folder{TB: t, history: newHistory(), dir: dir, docs: trusttest.New(t)}
	f.ok(must(embedded.Init(dir, f.docs.Root.Key()))(t).Close())
	f.open()
	f.objects = f.store.Objects
	f.docs.Signer = must(pipeline.PublicKeys(t.Context(), f.store.ContractKeys))(t)[0]
	return f
}

func (f *folder) open() {
	store := must(embedded.Open(f.dir))(f)
	f.Cleanup(func() { f.ok(store.Close()) })
	f.store, f.reader = store, pipeline.New(store.Backend, store.Root, store.LedgerOrigin)
	f.reader.Collect = func(_ context.Context, c challenge.Request) (*challenge.Reply, error) {
		return f.collect(c.ReleaseID, c.Nonce)
	}
}

func (f *folder) ok(err error) {
	f.Helper()
	must(0, err)(f)
}

func (f *folder) deploy(credentials *challenge.Credentials) {
	f.ok(f.reader.SetCredentials(f.Context(), f.docs.Deployment, credentials))
	f.submit(f.docs.Policy(1), f.docs.Inventory(1), f.docs.SignedProfile(), f.docs.Manifest(1))
}

func (f *folder) submit(documents ...*document.Envelope) {
	f.outcomes = append(f.outcomes, must(f.reader.Submit(f.Context(), files(documents), "test"))(f)...)
}

func (f *folder) collect(release, nonce string) (*challenge.Reply, error) {
	docs := *f.docs
	docs.Now, docs.Profile.ReleaseID = time.Now(), release
	return f.answer(&docs, nonce, lastAdmission(f, f.objects, docs.Deployment), nil)
}

func (f *folder) leaves() (leaves []ledger.Leaf) {
	for leaf, err := range f.reader.Ledger.Leaves(f.Context(), ledger.Filter{}) {
		f.ok(err)
		leaves = append(leaves, leaf)
	}
	return leaves
}
