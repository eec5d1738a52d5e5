package ledger

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// forge logs a leaf that breaks the rules, as a faulty holder of the key could.
func (f *fixture) forge(spoil func(*stored)) {
	s := must(f.loadSequencer(f.ctx, newTurn(f.rows)))
	f.ok(s.settle(f.ctx))
	drafts := []draft{must(newDraft(entry(int(s.N)), epoch))}
	_, fresh, err := s.plan(f.ctx, must(f.lookUp(f.ctx, drafts)), drafts)
	f.ok(err)
	leaf := fresh[0]
	before := leaf.Leaf
	if spoil(leaf); leaf.Leaf != before {
		leaf.data = must(leaf.Bytes())
	}
	f.ok(s.commit(f.ctx, fresh))
}

// rewritten is a store that keeps versions, and has a second one of a key.
type rewritten struct {
	port.Objects
	key string
}

func (r rewritten) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return func(yield func(port.Listed, error) bool) {
		for listed, err := range r.Objects.List(ctx, prefix) {
			if listed.Key == r.key {
				listed.Rewrites++
			}
			if !yield(listed, err) {
				return
			}
		}
	}
}

type tampering struct {
	name, want string // want is part of a fault
	do         func(*fixture)
}

func changedAndRemoved(keys ...string) (list []tampering) {
	for _, key := range keys {
		list = append(list,
			tampering{"changed " + key, key, func(f *fixture) { f.flipBit(key) }},
			tampering{"removed " + key, key + ": is missing", func(f *fixture) { f.remove(key) }})
	}
	return list
}

func tileTamperings() []tampering {
	return changedAndRemoved("ledger/tile/entries/000", "ledger/tile/entries/001.p/4", "ledger/tile/0/000", "ledger/tile/0/001.p/4", "ledger/tile/1/000.p/1")
}

func objectTamperings() []tampering {
	list := changedAndRemoved(checkpointKey, commitKey(0), commitKey(3), commitKey(10), recordKey(document.Digest(record)))
	for _, key := range []string{"ledger/tile/entries/000.p/3", "ledger/tile/0/000.p/10"} {
		list = append(list,
			tampering{"changed old " + key, key, func(f *fixture) { f.flipBit(key) }},
			tampering{"lengthened old " + key, key, func(f *fixture) { f.overwrite(key, append(f.read(key), 0, 0)) }})
	}
	for _, key := range []string{commitKey(3), "ledger/tile/0/000.p/3", recordKey(document.Digest(record))} {
		list = append(list, tampering{"rewritten " + key, key + ": is write-once", func(f *fixture) { f.objects = rewritten{f.objects, key} }})
	}
	for _, key := range []string{commitKey(1), commitKey(12), commitKey(30), "commits/7", "ledger/tile/0/000.p/13", "ledger/tile/9/000", "ledger/tile/notes"} {
		list = append(list, tampering{"planted " + key, key, func(f *fixture) { f.overwrite(key, f.read(commitKey(0))) }})
	}
	return append(list,
		tampering{"tile of an unpublished commit", "000.p/13: differs", func(f *fixture) {
			f.crash(entry(12))
			f.overwrite("ledger/tile/0/000.p/13", record)
		}},
		tampering{"another log's origin", "has the origin", func(f *fixture) { f.origin += "-2" }},
		tampering{"another log's checkpoint", "not signed", func(f *fixture) { f.overwrite(checkpointKey, newFixture(f.t).read(checkpointKey)) }})
}

func leafTamperings() (list []tampering) {
	for want, spoil := range map[string]func(*stored){
		"has seq 5":                func(l *stored) { l.Seq++ },
		"has seq 3":                func(l *stored) { l.Seq-- },
		"has seq 1":                func(l *stored) { l.Seq, l.Prev = 1, "" },
		"has a prev":               func(l *stored) { l.Prev = document.Digest(nil) },
		"has a logged_at":          func(l *stored) { l.Time, l.LoggedAt = entry(0).Time, entry(0).Time },
		"repeats the attempt_id":   func(l *stored) { l.AttemptID = entry(2).AttemptID },
		"is not in canonical form": func(l *stored) { l.data = bytes.Replace(l.data, []byte(`"seq"`), []byte(`"reason":"","seq"`), 1) },
		"record_sha256":            func(l *stored) { l.RecordSHA256 = "../x" },
	} {
		list = append(list, tampering{want, "leaf 12: " + want, func(f *fixture) { f.forge(spoil) }})
	}
	return list
}

