package ledger

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// chain yields a deployment's leaves within s: from the rows as far as they are
// complete, and from the tiles beyond.
func (v view) chain(ctx context.Context, d document.Deployment, s span) iter.Seq2[*stored, error] {
	indexed, rest := s, s
	indexed.hi, rest.lo = min(s.hi, v.indexed), max(s.lo, v.indexed)
	parts := []iter.Seq2[*stored, error]{func(yield func(*stored, error) bool) {
		if err := v.walkRows(ctx, d, indexed, func(leaf *stored) bool { return yield(leaf, nil) }); err != nil {
			yield(nil, err)
		}
	}, v.scan(ctx, rest)}
	if s.descending {
		slices.Reverse(parts)
	}
	return func(yield func(*stored, error) bool) {
		for _, part := range parts {
			for leaf, err := range part {
				if err != nil {
					yield(nil, err)
					return
				}
				if leaf.Deployment == d && !yield(leaf, nil) {
					return
				}
			}
		}
	}
}

// walkRows checks every link of the chain as it goes, including those that lead
// out of s, so that a row that was lost or changed is an error and no omission.
func (v view) walkRows(ctx context.Context, d document.Deployment, s span, visit func(*stored) bool) error {
	if s.lo >= s.hi {
		return nil
	}
	around, err := v.surroundings(ctx, d, s)
	if err != nil {
		return err
	}
	previous, beyond, linked := around.before, around.after, around.linked
	if s.descending {
		previous, beyond = beyond, previous
		linked = func(newer, older *stored) error { return around.linked(older, newer) }
	}
	r := port.Range{Partition: around.partition, From: padded(s.lo), To: padded(s.hi - 1), Descending: s.descending}
	for row, err := range v.ledger.rows.Query(ctx, r) {
		if err != nil {
			return fmt.Errorf("reading the index: %w", err)
		}
		leaf, err := parseChainRow(row)
		if err == nil {
			err = linked(previous, leaf)
		}
		if err != nil || !visit(leaf) {
			return err
		}
		previous = leaf
	}
	return linked(previous, beyond)
}

// surroundings is a chain's indexed leaves next to a span, and its last. Each is
// nil where there is none.
type surroundings struct {
	partition             string
	before, after, newest *stored
}

func (v view) surroundings(ctx context.Context, d document.Deployment, s span) (surroundings, error) {
	around := surroundings{partition: chainPartition(d)}
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		if s.lo > 0 {
			around.before, err = v.ledger.firstInChain(ctx, port.Range{Partition: around.partition, To: padded(s.lo - 1), Descending: true})
		}
		return err
	}, func(ctx context.Context) (err error) {
		if s.hi < v.indexed {
			around.after, err = v.ledger.firstInChain(ctx, port.Range{Partition: around.partition, From: padded(s.hi), To: padded(v.indexed - 1)})
		}
		return err
	}, func(ctx context.Context) error {
		newest, err := v.ledger.newestRow(ctx, series{d, anyKind})
		if newest != nil && newest.Index < v.indexed {
			around.newest = newest
		}
		return err
	})
	return around, err
}

// linked takes a nil older for the start of the chain, and a nil newer for its end.
func (s surroundings) linked(older, newer *stored) error {
	if newer != nil {
		if err := newer.follows(older); err != nil {
			return faultf("rows "+s.partition, "are damaged: leaf %d %v", newer.Index, err)
		}
		return nil
	}
	if end := s.newest; end != nil && (older == nil || older.Index <= end.Index && !bytes.Equal(older.data, end.data)) {
		return faultf("rows "+s.partition, "are damaged: they do not end in leaf %d", end.Index)
	}
	return nil
}
