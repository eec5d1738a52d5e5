package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// audited is a leaf on its way through the audit. A nil leaf stands for any that
// could not be read.
type audited struct {
	leaf   *stored
	record []byte
	rows   []port.Row // of the columns and the tags
	fact   fact
	err    error
}

func (a *auditor) checkLeaves(ctx context.Context) error {
	a.tips, a.newest, a.due = map[document.Deployment]*stored{}, map[series]int64{}, map[string][]dueRow{}
	err := a.walk(ctx, span{hi: a.tree.N}, func(item audited) {
		item.fact.chain = a.facts.chain(item.leaf.Deployment)
		a.facts.leaves[item.leaf.Index] = item.fact
		a.expect(item)
		for _, s := range item.leaf.series() {
			if item.leaf.Index < a.indexed || a.mending {
				a.newest[s] = item.leaf.Index
			}
		}
	})
	a.report.Deployments = int64(len(a.tips))
	return err
}

// walk reads a span's entry bundles, and so every hash tile above them, and its
// records. Reading and hashing run ahead on all cores; the rules that depend on
// order run here. It calls sound for each leaf that it could read.
func (a *auditor) walk(ctx context.Context, s span, sound func(audited)) error {
	items := func(yield func(audited) bool) {
		for bundle, err := range eachBundle(ctx, a.tree, s, parseBundle) {
			if err != nil {
				bundle = []audited{{err: err}}
			}
			for _, item := range bundle {
				if inside := item.leaf == nil || s.lo <= item.leaf.Index && item.leaf.Index < s.hi; inside && !yield(item) {
					return
				}
			}
		}
	}
	next := s.lo
	for item, err := range fanout.Ahead(ctx, fanout.Width, items, a.readRecord) {
		if err := a.note(err); err != nil {
			return err
		}
		if item.leaf == nil {
			continue
		}
		if item.leaf.Index != next {
			a.gap = item.leaf.Index
		}
		next = item.leaf.Index + 1
		a.checkOrder(item.leaf)
		if sound(item); err != nil {
			continue
		}
		if a.report.Records++; a.visit != nil {
			if err := a.visit(item.leaf.Leaf, item.record); err != nil {
				a.faultf(atLeaf(item.leaf.Index), "%v", err)
			}
		}
	}
	return nil
}

func (a *auditor) checkOrder(leaf *stored) {
	loggedAt := leaf.LoggedAt.Instant()
	if loggedAt.Before(a.clock) {
		a.faultf(atLeaf(leaf.Index), "has a logged_at, %s, before the previous leaf's", leaf.LoggedAt)
	}
	// A chain may have run through leaves that could not be read.
	if tip := a.tips[leaf.Deployment]; a.gap == 0 || tip != nil && tip.Index >= a.gap {
		if err := leaf.follows(tip); err != nil {
			a.faultf(atLeaf(leaf.Index), "%v", err)
		}
	}
	a.report.Leaves++
	a.clock, a.tips[leaf.Deployment] = loggedAt, leaf
}

func parseBundle(n int64, bundle [][]byte, hashes []byte) []audited {
	items, leaves := make([]audited, len(bundle)), make([]*stored, 0, len(bundle))
	for i, data := range bundle {
		index := n*tileWidth + int64(i)
		if leaf, err := ParseLeaf(index, data); err != nil {
			items[i].err = faultf(atLeaf(index), "%v", err)
		} else {
			items[i].leaf = &stored{leaf, bytes.Clone(data), tlog.Hash(hashes[i*tlog.HashSize:])} // a tip must not pin its bundle
			items[i].fact, leaves = factOf(items[i].leaf), append(leaves, items[i].leaf)
		}
	}
	if len(items) == tileWidth {
		last := &items[tileWidth-1]
		last.rows, last.fact.opaque = columnRows(leaves), len(leaves) < tileWidth
	}
	return items
}

func (a *auditor) readRecord(ctx context.Context, item audited) (audited, error) {
	if item.leaf == nil {
		return item, item.err
	}
	// Damage to what the tags come from is for the visitor to report.
	tags, err := a.ledger.tagRows(ctx, item.leaf.Leaf)
	if err != nil && !isFault(err) {
		return item, err
	}
	if item.rows, item.fact.opaque = append(item.rows, tags...), item.fact.opaque || err != nil; a.mending {
		return item, nil
	}
	item.record, err = a.ledger.Record(ctx, item.leaf.RecordSHA256)
	if errors.Is(err, port.ErrNotFound) {
		err = faultf(recordKey(item.leaf.RecordSHA256), "is missing; leaf %d names it", item.leaf.Index)
	}
	return item, err
}

// checkAttempts finds repeats, and each slot's first leaf, by sorting, which takes
// far less memory than a map.
func (a *auditor) checkAttempts(context.Context) error {
	leaves := a.facts.leaves
	order := make([]int64, 0, a.tree.N)
	for index := range a.tree.N {
		if leaves[index].known() {
			order = append(order, index)
		}
	}
	slices.SortFunc(order, func(i, j int64) int {
		return cmp.Or(bytes.Compare(leaves[i].slot[:], leaves[j].slot[:]), cmp.Compare(leaves[i].attempt, leaves[j].attempt), cmp.Compare(i, j))
	})
	for len(order) > 0 {
		n := 1
		for ; n < len(order) && leaves[order[n]].slot == leaves[order[0]].slot; n++ {
			if leaves[order[n]].attempt == leaves[order[n-1]].attempt {
				a.faultf(atLeaf(order[n]), "repeats the attempt_id of leaf %d", order[n-1])
			}
		}
		leaves[slices.Min(order[:n])].slotRowsDue, order = 0b11, order[n:]
	}
	return nil
}
