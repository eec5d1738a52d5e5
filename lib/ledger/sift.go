package ledger

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/rollcall/rollcall/lib/fanout"
)

// shortlist is the leaves of one entry bundle that a search has not ruled out.
type shortlist struct {
	bundle int64
	places []uint8 // within the bundle, rising
}

// sieve rules leaves out by their cells in a column. With none, it keeps only the spared.
type sieve struct {
	column *column
	keeps  func(cell uint32) bool
	spared []int64 // leaves that stay whatever their cells, rising
}

// sift yields the leaves of a span that pass every sieve, and perhaps others.
func (v view) sift(ctx context.Context, s span, sieves []sieve) iter.Seq2[*stored, error] {
	narrow := func(ctx context.Context, bundles []int64) (lists []shortlist, err error) {
		lists = s.shortlists(bundles)
		for i := 0; i < len(sieves) && len(lists) > 0 && err == nil; i++ {
			lists, err = v.ledger.apply(ctx, sieves[i], lists)
		}
		return lists, err
	}
	return func(yield func(*stored, error) bool) {
		for lists, err := range fanout.Ahead(ctx, fanout.Width, growing(s.bundles(), 255), narrow) {
			if err != nil {
				yield(nil, err)
				return
			}
			for leaf, err := range v.read(ctx, slices.Values(lists), s.descending) {
				if !yield(leaf, err) || err != nil {
					return
				}
			}
		}
	}
}

// growing batches bundles, a few at first, since most searches end early.
func growing(bundles iter.Seq[int64], most int) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		batch := make([]int64, 0, 16)
		for n := range bundles {
			if batch = append(batch, n); len(batch) == cap(batch) {
				if !yield(batch) {
					return
				}
				batch = make([]int64, 0, min(4*len(batch), most))
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

var everyPlace = func() (places [tileWidth]uint8) {
	for i := range places {
		places[i] = uint8(i)
	}
	return places
}()

// shortlist has all of a bundle that lies in s.
func (s span) shortlist(bundle int64) shortlist {
	start := bundle * tileWidth
	return shortlist{bundle, everyPlace[max(s.lo-start, 0):min(s.hi-start, tileWidth)]}
}

func (s span) shortlists(bundles []int64) []shortlist {
	lists := make([]shortlist, len(bundles))
	for i, n := range bundles {
		lists[i] = s.shortlist(n)
	}
	return lists
}

// apply shortens lists, and drops those that become empty.
func (l *Ledger) apply(ctx context.Context, s sieve, lists []shortlist) (_ []shortlist, err error) {
	var rows map[int64]cells
	if a, b := lists[0].bundle, lists[len(lists)-1].bundle; s.column != nil {
		if rows, err = l.readColumn(ctx, s.column, min(a, b), max(a, b)); err != nil {
			return nil, err
		}
	}
	for i, list := range lists {
		if row, sound := rows[list.bundle]; sound || s.column == nil {
			lists[i].places = s.pass(list, row)
		}
	}
	return slices.DeleteFunc(lists, func(list shortlist) bool { return len(list.places) == 0 }), nil
}

func (s sieve) pass(list shortlist, row cells) (places []uint8) {
	var kept, spared [tileWidth]bool
	some := false
	for i := range len(row.distinct) / cellBytes {
		kept[i] = s.keeps(binary.BigEndian.Uint32(row.distinct[i*cellBytes:]))
		some = some || kept[i]
	}
	start := list.bundle * tileWidth
	for next, _ := slices.BinarySearch(s.spared, start); next < len(s.spared) && s.spared[next] < start+tileWidth; next++ {
		spared[s.spared[next]-start], some = true, true
	}
	if !some {
		return nil
	}
	for _, place := range list.places {
		if spared[place] || row.choices != nil && kept[row.choices[place]] {
			places = append(places, place)
		}
	}
	return places
}
