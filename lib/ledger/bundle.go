package ledger

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
)

// bundleTile names the nth entry bundle, at the width that it has in t.
func (t tree) bundleTile(n int64) tlog.Tile {
	return tlog.Tile{H: tileHeight, L: -1, N: n, W: int(min(tileWidth, t.N-n*tileWidth))}
}

// bundle returns the bytes of each leaf in an entry bundle.
func (t tree) bundle(ctx context.Context, tile tlog.Tile) ([][]byte, error) {
	leaves, _, err := t.hashedBundle(ctx, tile)
	return leaves, err
}

// hashedBundle also returns their hashes, end to end.
func (t tree) hashedBundle(ctx context.Context, tile tlog.Tile) (leaves [][]byte, hashes []byte, err error) {
	var read storedTile
	err = fanout.Together(ctx, func(ctx context.Context) (err error) {
		read, err = readTile(ctx, t.objects, tile)
		return err
	}, func(ctx context.Context) (err error) {
		hashes, err = t.hashTile(ctx, tlog.Tile{H: tileHeight, N: tile.N, W: tile.W})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	key, rest := read.key, read.data
	leaves = make([][]byte, tile.W)
	for i := range leaves {
		leaves[i], rest, err = torchwood.ReadTileEntry(rest)
		hash := tlog.RecordHash(leaves[i])
		if err != nil || !bytes.HasPrefix(hashes[i*tlog.HashSize:], hash[:]) {
			return nil, nil, faultf(key, "does not hold leaf %d as it was logged", tile.N*tileWidth+int64(i))
		}
	}
	if len(rest) > 0 && !read.wider {
		return nil, nil, faultf(key, "has %d bytes after its last leaf", len(rest))
	}
	return leaves, hashes, nil
}

// span is the leaves with lo <= index < hi, and the order in which to read them.
type span struct {
	lo, hi     int64
	descending bool
}

func (s span) bundles() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		first, last := s.lo/tileWidth, (s.hi-1)/tileWidth
		for i := int64(0); s.lo < s.hi && i <= last-first; i++ {
			n := first + i
			if s.descending {
				n = last - i
			}
			if !yield(n) {
				return
			}
		}
	}
}

// scan yields a span of t. It stops after an error.
func (t tree) scan(ctx context.Context, s span) iter.Seq2[*stored, error] {
	return t.read(ctx, func(yield func(shortlist) bool) {
		for n := range s.bundles() {
			if !yield(s.shortlist(n)) {
				return
			}
		}
	}, s.descending)
}

func decodeLeaves(list shortlist, bundle [][]byte) (leaves []*stored, err error) {
	leaves = make([]*stored, len(list.places))
	for i, place := range list.places {
		if leaves[i], err = decodeLeaf(list.bundle*tileWidth+int64(place), bundle[place]); err != nil {
			return nil, err
		}
	}
	return leaves, nil
}

// read yields the leaves that are listed. It stops after an error.
func (t tree) read(ctx context.Context, lists iter.Seq[shortlist], descending bool) iter.Seq2[*stored, error] {
	read := func(ctx context.Context, list shortlist) ([]*stored, error) {
		bundle, err := t.bundle(ctx, t.bundleTile(list.bundle))
		if err != nil {
			return nil, err
		}
		leaves, err := decodeLeaves(list, bundle)
		if descending {
			slices.Reverse(leaves)
		}
		return leaves, err
	}
	return func(yield func(*stored, error) bool) {
		for leaves, err := range fanout.Ahead(ctx, fanout.Width, lists, read) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, leaf := range leaves {
				if !yield(leaf, nil) {
					return
				}
			}
		}
	}
}

// leavesAt returns the leaves at indexes within t, reading each bundle once.
func (t tree) leavesAt(ctx context.Context, indexes ...int64) ([]*stored, error) {
	wanted := map[int64][]int{}
	for i, index := range indexes {
		wanted[index/tileWidth] = append(wanted[index/tileWidth], i)
	}
	bundles := slices.Collect(maps.Keys(wanted))
	leaves := make([]*stored, len(indexes))
	err := fanout.Each(ctx, len(bundles), func(ctx context.Context, b int) error {
		bundle, err := t.bundle(ctx, t.bundleTile(bundles[b]))
		if err != nil {
			return err
		}
		for _, i := range wanted[bundles[b]] {
			leaf, err := decodeLeaf(indexes[i], bundle[indexes[i]%tileWidth])
			if err != nil {
				return err
			}
			leaves[i] = leaf
		}
		return nil
	})
	return leaves, err
}
