package ledger

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// A log that was never pruned sheds its partial tiles a few entry bundles at a time, so that no run waits long.
const (
	backlogPerAppend = 2
	backlogPerPrune  = 32
)

// The version of this row counts the entry bundles, from the first, that have been pruned.
// Without it pruning starts again from the first, and finds nothing to delete.
var prunedKey = port.RowKey{Partition: "ledger/pruned", Sort: "bundles"}

// Prune deletes partial tiles whose full tiles the checkpoint covers. Each call does a
// bounded amount, and the next goes on from there. Append prunes too, but reports no failure to.
func (l *Ledger) Prune(ctx context.Context) error {
	s, err := l.loadSequencer(ctx, nil)
	if err == nil {
		err = s.prune(ctx, s.published.Size, backlogPerPrune)
	}
	if err != nil {
		return fmt.Errorf("pruning the ledger: %w", err)
	}
	return nil
}

// prune takes the size of a published tree. It covers as many entry bundles as have
// filled since the sequencer was loaded, and up to backlog more.
func (s *sequencer) prune(ctx context.Context, size, backlog int64) error {
	before, full := s.published.Size/tileWidth, size/tileWidth
	from := min(s.pruned, before)
	to := min(full, from+full-before+backlog)
	if from >= to {
		return nil
	}
	// A slow appender may have written a partial tile since the last pruning, so that bundle is done again.
	var keys []string
	for n := max(from-1, 0); n < to; n++ {
		for _, tile := range filledBy(n) {
			keys = append(keys, tileKey(tile))
		}
	}
	err := fanout.Each(ctx, len(keys), func(ctx context.Context, i int) error {
		return s.ledger.objects.DeletePartialTiles(ctx, keys[i])
	})
	if err != nil {
		return err
	}
	return s.ledger.rows.Put(ctx, port.Row{RowKey: prunedKey, Version: to, Value: []byte("pruned")})
}

// filledBy returns the nth entry bundle, and the hash tiles that its last leaf fills.
func filledBy(n int64) []tlog.Tile {
	tiles := []tlog.Tile{{H: tileHeight, L: -1, N: n, W: tileWidth}}
	for level, count := 0, n+1; ; level, count = level+1, count/tileWidth {
		tiles = append(tiles, tlog.Tile{H: tileHeight, L: level, N: count - 1, W: tileWidth})
		if count%tileWidth != 0 {
			return tiles
		}
	}
}

// storedTile is the bytes that were read for a tile, which nobody has checked yet.
type storedTile struct {
	key   string
	data  []byte
	wider bool // they are those of the full tile, which starts with the one that was asked for
}

// readTile falls back on the full tile where a partial one has been pruned.
func readTile(ctx context.Context, objects port.Objects, tile tlog.Tile) (storedTile, error) {
	key := tileKey(tile)
	read := storedTile{key: key}
	data, found, err := optional(ctx, objects, key)
	if err == nil && !found && tile.W < tileWidth {
		tile.W = tileWidth
		read.key, read.wider = tileKey(tile), true
		data, found, err = optional(ctx, objects, read.key)
	}
	if err == nil && !found {
		err = faultf(key, "is missing")
	}
	read.data = data
	return read, err
}

// readHashTile is readTile for hashes, and cuts a full tile down to the width that was asked for.
func readHashTile(ctx context.Context, objects port.Objects, tile tlog.Tile) (storedTile, error) {
	read, err := readTile(ctx, objects, tile)
	if read.wider {
		read.data = read.data[:min(len(read.data), tile.W*tlog.HashSize)]
	}
	return read, err
}
