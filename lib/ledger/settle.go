package ledger

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// sequencer is what one try at appending knows of the log.
type sequencer struct {
	ledger    *Ledger
	ring      keyring
	published Checkpoint // has no note where none is stored
	mark      watermark
	pruned    int64 // entry bundles
	edge            // the newest committed tree, once settled
}

// loadSequencer takes no turn from a caller that will not append.
func (l *Ledger) loadSequencer(ctx context.Context, turn *turn) (*sequencer, error) {
	s := &sequencer{ledger: l, published: Checkpoint{Root: emptyTree.Hash}}
	var signed []byte
	var found bool
	var rows map[port.RowKey]port.Row
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		s.ring, err = l.loadKeys(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		signed, found, err = optional(ctx, l.objects, checkpointKey)
		return err
	}, func(ctx context.Context) (err error) {
		rows, s.mark, err = l.getRows(ctx, turnKey, prunedKey)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.pruned = rows[prunedKey].Version
	if turn != nil && turn.yieldsTo(rows[turnKey]) {
		return nil, errOvertaken
	}
	if found {
		s.published, err = l.own(OpenCheckpoint(signed, s.ring.public...))
	}
	return s, err
}

// settle follows the commits from the checkpoint to the newest, and writes the
// tiles and rows that they lack. The checkpoint is only a place to start, so one
// that was rewound or deleted leads to the same tree.
func (s *sequencer) settle(ctx context.Context) error {
	var next *commit
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		s.edge, err = s.ledger.tree(s.published.head()).edge(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		next, err = s.ledger.readCommit(ctx, s.published.Size)
		return err
	})
	if err == nil {
		err = s.follow(ctx, next)
	}
	if err != nil {
		return err
	}
	if s.ledger.MustExist && s.published.Note == nil && s.N == 0 {
		return faultf(checkpointKey, "is missing, and so is every commit")
	}
	if err := s.extends(ctx, s.mark.Tree, atRow(watermarkKey)); err != nil {
		return err
	}
	for s.mark.N < s.N {
		if err := s.catchUp(ctx, min(s.N, s.mark.N+maxCommit)); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the full tiles of c, and returns the commit after it, if any. It
// leaves the widest form of each partial tile in partials, under its full tile's key.
func (s *sequencer) finish(ctx context.Context, c *commit, partials map[string]object) (next *commit, err error) {
	var tiles []object
	if s.edge, tiles, err = s.replay(ctx, c); err != nil {
		return nil, err
	}
	filled := holdBack(partials, tiles)
	err = fanout.Together(ctx, func(ctx context.Context) error {
		// An object can be seen before it is durable, and its writer may have died between.
		if err := s.ledger.writeCommit(ctx, c); err != nil {
			return err
		}
		return s.ledger.create(ctx, filled...)
	}, func(ctx context.Context) (err error) {
		next, err = s.ledger.readCommit(ctx, s.N)
		return err
	})
	return next, err
}

// holdBack returns the full tiles, and keeps the others in partials until a full one replaces them.
func holdBack(partials map[string]object, tiles []object) []object {
	var filled []object
	for _, tile := range tiles {
		if full := port.FullTileOf(tile.key); full != "" {
			partials[full] = tile
		} else {
			delete(partials, tile.key)
			filled = append(filled, tile)
		}
	}
	return filled
}

// catchUp moves the watermark on to size.
func (s *sequencer) catchUp(ctx context.Context, size int64) error {
	var leaves []*stored
	for leaf, err := range s.scan(ctx, span{lo: s.mark.N - s.mark.N%tileWidth, hi: size}) {
		if err != nil {
			return err
		}
		leaves = append(leaves, leaf)
	}
	root, err := tlog.TreeHash(size, s.hashes(ctx))
	if err != nil {
		return err
	}
	rows, err := s.ledger.rowsBeyond(ctx, s.mark, leaves)
	if err != nil {
		return err
	}
	s.mark, err = s.ledger.index(ctx, s.mark, rows, tlog.Tree{N: size, Hash: root})
	return err
}
