package ledger

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

var (
	epoch       = time.Date(2027, 1, 31, 9, 0, 0, 0, time.UTC)
	record      = []byte(`{"what":"a record"}`)
	deployments = []document.Deployment{
		{AgentID: "support", Environment: "prod"},
		{AgentID: "support", Environment: "staging"},
		{AgentID: "größe/\"x\"\n<\u2028>", Environment: "prod"},
		{},
	}
)

// attemptID gives a third of all attempts a slot each. The others share two slots
// in each hundred.
func attemptID(n int) string {
	if n%3 == 1 {
		return fmt.Sprintf("attempt-%d", n)
	}
	return fmt.Sprintf("%08x-%02x00-7000-8000-%012x", n/100, n%3, n)
}

func attemptKey(id string) port.RowKey { return slotKeys(slotOf(id))[0] }

// entry is the nth of an endless supply, a second apart.
func entry(n int) Entry {
	return Entry{
		AttemptID:    attemptID(n),
		Kind:         []string{"verification", "verification", "admission"}[n%3],
		Time:         document.TimeOf(second(n)),
		Deployment:   deployments[n%len(deployments)],
		Status:       []string{"PASS", "FAIL", "PASS", "PASS", "ERROR"}[n%5],
		RecordSHA256: document.Digest(record),
	}
}

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func entries(from, to int) (list []Entry) {
	for n := from; n < to; n++ {
		list = append(list, entry(n))
	}
	return list
}

// fixture is a ledger on a store of its own.
type fixture struct {
	*Ledger
	t     testing.TB
	ctx   context.Context
	dir   string
	store *embedded.Store
}

// newFixture appends entries in batches that end at the given sizes.
func newFixture(t testing.TB, sizes ...int) *fixture {
	t.Helper()
	f := &fixture{t: t, ctx: t.Context(), dir: filepath.Join(t.TempDir(), "state")}
	f.store = must(embedded.Init(f.dir, must(document.GenerateKey(document.P256, "")).Key()))
	t.Cleanup(func() { f.ok(f.store.Close()) })
	f.Ledger = f.on(f.store.Backend)
	must(f.PutRecord(f.ctx, record))
	f.ok(f.Sync(f.ctx))
	from := 0
	for _, to := range sizes {
		f.add(entries(from, to)...)
		from = to
	}
	return f
}

// on opens the same log as another process would.
func (f *fixture) on(b port.Backend) *Ledger {
	return New(f.store.LedgerOrigin, b.Objects, b.Rows, b.LedgerKeys)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) add(list ...Entry) []Leaf {
	f.t.Helper()
	leaves, err := f.Append(f.ctx, epoch, list...)
	f.ok(err)
	return leaves
}

func (f *fixture) publicKeys() []document.Key { return must(f.loadKeys(f.ctx)).public }

func (f *fixture) checkpoint() Checkpoint { return must(f.Checkpoint(f.ctx, f.publicKeys()...)) }

func (f *fixture) list(filter Filter) (leaves []Leaf) {
	f.t.Helper()
	for leaf, err := range f.Leaves(f.ctx, filter) {
		f.ok(err)
		leaves = append(leaves, leaf)
	}
	return leaves
}

// checkLog ends every storage test. It audits the log, holds every kind of
// query to what the audit saw, and returns the leaves.
func (f *fixture) checkLog(size int) []Leaf {
	f.t.Helper()
	leaves := f.audit(size)
	f.equal("all leaves", f.list(Filter{}), leaves)
	for _, d := range deployments[:3] {
		f.checkFilter(leaves, Filter{AgentID: d.AgentID, Environment: d.Environment})
	}
	for _, kind := range []string{"", "admission"} {
		want := map[document.Deployment]Leaf{}
		for _, leaf := range leaves {
			if kind == "" || kind == leaf.Kind {
				want[leaf.Deployment] = leaf
			}
		}
		f.equal("latest "+kind, must(f.Latest(f.ctx, kind)), want)
		for _, d := range deployments {
			leaf, found, err := f.LatestOf(f.ctx, d, kind)
			f.ok(err)
			f.equal("latest of "+d.String(), []any{leaf, found}, []any{want[d], want[d].Seq > 0})
		}
	}
	ids, want := []string{"unknown", "", "No Attempt", entry(size).AttemptID}, map[string]Leaf{}
	for _, leaf := range leaves {
		ids, want[leaf.AttemptID] = append(ids, leaf.AttemptID), leaf
	}
	f.equal("found", must(f.Find(f.ctx, ids...)), want)
	return leaves
}

