package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// errOvertaken means that another appender got there first. It never leaves the package.
var errOvertaken = errors.New("overtaken by another appender")

// sequence logs up to maxCommit drafts, and returns their leaves by attempt_id.
func (l *Ledger) sequence(ctx context.Context, drafts []draft) (map[string]*stored, error) {
	turn := newTurn(l.rows)
	defer turn.release(ctx)
	for {
		logged, err := l.trySequence(ctx, turn, drafts)
		if !errors.Is(err, errOvertaken) {
			return logged, err
		}
		if err := turn.await(ctx); err != nil {
			return nil, err
		}
	}
}

func (l *Ledger) trySequence(ctx context.Context, turn *turn, drafts []draft) (map[string]*stored, error) {
	s, err := l.loadSequencer(ctx, turn)
	if err != nil {
		return nil, err
	}

	// 1. Finish earlier commits. Usually there are none, so the index is asked
	// meanwhile, and asked again if it turns out to have been incomplete.
	var known *precedents
	consult := func(ctx context.Context) (err error) {
		known, err = l.lookUp(ctx, drafts)
		return err
	}
	complete := s.mark.N
	err = fanout.Together(ctx, s.settle, func(ctx context.Context) error {
		if complete != s.published.Size {
			return nil
		}
		return consult(ctx)
	})
	if err == nil && (known == nil || complete != s.N) {
		err = consult(ctx)
	}
	if err != nil {
		return nil, err
	}

	// 2. Drop the attempts that are logged, and link the rest into their chains.
	// The tree may by now hold a rotation, so the key to sign it is chosen again.
	var logged map[string]*stored
	var fresh []*stored
	err = fanout.Together(ctx, func(ctx context.Context) (err error) {
		logged, fresh, err = s.plan(ctx, known, drafts)
		return err
	}, func(ctx context.Context) (err error) {
		s.ring, err = l.loadKeys(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(fresh) > 0 {
		if err := s.commit(ctx, fresh); err != nil {
			return nil, err
		}
		// 5. The leaves are logged whatever becomes of this. The next append tries again, and Prune reports a failure.
		_ = s.prune(ctx, s.N, backlogPerAppend)
		return logged, nil
	}
	if s.published.Note != nil && s.published.Size == s.N {
		return logged, nil
	}
	return logged, l.publish(ctx, s.ring, s.tree, s.signer(ctx))
}

// commit adds leaves to the log. A crash leaves one of these:
//
//   - Before the commit object exists: nothing.
//   - After it: leaves that are in the log for good, though no reader sees them.
//     Their tiles and rows may be missing, and the next appender writes them.
//   - After the checkpoint but before the watermark: leaves that readers find in
//     the tiles. The next appender writes their rows.
func (s *sequencer) commit(ctx context.Context, fresh []*stored) error {
	var grown edge
	var tiles []object
	var rows []port.Row
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		c := &commit{start: s.N, leaves: make([][]byte, len(fresh))}
		for i, leaf := range fresh {
			c.leaves[i] = leaf.data
		}
		if grown, tiles, err = s.extend(ctx, c.leaves); err != nil {
			return err
		}
		c.head = grown.Tree

		// 3. THE COMMIT POINT. Whoever creates this object has decided these leaves.
		// Two appenders with the same bytes both win, and do the same below.
		return s.ledger.writeCommit(ctx, c)
	}, func(ctx context.Context) (err error) {
		var earlier []*stored // of a bundle that this commit fills
		if s.N%tileWidth+int64(len(fresh)) >= tileWidth {
			earlier, err = decodeLeaves(shortlist{s.N / tileWidth, everyPlace[:s.N%tileWidth]}, s.last)
		}
		if err == nil {
			rows, err = s.ledger.rowsBeyond(ctx, s.mark, append(earlier, fresh...))
		}
		return err
	})
	if err != nil {
		return err
	}
	s.edge = grown

	// 4. Write what follows from it.
	return fanout.Together(ctx, func(ctx context.Context) error {
		signed := s.signer(ctx)
		err := fanout.Together(ctx,
			func(ctx context.Context) error { return s.ledger.create(ctx, tiles...) },
			func(context.Context) error { _, err := signed(); return err })
		if err != nil {
			return err
		}
		return s.ledger.publish(ctx, s.ring, s.tree, signed)
	}, func(ctx context.Context) error {
		_, err := s.ledger.index(ctx, s.mark, rows, s.Tree)
		if errors.Is(err, errOvertaken) {
			return nil // by an appender who finished this commit for us
		}
		return err
	})
}

// signer returns a function that signs the committed tree, at most once.
func (s *sequencer) signer(ctx context.Context) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) { return s.ledger.sign(ctx, s.ring, s.Tree) })
}
