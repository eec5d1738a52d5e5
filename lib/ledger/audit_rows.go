package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"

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
		checks[attemptPartition(n)] = a.checkAttemptRow
	}
	for d := range a.tips {
		checks[chainPartition(d)] = a.checkChainRow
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
	for index, f := range a.facts.leaves[:a.indexed] {
		if f.known() && f.hasAttemptRow != [2]bool{true, true} {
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

func (a *auditor) checkAttemptRow(ctx context.Context, row port.Row) error {
	index, err := parseAttemptRow(row)
	if err != nil {
		return err
	}
	both := attemptRows(row.Sort)
	which := slices.Index(both[:], row.RowKey)
	if which < 0 {
		return faultf(atRow(row.RowKey), "is in the wrong partition")
	}
	attempt := fingerprintOf([]byte(row.Sort))
	return a.withFact(ctx, row.RowKey, index, func(f *fact) bool {
		f.hasAttemptRow[which] = f.hasAttemptRow[which] || f.attempt == attempt
		return f.attempt == attempt
	})
}

func (a *auditor) checkChainRow(ctx context.Context, row port.Row) error {
	leaf, err := parseChainRow(row)
	if err != nil {
		return err
	}
	sum := fingerprintOf(leaf.data)
	return a.withFact(ctx, row.RowKey, leaf.Index, func(f *fact) bool {
		f.hasChainRow = f.hasChainRow || f.leaf == sum
		return f.leaf == sum
	})
}
