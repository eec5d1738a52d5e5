package backup_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// inBackup opens the backup for as long as do runs.
func (s *site) inBackup(do func(*embedded.Store, *pipeline.Pipeline)) {
	store := must(embedded.Open(s.saved))(s.T)
	defer store.Close()
	do(store, pipeline.New(store.Backend, store.Root, store.LedgerOrigin))
}

// wantBackup audits it as an auditor would.
func (s *site) wantBackup(size int64) {
	s.T.Helper()
	s.inBackup(func(_ *embedded.Store, p *pipeline.Pipeline) {
		report := must(audit.Store(s.T.Context(), p.Ledger, p.Objects, s.auditor))(s.T)
		if report.FaultCount > 0 || report.Size != size {
			s.T.Fatalf("got %d leaves and the faults %v, want %d and none", report.Size, report.Faults, size)
		}
	})
}

// seal logs n seals in one commit.
func (s *site) seal(n int) {
	records := make([]*record.Record, n)
	for i := range records {
		records[i] = &record.Record{
			SchemaVersion: record.Schema, AttemptID: record.NewAttemptID(), Kind: record.KindSeal, Status: record.Sealed,
			Deployment: s.Deployment, Time: "2026-01-01T00:00:00Z",
		}
	}
	must(s.p.Recorder.Record(s.T.Context(), records...))(s.T)
}

func TestABackupHasEveryObjectThatCannotBeComputed(t *testing.T) {
	s := newSite(t)
	s.pass()
	_, _, err := s.operator().RotateLedger(t.Context())
	s.ok(err)
	s.ok(s.p.Ledger.KeepDaily(t.Context(), s.Now, must(s.p.Checkpoint(t.Context()))(t)))
	s.wantBackup(4)
	s.wantBackup(s.backUp().Size)
	s.inBackup(func(_ *embedded.Store, p *pipeline.Pipeline) {
		for _, top := range must(os.ReadDir(filepath.Join(s.dir, "objects")))(t) {
			for listed, err := range s.p.Objects.List(t.Context(), top.Name()+"/") {
				if key := must(listed, err)(t).Key; port.FullTileOf(key) == "" && key != "replay/claims" {
					documenttest.WantEqual(t, key, string(must(p.Objects.Get(t.Context(), key))(t)), string(must(s.p.Objects.Get(t.Context(), key))(t)))
				}
			}
		}
	})
}

func TestARepeatWritesOnlyWhatIsNew(t *testing.T) {
	s := newSite(t)
	documenttest.WantEqual(t, "objects written with nothing new", s.backUp().Written, 0)
	s.seal(1)
	documenttest.WantEqual(t, "a record, a commit, two tiles and the checkpoint", s.backUp().Written, 5)
}

func TestABackupOfABusyStoreIsWhole(t *testing.T) {
	s := newSite(t)
	var busy sync.WaitGroup
	done := make(chan struct{})
	busy.Go(func() {
		defer close(done)
		for version := range int64(25) {
			if _, err := s.p.Submit(t.Context(), files(s.Inventory(2+version)), "test"); err != nil {
				t.Error(err)
			}
		}
	})
	defer busy.Wait()
	for ended := false; !ended; {
		select {
		case <-done:
			ended = true
		default:
		}
		s.wantBackup(s.backUp().Size)
	}
	s.wantBackup(29)
}

