package ledger

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/port"
)

// dueRow is a column's or a tag's row, as the leaf that it is named for makes it.
type dueRow struct {
	index int64
	value fingerprint
	seen  bool
}

func derivedPartitions() []string {
	partitions := tagPartitions()
	for _, c := range columns {
		partitions = append(partitions, c.partition())
	}
	return partitions
}

// expect takes the leaves in order.
func (a *auditor) expect(item audited) {
	for _, row := range item.rows {
		a.due[row.Partition] = append(a.due[row.Partition], dueRow{index: item.leaf.Index, value: fingerprintOf(row.Value)})
	}
}

func (a *auditor) checkDerivedRow(ctx context.Context, row port.Row) error {
	index, err := parseIndex(row.RowKey, row.Sort)
	if err != nil {
		return err
	}
	due := a.due[row.Partition]
	i, found := slices.BinarySearchFunc(due, index, func(r dueRow, index int64) int { return cmp.Compare(r.index, index) })
	return a.withFact(ctx, row.RowKey, index, func(f *fact) bool {
		switch {
		case row.Sort != padded(index):
			return false
		case found && due[i].value == fingerprintOf(row.Value):
			due[i].seen = true
			return true
		case row.Partition == sharedTags && bytes.Equal(row.Value, untagged):
			// It slows searches down, and misleads none.
			f.untagged = true
			return !a.mending || f.opaque
		default:
			return !found && (f.opaque || index >= a.tree.N)
		}
	})
}

func (a *auditor) checkDueRows() {
	for _, partition := range derivedPartitions() {
		for _, row := range a.due[partition] {
			excused := a.facts.leaves[row.index].untagged && strings.HasPrefix(partition, tagPrefix)
			if !row.seen && row.index < a.indexed && !excused {
				a.faultf(atRow(port.RowKey{Partition: partition, Sort: padded(row.index)}), "is missing or wrong")
			}
		}
	}
}
