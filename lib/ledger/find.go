package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/fanout"
)

// Find returns the leaves of those attempts that the published checkpoint covers.
func (l *Ledger) Find(ctx context.Context, attemptIDs ...string) (map[string]Leaf, error) {
	v, err := l.view(ctx)
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(slices.Clone(attemptIDs), func(id string) bool { return !isAttemptID(id) })
	keys := attemptKeys(ids)
	rows, _, err := l.getRows(ctx, keys...)
	if err != nil {
		return nil, err
	}
	firsts, err := firstLeaves(rows, keys)
	if err != nil {
		return nil, err
	}
	logged, err := v.attempts(ctx, ids, firsts)
	if err != nil {
		return nil, err
	}
	found := make(map[string]Leaf, len(logged))
	for id, leaf := range logged {
		found[id] = leaf.Leaf
	}
	return found, nil
}

// attempts returns the leaves that have these ids. One with a slot to itself is
// where its row says. Others are sought from the first leaf that could have them.
func (v view) attempts(ctx context.Context, ids []string, firsts map[string]int64) (map[string]*stored, error) {
	var alone, sought []string
	var at []int64
	from := v.indexed
	for _, id := range ids {
		slot := slotOf(id)
		first, ok := firsts[slot]
		switch ok = ok && first < v.indexed; {
		case ok && slot == id:
			alone, at = append(alone, id), append(at, first)
		case ok:
			sought, from = append(sought, id), min(from, first)
		case v.indexed < v.N:
			sought = append(sought, id)
		}
	}
	var leaves []*stored
	var shared map[string]*stored
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		leaves, err = v.leavesAt(ctx, at...)
		return err
	}, func(ctx context.Context) (err error) {
		shared, err = v.seek(ctx, sought, from)
		return err
	})
	if err != nil {
		return nil, err
	}
	found := make(map[string]*stored, len(ids))
	maps.Copy(found, shared)
	for i, id := range alone {
		if found[id] = leaves[i]; leaves[i].AttemptID != id {
			return nil, faultf(atSlot(id), "points to leaf %d, which is another attempt's", at[i])
		}
	}
	return found, nil
}

// seek reads the leaves, starting at from, that the attempt column does not rule out.
func (v view) seek(ctx context.Context, ids []string, from int64) (map[string]*stored, error) {
	missing, cells := make(map[string]bool, len(ids)), make(map[uint32]bool, len(ids))
	for _, id := range ids {
		missing[id], cells[cellOf(id)] = true, true
	}
	if len(missing) == 0 {
		return nil, nil
	}
	found := map[string]*stored{}
	for leaf, err := range v.sift(ctx, span{lo: from, hi: v.N}, []sieve{{column: attemptColumn, keeps: func(cell uint32) bool { return cells[cell] }}}) {
		if err != nil {
			return nil, err
		}
		if missing[leaf.AttemptID] {
			found[leaf.AttemptID] = leaf
			if delete(missing, leaf.AttemptID); len(missing) == 0 {
				break
			}
		}
	}
	return found, nil
}
