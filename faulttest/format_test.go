package faulttest

import (
	"archive/zip"
	"bytes"
	"context"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

var newFixture = flag.String("new-fixture", "", "first write today's format to this file, such as testdata/format-3.zip")

const fixtureNotice = "A state folder for rollcall's tests. Every key and credential in it is a published test key. Trust none of them.\n"

// writeFixture makes a store with every kind of record, which has been through a restore.
func writeFixture(t *testing.T, name string) {
	f, ctx := newFolder(t, t.TempDir()), t.Context()
	_, credentials := challengetest.NewAuthority(t)
	f.deploy(credentials)
	operator := &operate.Operator{Reader: f.reader, Front: f.reader, Actor: "test", Keys: []document.Signer{f.docs.Root}}
	_, changes, err := operator.RotateLedger(ctx)
	f.ok(errorOf(changes, err))
	f.submit(f.docs.Revocation([]string{document.Digest(f.docs.Contract())}, nil), f.docs.Resign(f.docs.Outside, f.docs.Inventory(2)))
	f.ok(document.First(f.reader.Seal(ctx, f.docs.Deployment, "test"), f.store.Close(), os.Remove(filepath.Join(f.dir, "rollcall.db"))))
	f.open()
	f.ok(f.store.RemakeDatabase())
	_, err = f.reader.Recover(ctx, "test", "for the fixture")
	f.ok(document.First(err, f.reader.Sweep(ctx)))
	f.reader.Reconcile(ctx, pipeline.Request{Deployment: f.docs.Deployment, Trigger: "test"})
	f.dir = t.TempDir()
	request := backup.Request{Root: f.docs.Root, Actor: "test", Reason: "for the fixture"}
	request.Gates = []operate.Seen{{Admission: lastAdmission(t, f.store.Objects, f.docs.Deployment)}}
	request.Gates[0].Admission.Revocations = trust.Revocations{{Ref: request.Gates[0].Admission.Policy.Ref, Thumbprints: []string{f.docs.NewKey(document.P256, "lost").Key().Thumbprint()}}}
	must(backup.Restore(ctx, f.store, f.dir, request))(t)
	f.ok(document.First(f.store.Close(), os.RemoveAll(filepath.Join(f.dir, "locks")), os.WriteFile(filepath.Join(f.dir, "TEST-KEYS.txt"), []byte(fixtureNotice), 0o600)))

	// A fixture is never written over, since later versions must still open it.
	file := must(os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))(t)
	archive := zip.NewWriter(file)
	f.ok(document.First(archive.AddFS(os.DirFS(f.dir)), archive.Close(), file.Close()))
}

func unpack(t *testing.T, name string) *folder {
	archive := must(zip.OpenReader(name))(t)
	defer archive.Close()
	f := &folder{TB: t, dir: t.TempDir()}
	f.ok(os.CopyFS(f.dir, archive))
	f.open()
	return f
}

func TestEveryFormatOpens(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, *newFixture)
	}
	fixtures := must(filepath.Glob("testdata/format-*.zip"))(t)
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, name := range fixtures {
		f, b := unpack(t, name), breaches{}
		b.audit(t, f.reader)
		before, kinds := f.leaves(), map[string]bool{}
		for _, leaf := range before {
			kinds[must(f.reader.ReadRecord(t.Context(), leaf.RecordSHA256))(t).Kind] = true
		}
		documenttest.WantEqual(t, "kinds of record", len(kinds), 8)

		f.reader.Clock = func() time.Time { return before[len(before)-1].LoggedAt.Instant().Add(time.Minute) }
		f.reader.Collect = func(context.Context, challenge.Request) (*challenge.Reply, error) { return nil, errInjected }
		result := f.reader.Reconcile(t.Context(), pipeline.Request{Deployment: before[0].Deployment})
		documenttest.WantEqual(t, "a new run", result.Reason, string(trust.ContractRevoked))
		documenttest.WantEqual(t, "its nonce", must(f.reader.ReadRecord(t.Context(), result.RecordSHA256))(t).Run.Challenges[0].Disposition, record.Reserved)
		documenttest.WantEqual(t, "leaves", len(f.leaves()), len(before)+1)
		b.audit(t, f.reader)
		b.report(t)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	ctx := t.Context()
	// A later version may have members that this one does not know.
	newer := func(data []byte) []byte { return bytes.Replace(data, []byte(`.v1"`), []byte(`.v9","novel":1`), 1) }
	for name, read := range map[string]func(*folder) error{
		"folder": func(f *folder) error {
			f.ok(os.WriteFile(filepath.Join(f.dir, "rollcall.json"), []byte(`{"format_version":3}`), 0o600))
			_, err := embedded.Open(f.dir)
			return err
		},
		"database": func(f *folder) error {
			db := must(sql.Open("sqlite", filepath.Join(f.dir, "rollcall.db")))(f)
			must(db.Exec("PRAGMA user_version = 2"))(f)
			f.ok(db.Close())
			return f.reader.CheckReplay(ctx)
		},
		"table": func(f *folder) error {
			f.ok(f.store.Rows.Put(ctx, port.Row{RowKey: port.RowKey{Partition: "ledger/state", Sort: "watermark"}, Value: []byte("rollcall.rows.v2 novel")}))
			_, err := f.reader.Ledger.Reindex(ctx)
			documenttest.WantError(f, err, "upgrade rollcall")
			return f.reader.Ledger.Sync(ctx)
		},
		"record": func(f *folder) error {
			data := must(f.reader.Ledger.Record(ctx, f.leaves()[0].RecordSHA256))(f)
			_, err := f.reader.ReadRecord(ctx, must(f.reader.Ledger.PutRecord(ctx, newer(data)))(f))
			return err
		},
		"admission": func(f *folder) error {
			d := f.leaves()[0].Deployment
			_, err := trust.ParseAdmission(newer(must(f.store.Objects.Get(ctx, trust.AdmissionKey(d, 1)))(f)), d, 1)
			return err
		},
		"commit": func(f *folder) error {
			f.ok(f.store.Objects.Create(ctx, fmt.Sprintf("commits/%019d", len(f.leaves())), newer(must(f.store.Objects.Get(ctx, "commits/"+strings.Repeat("0", 19)))(f))))
			return f.reader.Ledger.Sync(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			documenttest.WantError(t, read(unpack(t, "testdata/format-1.zip")), "upgrade rollcall")
		})
	}
}
