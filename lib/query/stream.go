package query

import (
	"context"
	"iter"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
)

// Leaves is a stream that stops after an error.
type Leaves = iter.Seq2[ledger.Leaf, error]

func first(leaves Leaves) (leaf ledger.Leaf, found bool, err error) {
	for leaf, err := range leaves {
		return leaf, err == nil, err
	}
	return leaf, false, nil
}

// streamed yields do of each leaf in order, and works on a few at a time.
func streamed[Out any](ctx context.Context, leaves Leaves, do func(context.Context, ledger.Leaf) (Out, error)) iter.Seq2[Out, error] {
	const width = 16 // each may hold a large record
	return func(yield func(Out, error) bool) {
		var failure error
		sound := func(yield func(ledger.Leaf) bool) {
			for leaf, err := range leaves {
				if failure = err; err != nil || !yield(leaf) {
					return
				}
			}
		}
		for out, err := range fanout.Ahead(ctx, width, sound, do) {
			if !yield(out, err) || err != nil {
				return
			}
		}
		if failure != nil {
			yield(*new(Out), failure)
		}
	}
}
