package ledger

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
)

func TestALongCatchUpGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	const size = noteEvery + 60
	f := newFixture(t)
	for n := range size {
		f.add(entry(n))
	}
	kept := f.checkpoint()

	// briefSync is a process that has time to read fewer commits than the log has.
	briefSync := func() error {
		var read atomic.Int64
		return f.through(func(call porttest.Call, do func() error) error {
			if call.Method == "Objects.Get" && strings.HasPrefix(call.Key, commitPrefix) && read.Add(1) > noteEvery+10 {
				return errInjected
			}
			return do()
		}).Sync(f.ctx)
	}
	for _, planted := range []int64{0, 100, 5000} { // no note, one whose tiles are gone, and one of no commit
		f.remove(checkpointKey)
		f.remove("ledger/tile")
		if planted > 0 {
			f.ok(f.rows.Put(f.ctx, port.Row{RowKey: resumeKey, Version: planted, Value: []byte("followed")}))
		}
		if err := briefSync(); !errors.Is(err, errInjected) {
			t.Fatalf("the first try gave %v", err)
		}
		f.ok(briefSync())
		f.equal("the tree", f.checkpoint().head(), kept.head())
		f.equal("the note", f.row(resumeKey).Version, int64(0))
		f.audit(size)
	}
}