func rowTamperings() []tampering {
	attempt, newest := attemptKey(attemptID(2)), newestKey(deployments[0], "admission")
	copyRow := func(from, to port.RowKey) func(*fixture) {
		return func(f *fixture) {
			row := f.row(from)
			row.RowKey = to
			f.setRow(row)
		}
	}
	return []tampering{
		{"attempt row removed", "leaf 2: has no row for", func(f *fixture) { f.deleteRow(attempt) }},
		{"attempt row for another slot", atRow(attempt), func(f *fixture) { f.setRow(slotRow(attempt, 0)) }},
		{"attempt row for a later leaf", "leaf 2: has no row for", func(f *fixture) { f.setRow(slotRow(attempt, 8)) }},
		{"attempt row past the end", "which no commit holds", func(f *fixture) { f.setRow(slotRow(attempt, 12)) }},
		{"attempt row with no index", "does not hold", func(f *fixture) { f.setRow(port.Row{RowKey: attempt}) }},
		{"attempt row planted", "planted: disagrees", copyRow(attempt, attemptKey("planted"))},
		{"chain row removed", "leaf 8: has no row in", func(f *fixture) { f.deleteRow(chainKey(8)) }},
		{"chain row changed", atRow(chainKey(5)), func(f *fixture) { f.replaceInRow(chainKey(5), "PASS", "FAIL") }},
		{"chain row planted", atRow(chainKey(12)), copyRow(chainKey(0), chainKey(12))},
		{"chain row misfiled", "disagrees with leaf 1", copyRow(chainKey(1), port.RowKey{Partition: chainKey(0).Partition, Sort: padded(1)})},
		{"newest row removed", atRow(newest), func(f *fixture) { f.deleteRow(newest) }},
		{"newest row changed", atRow(newest), func(f *fixture) { f.replaceInRow(newest, `"status":"`, `"status":"X`) }},
		{"newest row rewound", "out of date", func(f *fixture) {
			old := f.row(newest)
			f.add(entry(20))
			f.setRow(old)
		}},
		{"newest row planted", "and kind", copyRow(newest, newestKey(document.Deployment{AgentID: "x"}, "admission"))},
		{"watermark changed", "watermark: disagrees", func(f *fixture) { f.replaceInRow(watermarkKey, "12 ", "10 ") }},
		{"watermark past the end", "watermark: states 13", func(f *fixture) { f.replaceInRow(watermarkKey, "12 ", "13 ") }},
	}
}

func TestAuditNamesTampering(t *testing.T) {
	t.Parallel()
	run := func(list []tampering, sizes ...int) {
		for _, c := range list {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, sizes...)
				c.do(f)
				report := must(f.Audit(f.ctx, f.publicKeys(), nil))
				named := slices.ContainsFunc(report.Faults, func(fault Fault) bool { return strings.Contains(fault.Error(), c.want) })
				if !named || report.TotalFaults == 0 {
					t.Fatalf("got %v; want a fault with %q", report.Faults, c.want)
				}
			})
		}
	}
	run(tileTamperings(), 3, 258, 260)
	run(slices.Concat(objectTamperings(), leafTamperings(), rowTamperings()), 3, 10, 12)
}

func TestAuditCountsAndBoundsItsFaults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 100, 150)
	report := must(f.Audit(f.ctx, f.publicKeys(), func(_ Leaf, got []byte) error { return errors.New(string(got)) }))
	f.equal("faults listed", len(report.Faults), MaxFaults)
	f.equal("the first fault", report.Faults[0], Fault{"leaf 0", string(record)})
	report.Faults = nil
	f.equal("the report", report, Report{
		Checkpoint: f.checkpoint(), Leaves: 150, Records: 150, Commits: 2, Rows: 150 + 2*(50+4) + 3*4, Deployments: 4, TotalFaults: 150,
	})
	f.checkLog(150)
}

func TestOneBadBundleIsOneFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 600)
	f.flipBit("ledger/tile/entries/001")
	report := must(f.Audit(f.ctx, f.publicKeys(), nil))
	f.equal("faults and leaves", []int64{int64(report.TotalFaults), report.Leaves}, []int64{1, 600 - 256})
}
