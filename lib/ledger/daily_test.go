package ledger

import (
	"strings"
	"testing"
	"time"
)

func TestTheFirstCheckpointOfADayStands(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	first := f.checkpoint()
	f.ok(f.KeepDaily(f.ctx, epoch, first))
	f.add(entry(3))
	f.ok(f.KeepDaily(f.ctx, epoch.Add(14*time.Hour).In(time.FixedZone("east", 8*60*60)), f.checkpoint()))
	f.equal("the day's checkpoint", f.read("checkpoints/2027-01-31"), first.Note)
	f.checkLog(4)
}

func TestAuditHoldsTheLiveCheckpointToEachDays(t *testing.T) {
	t.Parallel()
	const key = "checkpoints/2027-01-31"
	// cutOff takes away all that came after the third leaf, so that the log agrees with itself.
	cutOff := func(f *fixture, old []byte) {
		f.overwrite(checkpointKey, old)
		f.restoreRows(nil)
		for _, key := range []string{commitKey(3), "ledger/tile/0/000.p/5", "ledger/tile/entries/000.p/5"} {
			f.remove(key)
		}
	}
	for want, damage := range map[string]func(f *fixture, old []byte){
		"ledger/checkpoint: has gone back: it has 3 leaves, and " + key + " has 5": cutOff,
		key + ": disagrees with the log about the root at size 5": func(f *fixture, old []byte) {
			cutOff(f, old)
			f.add(entries(10, 14)...)
			f.ok(f.KeepDaily(f.ctx, epoch.AddDate(0, 0, 1), f.checkpoint())) // a later day's does not excuse it
		},
		key + ": is not signed":       func(f *fixture, _ []byte) { f.overwrite(key, newFixture(f.t).read(checkpointKey)) },
		key + ": is not a checkpoint": func(f *fixture, _ []byte) { f.overwrite(key, nil) },
		key + ": is write-once":       func(f *fixture, _ []byte) { f.objects = rewritten{f.objects, key} },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 3)
			old := f.read(checkpointKey)
			f.add(entries(3, 5)...)
			f.ok(f.KeepDaily(f.ctx, epoch, f.checkpoint()))
			damage(f, old)
			faults := must(f.Audit(f.ctx, f.publicKeys(), nil)).Faults
			if len(faults) != 1 || !strings.HasPrefix(faults[0].Error(), want) {
				t.Fatalf("got %v", faults)
			}
		})
	}
}
