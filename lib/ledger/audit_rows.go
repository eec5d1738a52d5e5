package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// checkRows holds every row to the leaf that it names, then looks for rows that
// the watermark vouches for in vain. A table cannot list its partitions, so this
// reads those that the log's deployments and kinds give rise to.
func (a *auditor) checkRows(ctx context.Context) error {
	var newestRows sync.Map // series to leaf index
	checks := map[string]func(context.Context, port.Row) error{}
	for n := range uint32(attemptPartitions) {
		checks[attemptPartition(n)] = a.checkSlotRow
	}
	for d := range a.tips {
		chain := a.facts.chain(d)
		checks[chainPartition(d)] = func(ctx context.Context, row port.Row) error { return a.checkChainRow(ctx, chain, row) }
	}
	for _, partition := range derivedPartitions() {
		checks[partition] = a.checkDerivedRow
	}
	kinds := map[string]bool{anyKind: true}
	for s := range a.newest {
		kinds[s.kind] = true
	}
	for kind := range kinds {
		checks[newestPartition(kind)] = func(ctx context.Context, row port.Row) error {
			leaf, err := parseNewestRow(row, kind)
			if err != nil {
				return err
			}
			newestRows.Store(series{leaf.Deployment, kind}, leaf.Index)
			return a.withFact(ctx, row.RowKey, leaf.Index, func(f *fact) bool { return !f.contradicts(leaf.data) })
		}
	}
	var steps []func(context.Context) error
	for partition, check := range checks {
		steps = append(steps, func(ctx context.Context) error { return a.checkPartition(ctx, partition, check) })
	}
	if err := fanout.Together(ctx, steps...); err != nil {
		return err
	}

	a.checkDueRows()
	for s, want := range a.newest {
		stored, _ := newestRows.Load(s)
		if got, ok := stored.(int64); !ok || got < want {
			a.faultf(atRow(newestKey(s.Deployment, s.kind)), "is missing or out of date: leaf %d is newer", want)
		}
	}
	unread := false // such a leaf may be the first of any later one's slot
	for index, f := range a.facts.leaves[:a.indexed] {
		if unread = unread || !f.known(); !unread && f.slotRowsDue != 0 {
			a.faultf(atLeaf(int64(index)), "has no row for its attempt_id")
		}
		if f.known() && !f.hasChainRow {
			a.faultf(atLeaf(int64(index)), "has no row in its deployment's chain")
		}
	}
	return nil
}

func (a *auditor) checkPartition(ctx context.Context, partition string, check func(context.Context, port.Row) error) error {
	var count int64
	for row, err := range a.ledger.rows.Query(ctx, port.Range{Partition: partition}) {
		if err != nil {
			return fmt.Errorf("reading the rows %s: %w", partition, err)
		}
		err = check(ctx, row)
		if a.mending && isFault(err) {
			a.removed.Add(1)
			err = a.ledger.rows.Delete(ctx, row.RowKey)
		}
		if err := a.note(err); err != nil {
			return err
		}
		count++
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.report.Rows += count
	return nil
}

func (a *auditor) checkSlotRow(ctx context.Context, row port.Row) error {
	index, err := parseSlotRow(row)
	if err != nil {
		return err
	}
	both := slotKeys(row.Sort)
	which := slices.Index(both[:], row.RowKey)
	if which < 0 {
		return faultf(atRow(row.RowKey), "is in the wrong partition")
	}
	slot := slotStamp(row.Sort)
	return a.withFact(ctx, row.RowKey, index, func(f *fact) bool {
		// A row for a later leaf of the slot is out of date, which counts as missing.
		if f.slot == slot {
			f.slotRowsDue &^= 1 << which
		}
		return f.slot == slot
	})
}

// checkChainRow need not parse a row that has the bytes of a leaf that was parsed.
func (a *auditor) checkChainRow(ctx context.Context, chain uint32, row port.Row) error {
	index, err := parseIndex(row.RowKey, row.Sort)
	if err != nil {
		return err
	}
	sum := stampOf(tlog.RecordHash(row.Value))
	return a.withFact(ctx, row.RowKey, index, func(f *fact) bool {
		agrees := f.leaf == sum && f.chain == chain && row.Sort == padded(index)
		f.hasChainRow = f.hasChainRow || agrees
		return agrees
	})
}
