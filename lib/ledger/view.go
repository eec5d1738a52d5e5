package ledger

import (
	"context"
	"fmt"
	"sort"
	"time"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// view is the published tree as a reader sees it. Readers hold no keys, so they
// take the checkpoint's word, and that of the rows; Audit takes neither.
type view struct {
	tree
	ledger  *Ledger
	indexed int64 // the leaves below this have their rows
}

// view must come before any read of the rows that its watermark vouches for.
func (l *Ledger) view(ctx context.Context) (view, error) {
	var published tree
	var mark watermark
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		published, err = l.publishedTree(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		_, mark, err = l.getRows(ctx)
		return err
	})
	return view{published, l, min(mark.N, published.N)}, err
}

func (l *Ledger) publishedTree(ctx context.Context) (tree, error) {
	signed, err := required(ctx, l.objects, checkpointKey)
	if err != nil {
		return tree{}, err
	}
	c, err := l.own(parseCheckpoint(signed))
	return l.tree(c.head()), err
}

// unindexed is the leaves that only the tiles are sure to have.
func (v view) unindexed() span { return span{lo: v.indexed, hi: v.N} }

// Leaf returns the leaf at index, or wraps port.ErrNotFound.
func (l *Ledger) Leaf(ctx context.Context, index int64) (Leaf, error) {
	t, err := l.publishedTree(ctx)
	if err != nil {
		return Leaf{}, err
	}
	if index < 0 || index >= t.N {
		return Leaf{}, fmt.Errorf("leaf %d of a log of %d: %w", index, t.N, port.ErrNotFound)
	}
	leaves, err := t.leavesAt(ctx, index)
	if err != nil {
		return Leaf{}, err
	}
	return leaves[0].Leaf, nil
}

// between returns the leaves with since <= logged_at < until. A zero time is no bound.
func (t tree) between(ctx context.Context, since, until time.Time) (span, error) {
	s := span{hi: t.N}
	bound := func(into *int64, at time.Time) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			if !at.IsZero() {
				*into, err = t.countBefore(ctx, at)
			}
			return err
		}
	}
	err := fanout.Together(ctx, bound(&s.lo, since), bound(&s.hi, until))
	return s, err
}

// countBefore counts the leaves logged before at, relying on logged_at never falling.
func (t tree) countBefore(ctx context.Context, at time.Time) (int64, error) {
	bundles := map[int64][][]byte{}
	reached := func(index int64) (_ bool, err error) {
		n := index / tileWidth
		if bundles[n] == nil {
			if bundles[n], err = t.bundle(ctx, t.bundleTile(n)); err != nil {
				return false, err
			}
		}
		leaf, err := decodeLeaf(index, bundles[n][index%tileWidth])
		return err == nil && !leaf.LoggedAt.Instant().Before(at), err
	}
	var err error
	count := sort.Search(int(t.N), func(i int) (found bool) {
		if err == nil {
			found, err = reached(int64(i))
		}
		return found
	})
	return int64(count), err
}
