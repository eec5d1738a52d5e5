package ledger

import (
	"context"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// Latest returns each deployment's newest published leaf of a kind, or of any
// kind where that is empty. It reads one row for each.
func (l *Ledger) Latest(ctx context.Context, kind string) (map[document.Deployment]Leaf, error) {
	v, err := l.view(ctx)
	if err != nil {
		return nil, err
	}
	var newest []*stored
	if kind == anyKind || isKind(kind) {
		for row, err := range l.rows.Query(ctx, port.Range{Partition: newestPartition(kind)}) {
			if err != nil {
				return nil, fmt.Errorf("reading the index: %w", err)
			}
			leaf, err := parseNewestRow(row, kind)
			if err != nil {
				return nil, err
			}
			newest = append(newest, leaf)
		}
	}
	return v.latest(ctx, kind, newest)
}

// LatestOf is Latest for one deployment.
func (l *Ledger) LatestOf(ctx context.Context, d document.Deployment, kind string) (Leaf, bool, error) {
	v, err := l.view(ctx)
	if err != nil {
		return Leaf{}, false, err
	}
	newest, err := l.newestRow(ctx, series{d, kind})
	if err != nil {
		return Leaf{}, false, err
	}
	latest, err := v.latest(ctx, kind, []*stored{newest})
	leaf, found := latest[d]
	return leaf, found, err
}

// newestRow returns nil where the series has no row.
func (l *Ledger) newestRow(ctx context.Context, s series) (*stored, error) {
	if s.kind != anyKind && !isKind(s.kind) {
		return nil, nil
	}
	key := newestKey(s.Deployment, s.kind)
	rows, _, err := l.getRows(ctx, key)
	row, ok := rows[key]
	if err != nil || !ok {
		return nil, err
	}
	return parseNewestRow(row, s.kind)
}

// latest corrects newest-leaf rows, which may be ahead of the checkpoint or behind it.
func (v view) latest(ctx context.Context, kind string, newest []*stored) (map[document.Deployment]Leaf, error) {
	err := fanout.Each(ctx, len(newest), func(ctx context.Context, i int) error {
		unpublished := newest[i]
		if unpublished == nil || unpublished.Index < v.N {
			return nil
		}
		newest[i] = nil
		return v.walkRows(ctx, unpublished.Deployment, span{hi: v.indexed, descending: true}, func(leaf *stored) bool {
			if fits(kind, leaf.Kind) {
				newest[i] = leaf
			}
			return newest[i] == nil
		})
	})
	if err != nil {
		return nil, err
	}
	latest := make(map[document.Deployment]Leaf, len(newest))
	for _, leaf := range newest {
		if leaf != nil {
			latest[leaf.Deployment] = leaf.Leaf
		}
	}
	for leaf, err := range v.scan(ctx, v.unindexed()) {
		if err != nil {
			return nil, err
		}
		if fits(kind, leaf.Kind) {
			latest[leaf.Deployment] = leaf.Leaf
		}
	}
	return latest, nil
}

// Previous returns the leaf before a published one in its deployment's chain, which
// must not be the first. It reads one row, where the index has come that far.
func (l *Ledger) Previous(ctx context.Context, leaf Leaf) (Leaf, error) {
	row, err := l.firstInChain(ctx, port.Range{Partition: chainPartition(leaf.Deployment), To: padded(leaf.Index - 1), Descending: true})
	if err == nil && row != nil && leaf.follows(row) == nil {
		return row.Leaf, nil
	}
	for previous, err := range l.Leaves(ctx, Filter{AgentID: leaf.AgentID, Environment: leaf.Environment, After: &leaf.Index, Descending: true}) {
		if err != nil || leaf.Follows(previous) == nil {
			return previous, err
		}
		break
	}
	return Leaf{}, faultf(atLeaf(leaf.Index), "does not follow the leaf before it in the index")
}
