package backup_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func must[T any](v T, err error) func(testing.TB) T { return trusttest.Must(v, err) }

// site is a store in a folder, a backup of it, and one real gate that reads the folder.
type site struct {
	*trusttest.World
	p          *pipeline.Pipeline
	store      *embedded.Store
	dir, saved string
	gate       *gate.Gate
	gateDir    string
	auditor    audit.Trust // what an auditor got when the store was new
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{World: trusttest.New(t), dir: filepath.Join(t.TempDir(), "store"), saved: t.TempDir(), gateDir: t.TempDir()}
	s.Now = time.Now().Add(-time.Minute)
	s.ok(must(embedded.Init(s.dir, s.Root.Key()))(t).Close())
	s.open(s.dir)
	s.Signer = must(pipeline.PublicKeys(t.Context(), s.store.ContractKeys))(t)[0]
	s.auditor = audit.Trust{Roots: s.Roots(), LedgerKeys: must(pipeline.PublicKeys(t.Context(), s.store.LedgerKeys))(t)}
	_, credentials := challengetest.NewAuthority(t)
	s.ok(s.p.SetCredentials(t.Context(), s.Deployment, credentials))
	s.Populate(1)
	name := s.Names()[0]
	s.gate = must(gate.New(gate.Config{
		Deployment: s.Deployment, InstanceID: name, Issuer: s.Issuer, ReleaseID: s.Profile.ReleaseID, Roots: s.Roots(),
		Source: gate.Folder(filepath.Join(s.dir, "objects")), StateDir: s.gateDir, Logger: slog.New(slog.DiscardHandler),
	}))(t)
	s.Gates[name] = must(author.ReadPrivateKey(filepath.Join(s.gateDir, "key.json"), ""))(t)
	s.submit(s.Policy(1), s.Inventory(1), s.Manifest(1), s.SignedProfile())
	s.backUp()
	return s
}

func (s *site) ok(err error) {
	s.T.Helper()
	documenttest.WantError(s.T, err, "")
}

func (s *site) open(dir string) {
	store := must(embedded.Open(dir))(s.T)
	s.T.Cleanup(func() { s.ok(store.Close()) })
	s.store, s.p = store, pipeline.New(store.Backend, store.Root, store.LedgerOrigin)
	s.p.Collect = func(ctx context.Context, c challenge.Request) (*challenge.Reply, error) {
		_ = s.gate.Refresh(ctx) // its readback shows the outcome
		return challengetest.Reply([]string{must(s.gate.Attest(ctx, c.Nonce))(s.T)})
	}
}

func files(documents ...*document.Envelope) (named []pipeline.File) {
	for _, e := range documents {
		named = append(named, pipeline.File{Name: "file", Data: e.Bytes()})
	}
	return named
}

// submit has the gate hear of the documents too.
func (s *site) submit(documents ...*document.Envelope) {
	s.T.Helper()
	for _, outcome := range must(s.p.Submit(s.T.Context(), files(documents...), "test"))(s.T) {
		documenttest.WantEqual(s.T, outcome.Detail, outcome.Status, record.Admitted)
	}
	s.ok(s.gate.Refresh(s.T.Context()))
}

func (s *site) operator(keys ...document.Signer) *operate.Operator {
	return &operate.Operator{Reader: s.p, Front: s.p, Actor: "test", Keys: append(keys, s.Root, s.Keys[trust.TypeManifest])}
}

func (s *site) backUp() *backup.Copied {
	s.T.Helper()
	return must(backup.Take(s.T.Context(), s.store, s.saved))(s.T)
}

func (s *site) checkpoint() []byte { return must(s.p.Checkpoint(s.T.Context()))(s.T).Note }

// lose moves the store away, and returns where to.
func (s *site) lose() string {
	lost := filepath.Join(s.T.TempDir(), "lost")
	s.ok(s.store.Close())
	s.ok(os.Rename(s.dir, lost))
	return lost
}

// request has the gate's file as it is now.
func (s *site) request() backup.Request {
	admission, root, err := gate.ParseFloor(must(os.ReadFile(filepath.Join(s.gateDir, gate.FloorName)))(s.T))
	s.ok(err)
	seen := operate.Seen{File: "the file", Admission: admission, Root: root}
	return backup.Request{Root: s.Root, Actor: "test", Reason: "the disk failed", Remains: operate.Remains{Gates: []operate.Seen{seen}}}
}

func (s *site) try(r backup.Request) (*backup.Restored, error) {
	from := must(embedded.Open(s.saved))(s.T)
	defer from.Close()
	return backup.Restore(s.T.Context(), from, s.dir, r)
}

// restore has the gate follow the new store.
func (s *site) restore(r backup.Request) *backup.Restored {
	s.T.Helper()
	restored := must(s.try(r))(s.T)
	s.open(s.dir)
	s.ok(s.gate.Refresh(s.T.Context()))
	return restored
}

// refused wants a restore to stop, and to leave nothing for a gate to read.
func (s *site) refused(r backup.Request, want string) {
	s.T.Helper()
	_, err := s.try(r)
	documenttest.WantError(s.T, err, want)
	documenttest.WantEqual(s.T, "what is left", fmt.Sprint(must(os.ReadDir(s.dir))(s.T)), "[- copy.lock]")
}

func (s *site) wantGate(state gate.State) {
	s.T.Helper()
	documenttest.WantEqual(s.T, "the gate's state", s.gate.Status().State, state)
}

func (s *site) verify() *pipeline.Result {
	return s.p.Reconcile(s.T.Context(), pipeline.Request{Deployment: s.Deployment, Trigger: "test"})
}

func (s *site) pass() {
	s.T.Helper()
	if result := s.verify(); result.Status != readback.Pass {
		s.T.Fatalf("got %+v", result)
	}
}

// audit wants the store and a bundle to give the same: no fault, or one that has the text.
func (s *site) audit(saved []byte, acceptLoss bool, want string) *audit.Report {
	s.T.Helper()
	ctx, t := s.T.Context(), s.auditor
	t.Saved, t.AcceptLoss, t.ContractKeys = saved, acceptLoss, must(pipeline.PublicKeys(ctx, s.p.ContractKeys))(s.T)
	s.ok(s.p.Seal(ctx, s.Deployment, "test"))
	var bundle bytes.Buffer
	selection := audit.Selection{Deployments: []document.Deployment{s.Deployment}, Saved: saved}
	s.ok(audit.WriteBundle(ctx, &bundle, s.p.Ledger, s.p.Objects, must(pipeline.PublicKeys(ctx, s.p.LedgerKeys))(s.T), selection))
	ofBundle := must(audit.Bundle(ctx, &bundle, t))(s.T)
	for _, report := range []*audit.Report{must(audit.Store(ctx, s.p.Ledger, s.p.Objects, t))(s.T), ofBundle} {
		var fault error
		if report.FaultCount > 0 {
			fault = &report.Faults[0]
		}
		documenttest.WantError(s.T, fault, want)
	}
	return ofBundle
}
