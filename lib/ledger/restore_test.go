package ledger

import (
	"testing"

	"github.com/rollcall/rollcall/lib/port"
)

func TestARestoredIndexRebuildsItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 10)
	backup, size := f.allRows(), 30
	f.add(entries(10, size)...)
	for _, rows := range [][]port.Row{backup, nil} {
		f.restoreRows(rows)
		all := f.checkLog(size)
		f.equal("rows after reading", len(f.allRows()), len(rows))
		f.equal("the earlier leaf", f.add(entry(20), entry(size))[0], all[20])
		size++
		f.equal("unindexed", must(f.Audit(f.ctx, f.publicKeys(), nil)).Unindexed, int64(0))
		f.checkLog(size)
	}
}

func TestOneBadTipRowBranchesNoChain(t *testing.T) {
	t.Parallel()
	newest := newestKey(deployments[0], anyKind)
	for name, damage := range map[string]func(*fixture){
		"newest row lost":    func(f *fixture) { f.deleteRow(newest) },
		"newest row rewound": func(f *fixture) { f.setRow(port.Row{RowKey: newest, Version: 1, Value: f.row(chainKey(0)).Value}) },
		"chain row lost":     func(f *fixture) { f.deleteRow(chainKey(8)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 12)
			damage(f)
			f.equal("seq", f.add(entry(12))[0].Seq, int64(4))
			must(f.Reindex(f.ctx))
			f.checkLog(13)
		})
	}
}

func TestARewoundCheckpointForksNothing(t *testing.T) {
	t.Parallel()
	for name, rewind := range map[string]func(f *fixture, old []byte){
		"rewound":               func(f *fixture, old []byte) { f.overwrite(checkpointKey, old); f.checkLog(5) },
		"deleted":               func(f *fixture, _ []byte) { f.remove(checkpointKey) },
		"rewound with the rows": func(f *fixture, old []byte) { f.overwrite(checkpointKey, old); f.restoreRows(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 5)
			old := f.read(checkpointKey)
			f.add(entries(5, 9)...)
			f.add(entries(9, 20)...)
			kept := f.checkpoint()
			rewind(f, old)
			f.add(entry(20), entry(6))
			must(f.Prover(f.checkpoint()).Consistency(f.ctx, kept))
			f.checkLog(21)
		})
	}
}

func TestDamageIsNeverSigned(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 257)
	old := f.read(checkpointKey)
	f.add(entries(257, 260)...)
	current := f.read(checkpointKey)
	refuses := func(naming string) {
		t.Helper()
		before := f.read(checkpointKey)
		_, err := f.Append(f.ctx, epoch, entry(260), entry(1), entry(262))
		f.wantFault(err, naming)
		f.equal("the checkpoint", f.read(checkpointKey), before)
	}

	for _, key := range []string{checkpointKey, "ledger/tile/entries/001.p/4", "ledger/tile/0/001.p/4", "ledger/tile/1/000.p/1"} {
		sound := f.read(key)
		f.flipBit(key)
		refuses(key)
		if key != checkpointKey {
			f.remove(key)
			refuses(key)
		}
		f.overwrite(key, sound)
	}

	for key, change := range map[port.RowKey][3]string{
		chainKey(256): {`"status":"`, `"status":"X`, "differs from leaf 256"},
		watermarkKey:  {"260 ", "259 ", "watermark"},
	} {
		sound := f.row(key)
		f.replaceInRow(key, change[0], change[1])
		refuses(change[2])
		f.setRow(sound)
	}
	f.setRow(slotRow(attemptKey(attemptID(1)), 0))
	refuses("another attempt's")
	f.setRow(slotRow(attemptKey(attemptID(1)), 1))
	planted := slotRow(attemptKey(attemptID(262)), 260)
	f.setRow(planted)
	refuses("beyond the log")
	f.deleteRow(planted.RowKey)

	// Behind a rewound checkpoint, a commit is all that stands for its leaves.
	f.overwrite(checkpointKey, old)
	commit := f.read(commitKey(257))
	f.replace(commitKey(257), "PASS", "FAIL")
	refuses(commitKey(257))
	f.remove(commitKey(257))
	refuses("watermark")
	f.overwrite(commitKey(257), commit)
	f.overwrite(checkpointKey, current)
	f.checkLog(260)
}

func TestTheCheckpointNeverGoesBackOrSideways(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	older := f.checkpoint().head()
	f.add(entry(3))
	before, ring := f.checkpoint(), must(f.loadKeys(f.ctx))
	unneeded := func() ([]byte, error) { return nil, errOvertaken }
	f.ok(f.publish(f.ctx, ring, f.tree(older), unneeded))
	for _, fork := range []tree{f.tree(older), f.tree(before.head())} {
		fork.Hash[0]++
		f.wantFault(f.publish(f.ctx, ring, fork, unneeded), checkpointKey)
	}
	f.equal("the checkpoint", f.checkpoint(), before)
	f.checkLog(4)
}

func TestOneLostAttemptRowDoublesNoRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5)
	size := 5
	for _, n := range []int{1, 3} { // alone in its slot, and not
		for _, key := range slotKeys(slotOf(attemptID(n))) {
			f.deleteRow(key)
			f.equal("the leaf that stands", f.add(entry(n))[0].Index, int64(n))
			f.equal("faults", must(f.Audit(f.ctx, f.publicKeys(), nil)).TotalFaults, 1)

			// A later leaf of the slot writes the row again, and too high.
			f.add(entries(size, size+3)...)
			size += 3
			f.equal("the leaf that still stands", f.add(entry(n))[0].Index, int64(n))
			must(f.Reindex(f.ctx))
		}
	}
	f.checkLog(size)
}
