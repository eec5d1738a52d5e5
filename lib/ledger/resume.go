package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/port"
)

// A checkpoint that was deleted, or put far back, leaves more commits to follow than a function has
// time for. So a long catch-up notes how far it has come, and the next one goes on from there.
const (
	resumeAfter = 16  // commits; fewer are what racing appenders leave
	noteEvery   = 256 // commits
)

// The version of this row is one more than the start of a commit whose tree has all its tiles.
// It is only a hint: the tree's root is read from that commit, and the tiles are checked against it.
var resumeKey = port.RowKey{Partition: watermarkKey.Partition, Sort: "resume"}

// follow finishes next and every commit after it.
func (s *sequencer) follow(ctx context.Context, next *commit) (err error) {
	// Only the newest tree needs its partial tiles. Writing those of every commit would undo the pruning.
	partials := map[string]object{}
	flush := func() error {
		defer clear(partials)
		return s.ledger.create(ctx, slices.Collect(maps.Values(partials))...)
	}
	followed := 0
	for next != nil {
		start := next.start
		if next, err = s.finish(ctx, next, partials); err != nil {
			return err
		}
		switch followed++; {
		case followed == resumeAfter:
			next, err = s.resume(ctx, next, partials)
		case followed%noteEvery == 0:
			if err = flush(); err == nil {
				err = s.ledger.rows.Put(ctx, port.Row{RowKey: resumeKey, Version: start + 1, Value: []byte("followed")})
			}
		}
		if err != nil {
			return fmt.Errorf("following the commits: %w", err)
		}
	}
	if err := flush(); err != nil || followed < resumeAfter {
		return err
	}
	return s.ledger.rows.Delete(ctx, resumeKey)
}

// resume skips to the noted commit if that is further on and sound, and returns the commit to finish next.
func (s *sequencer) resume(ctx context.Context, next *commit, partials map[string]object) (*commit, error) {
	rows, err := s.ledger.rows.Get(ctx, resumeKey)
	start := rows[resumeKey].Version - 1
	if err != nil || start < s.N {
		return next, err
	}
	noted, err := s.treeAfter(ctx, start)
	if isFault(err) {
		return next, s.ledger.rows.Delete(ctx, resumeKey) // or no lower note could take its place
	} else if err != nil {
		return nil, err
	}
	s.edge = noted
	clear(partials)
	return s.ledger.readCommit(ctx, s.N)
}

// treeAfter returns the tree that a commit states, which must extend the sequencer's.
func (s *sequencer) treeAfter(ctx context.Context, start int64) (edge, error) {
	c, err := s.ledger.readCommit(ctx, start)
	if err != nil {
		return edge{}, err
	} else if c == nil {
		return edge{}, faultf(commitKey(start), "is missing")
	}
	e, err := s.ledger.tree(c.head).edge(ctx)
	if err != nil {
		return edge{}, err
	}
	return e, e.extends(ctx, s.Tree, commitKey(start))
}
