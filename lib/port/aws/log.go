package aws

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
)

const (
	logPrefix     = "ledger/"
	checkpointKey = ledger.CheckpointKey

	// movedKey, in the log bucket, holds how many entry bundles have been copied there, or allMoved.
	movedKey       = "moved"
	allMoved       = "all"
	bundlesPerMove = 64
)

// split keeps the tiles and the live checkpoint in an unlocked bucket, and all else in the
// locked one. They follow from the commits, so they need no lock, and must be replaced or deleted.
//
// A stack of format 1 had them in the locked bucket. Until move has copied them, a read falls back on that.
type split struct {
	evidence, log bucket
	moved         atomic.Bool
}

func (s *split) bucketOf(key string) bucket {
	if strings.HasPrefix(key, logPrefix) {
		return s.log
	}
	return s.evidence
}

func (s *split) Get(ctx context.Context, key string) ([]byte, error) {
	settled := s.moved.Load() || !strings.HasPrefix(key, logPrefix)
	data, err := s.bucketOf(key).Get(ctx, key)
	if settled || !errors.Is(err, port.ErrNotFound) {
		return data, err
	}
	switch _, done, err := s.progress(ctx); {
	case err != nil:
		return nil, err
	case done:
		return s.log.Get(ctx, key) // it may have been copied since the first read
	default:
		return s.evidence.Get(ctx, key)
	}
}

func (s *split) Create(ctx context.Context, key string, data []byte) error {
	return s.bucketOf(key).Create(ctx, key, data)
}

func (s *split) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	return s.bucketOf(key).Update(ctx, key, func(current []byte) (_ []byte, err error) {
		if current == nil && strings.HasPrefix(key, logPrefix) {
			// change must see what a reader sees, or it could put an older checkpoint over one that has not moved yet.
			if current, err = s.Get(ctx, key); err != nil && !errors.Is(err, port.ErrNotFound) {
				return nil, err
			}
		}
		return change(current)
	})
}

func (s *split) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return s.bucketOf(prefix).List(ctx, prefix)
}

func (s *split) DeletePartialTiles(ctx context.Context, key string) error {
	return s.log.DeletePartialTiles(ctx, key)
}

// progress returns how far move has come.
func (s *split) progress(ctx context.Context) (bundles int64, done bool, err error) {
	if s.moved.Load() {
		return 0, true, nil
	}
	text, err := s.log.Get(ctx, movedKey)
	if err != nil && !errors.Is(err, port.ErrNotFound) {
		return 0, false, err
	}
	if string(text) == allMoved {
		s.moved.Store(true)
		return 0, true, nil
	}
	bundles, _ = strconv.ParseInt(string(text), 10, 64) // without a count, it starts again
	return max(bundles, 0), false, nil
}

// move copies the checkpoint first. Appenders then go on from the copy, and write all later
// tiles themselves, so the old checkpoint as it stands after that names every tile that is needed.
func (s *split) move(ctx context.Context) error {
	from, done, err := s.progress(ctx)
	if err != nil || done {
		return err
	}
	old, err := s.evidence.Get(ctx, checkpointKey)
	if errors.Is(err, port.ErrNotFound) {
		return s.noteProgress(ctx, allMoved) // this log began in the log bucket
	} else if err != nil {
		return err
	}
	if err := s.log.Create(ctx, checkpointKey, old); err != nil && !errors.Is(err, port.ErrConflict) {
		return err
	}
	if old, err = s.evidence.Get(ctx, checkpointKey); err != nil {
		return err
	}
	keys, done, err := ledger.TileKeys(old, from, bundlesPerMove)
	if err != nil {
		return err
	}
	if err := inChunks(ctx, keys, 1, func(ctx context.Context, one []string) error { return s.copyTile(ctx, one[0]) }); err != nil {
		return err
	}
	if done {
		return s.noteProgress(ctx, allMoved)
	}
	return s.noteProgress(ctx, strconv.FormatInt(from+bundlesPerMove, 10))
}

func (s *split) copyTile(ctx context.Context, key string) error {
	data, err := s.evidence.Get(ctx, key)
	if err != nil {
		return err
	}
	return s.log.Create(ctx, key, data)
}

func (s *split) noteProgress(ctx context.Context, text string) error {
	return s.log.Update(ctx, movedKey, func(current []byte) ([]byte, error) {
		if string(current) == allMoved {
			return nil, nil
		}
		return []byte(text), nil
	})
}

// MoveLog copies a log that began in the locked bucket into the log bucket, so that any
// tlog-tiles client finds it whole there. Each call copies a part, and the next goes on.
func (s *Stack) MoveLog(ctx context.Context) error {
	if s.split == nil {
		return nil
	}
	if err := s.split.move(ctx); err != nil {
		return fmt.Errorf("copying the log to its own bucket: %w", err)
	}
	return nil
}

// CheckLogBucket refuses a stack whose log bucket does not hold the whole log.
func (s *Stack) CheckLogBucket(ctx context.Context) error {
	if s.split == nil {
		return errors.New("the stack has none, so each commit adds a version of the checkpoint that can never be deleted")
	}
	bundles, done, err := s.split.progress(ctx)
	if err != nil || done {
		return err
	}
	if _, err := s.evidence.Get(ctx, checkpointKey); errors.Is(err, port.ErrNotFound) {
		return nil // there is no older log
	} else if err != nil {
		return err
	}
	return fmt.Errorf("the log is still being copied to it; %d entry bundles are done", bundles)
}