func (f *fixture) audit(size int) (leaves []Leaf) {
	f.t.Helper()
	report, err := f.Audit(f.ctx, f.publicKeys(), func(leaf Leaf, _ []byte) error {
		leaves = append(leaves, leaf)
		return nil
	})
	f.ok(err)
	if report.TotalFaults > 0 || len(leaves) != size || report.Checkpoint.Size != int64(size) {
		f.t.Fatalf("the audit saw %d leaves of %d, and the faults %v", len(leaves), size, report.Faults)
	}
	return leaves
}

func (f *fixture) checkFilter(all []Leaf, filter Filter) {
	f.t.Helper()
	var want []Leaf
	for _, leaf := range all {
		at := leaf.LoggedAt.Instant()
		if fits(filter.AgentID, leaf.AgentID) && fits(filter.Environment, leaf.Environment) &&
			fits(filter.Kind, leaf.Kind) && fits(filter.Status, leaf.Status) &&
			!at.Before(filter.Since) && (filter.Until.IsZero() || at.Before(filter.Until)) {
			want = append(want, leaf)
		}
	}
	if filter.Descending {
		slices.Reverse(want)
	}
	f.equal(fmt.Sprintf("%+v", filter), f.list(filter), want)
}

// Equal spares cmp its reflection.
func (l Leaf) Equal(other Leaf) bool { return l == other }

func (f *fixture) path(key string) string { return filepath.Join(f.dir, "objects", key) }

func (f *fixture) read(key string) []byte { return must(os.ReadFile(f.path(key))) }

func (f *fixture) remove(key string) { f.ok(os.RemoveAll(f.path(key))) }

func (f *fixture) overwrite(key string, data []byte) {
	f.remove(key)
	f.ok(os.MkdirAll(filepath.Dir(f.path(key)), 0o700))
	f.ok(os.WriteFile(f.path(key), data, 0o600))
}

func (f *fixture) replace(key, old, with string) {
	f.t.Helper()
	before, after, found := strings.Cut(string(f.read(key)), old)
	if !found {
		f.t.Fatalf("%s has no %q", key, old)
	}
	f.overwrite(key, []byte(before+with+after))
}

func (f *fixture) flipBit(key string) {
	data := f.read(key)
	data[len(data)/2] ^= 1
	f.overwrite(key, data)
}

// allRows is a backup of the index.
func (f *fixture) allRows() (rows []port.Row) {
	partitions := []string{watermarkKey.Partition, newestPartition(""), newestPartition("admission"), newestPartition("verification")}
	for n := range uint32(attemptPartitions) {
		partitions = append(partitions, attemptPartition(n))
	}
	for _, d := range deployments {
		partitions = append(partitions, chainPartition(d))
	}
	for _, partition := range partitions {
		for row, err := range f.rows.Query(f.ctx, port.Range{Partition: partition}) {
			f.ok(err)
			rows = append(rows, row)
		}
	}
	return rows
}

func (f *fixture) restoreRows(backup []port.Row) {
	for _, row := range f.allRows() {
		f.deleteRow(row.RowKey)
	}
	f.ok(f.rows.Put(f.ctx, backup...))
}

func (f *fixture) row(key port.RowKey) port.Row { return must(f.rows.Get(f.ctx, key))[key] }

func (f *fixture) deleteRow(key port.RowKey) { f.ok(f.rows.Delete(f.ctx, key)) }

func (f *fixture) setRow(row port.Row) {
	f.deleteRow(row.RowKey)
	f.ok(f.rows.Put(f.ctx, row))
}

func (f *fixture) replaceInRow(key port.RowKey, old, with string) {
	row := f.row(key)
	row.Value = []byte(strings.Replace(string(row.Value), old, with, 1))
	f.setRow(row)
}

// chainKey names the chain row of entry(n), where that is leaf n.
func chainKey(n int) port.RowKey {
	return port.RowKey{Partition: chainPartition(entry(n).Deployment), Sort: padded(int64(n))}
}