func TestTheStoreMayBePrunedDuringABackup(t *testing.T) {
	s := newSite(t)
	s.seal(250)
	partial := filepath.Join(s.dir, "objects/ledger/tile/entries/000.p/254")
	must(os.Stat(partial))(t)
	var once sync.Once
	source := porttest.Intercept(s.store.Backend, func(call porttest.Call, do func() error) error {
		if strings.HasPrefix(call.Key, "commits/") {
			once.Do(func() {
				s.submit(s.Inventory(2), s.Inventory(3), s.Inventory(4))
			})
		}
		return do()
	})
	to := memory.New(s.p.Clock)
	to.ContractKeys, to.LedgerKeys = s.store.ContractKeys, s.store.LedgerKeys
	copied := must(backup.Copy(t.Context(), pipeline.New(source, s.store.Root, s.store.LedgerOrigin), to, func() error { return nil }))(t)
	_, err := os.Stat(partial)
	documenttest.WantEqual(t, "the checkpoint's own tile was pruned", errors.Is(err, os.ErrNotExist), true)
	documenttest.WantEqual(t, "the size", copied.Size, 254)

	// The backup in the folder had partial tiles of its own, and sheds them too.
	s.wantBackup(s.backUp().Size)
	documenttest.WantEqual(t, "replaced tiles", len(must(filepath.Glob(filepath.Join(s.saved, "objects/ledger/tile/*/000.p/*")))(t)), 1) // that of level 1
}

func TestMissingTilesAreRebuiltFromTheCommits(t *testing.T) {
	s := newSite(t)
	s.seal(300)
	s.backUp()
	for _, dir := range []string{s.dir, s.saved} {
		s.ok(os.RemoveAll(filepath.Join(dir, "objects/ledger/tile")))
	}
	s.wantBackup(s.backUp().Size)
	s.ok(s.p.Ledger.RebuildTiles(t.Context(), must(s.p.Checkpoint(t.Context()))(t)))
	s.audit(nil, false, "")
}

func TestDamageInTheStoreDoesNotSpoilItsBackup(t *testing.T) {
	s := newSite(t)
	second := s.Inventory(2)
	s.submit(second)
	stored := must(filepath.Glob(filepath.Join(s.dir, "objects/documents", second.Digest(), "*")))(t)[0]
	s.ok(os.Remove(stored))
	_, err := backup.Take(t.Context(), s.store, s.saved)
	documenttest.WantError(t, err, second.Digest())
	s.inBackup(func(store *embedded.Store, _ *pipeline.Pipeline) {
		documenttest.WantEqual(t, "unfinished", store.Unfinished(), true)
	})
	s.lose()
	documenttest.WantEqual(t, "the leaves kept", s.restore(s.request()).KeptSize, 4)
}

func TestAStoreThatWentBackDoesNotReplaceItsBackup(t *testing.T) {
	s := newSite(t)
	older := filepath.Join(t.TempDir(), "older")
	s.ok(os.CopyFS(older, os.DirFS(s.dir)))
	s.seal(2)
	s.backUp()
	s.open(older)
	for _, want := range []string{"the store has 4 leaves, and its backup 6", "is not the tree that the commits lead to", "do not lead to the root"} {
		_, err := backup.Take(t.Context(), s.store, s.saved)
		documenttest.WantError(t, err, want)
		s.wantBackup(6)
		s.seal(2)
	}
}

func TestABackupRefusesEveryWrite(t *testing.T) {
	newSite(t).inBackup(func(store *embedded.Store, p *pipeline.Pipeline) {
		ctx, row := context.Background(), port.Row{RowKey: port.RowKey{Partition: "p", Sort: "s"}}
		_, signing := must(store.LedgerKeys.Signers(ctx))(t)[0].SignDigest(ctx, [32]byte{})
		for i, err := range []error{
			signing, p.Objects.Create(ctx, trust.RootKey(1), nil), p.Objects.Update(ctx, "heads/x", nil), p.Rows.Put(ctx, row), p.Rows.Swap(ctx, row),
			p.Rows.Delete(ctx, row.RowKey), p.CheckReplay(ctx), p.Queue.Send(ctx, port.Verify, nil, 0), p.Secrets.Put(ctx, "x", nil),
			p.Objects.DeletePartialTiles(ctx, "ledger/tile/0/000"), store.RemakeDatabase(),
		} {
			if !errors.Is(err, embedded.ErrBackup) {
				t.Errorf("write %d gave %v", i, err)
			}
		}
	})
}
