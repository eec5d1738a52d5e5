package ledger

import (
	"context"
	"iter"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
)

// eachBundle yields do of each bundle of a span, once its leaves and all the hash
// tiles above them are seen to lead to the root. It goes on after an error.
func eachBundle[T any](ctx context.Context, t tree, s span, do func(n int64, leaves [][]byte, hashes []byte) T) iter.Seq2[T, error] {
	const width = 8 // parsed bundles that wait are most of what the garbage collector has to mark
	type bundle struct {
		n      int64
		failed error
	}
	bundles := func(yield func(bundle) bool) {
		for batch, err := range fanout.Ahead(ctx, 2, growing(s.bundles(), fanout.Width), t.prefetch) {
			for _, n := range batch {
				if !yield(bundle{n, err}) {
					return
				}
			}
		}
	}
	return fanout.Ahead(ctx, width, bundles, func(ctx context.Context, b bundle) (none T, _ error) {
		if b.failed != nil {
			return none, b.failed
		}
		leaves, hashes, err := t.hashedBundle(ctx, t.bundleTile(b.n))
		if err != nil {
			return none, err
		}
		return do(b.n, leaves, hashes), nil
	})
}

// prefetch confirms many bundles' hash tiles at once, since each fetch hashes the
// tiles above them again. A fault recurs later, for just the bundles that it concerns.
func (t tree) prefetch(ctx context.Context, bundles []int64) ([]int64, error) {
	firsts := make([]int64, len(bundles))
	for i, n := range bundles {
		firsts[i] = tlog.StoredHashIndex(0, n*tileWidth)
	}
	if _, err := t.hashes(ctx).ReadHashes(firsts); !isFault(err) {
		return bundles, err
	}
	return bundles, nil
}
