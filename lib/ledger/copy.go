package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
)

// CheckpointKey is where the signed checkpoint is stored.
const CheckpointKey = checkpointKey

// CopyFrom gives this ledger the commits, records and tiles of another's checkpoint, as far
// as it lacks them. It calls visit for each leaf, in order. It publishes no checkpoint.
//
// It reads only commits and records, which never change or go, so the other ledger may
// be appended to and pruned meanwhile. Tiles are computed from the commits.
func (l *Ledger) CopyFrom(ctx context.Context, from *Ledger, c Checkpoint, visit func(Leaf)) error {
	// Each write waits for the disk, so many are made at once.
	const batch = 256
	var commits []*commit
	var records []string
	flush := func(ctx context.Context) error {
		err := fanout.Each(ctx, len(records), func(ctx context.Context, i int) error { return l.copyRecord(ctx, from, records[i]) })
		if err == nil {
			err = fanout.Each(ctx, len(commits), func(ctx context.Context, i int) error { return l.writeCommit(ctx, commits[i]) })
		}
		commits, records = nil, nil
		return err
	}
	var foreign *commit
	read := func(ctx context.Context, start int64) (held *commit, err error) {
		if held, err = l.readCommit(ctx, start); held != nil || err != nil {
			return held, err
		}
		foreign, err = from.readCommit(ctx, start)
		return foreign, err
	}
	return l.retile(ctx, c, read, flush, func(next *commit) error {
		if next == foreign {
			commits = append(commits, next)
		}
		for i, data := range next.leaves {
			leaf, err := decodeLeaf(next.start+int64(i), data)
			if err != nil {
				return err
			}
			records = append(records, leaf.RecordSHA256)
			visit(leaf.Leaf)
		}
		if len(records) < batch {
			return nil
		}
		return flush(ctx)
	})
}

func (l *Ledger) copyRecord(ctx context.Context, from *Ledger, digest string) error {
	if _, held, err := optional(ctx, l.objects, recordKey(digest)); held || err != nil {
		return err
	}
	data, err := from.Record(ctx, digest)
	if err == nil {
		_, err = l.PutRecord(ctx, data)
	}
	return err
}

// RebuildTiles writes those of a checkpoint's tiles that are missing, from the commits.
func (l *Ledger) RebuildTiles(ctx context.Context, c Checkpoint) error {
	return l.retile(ctx, c, l.readCommit, func(context.Context) error { return nil }, func(*commit) error { return nil })
}

// retile replays the commits up to a checkpoint, and gives take each one that follows from
// those before. It writes the full tiles, and of the partial ones only the checkpoint's own.
// flush comes before each write, since no tile may be stored ahead of its commit.
func (l *Ledger) retile(ctx context.Context, c Checkpoint,
	read func(context.Context, int64) (*commit, error), flush func(context.Context) error, take func(*commit) error,
) error {
	e := edge{tree: l.tree(emptyTree)}
	partial := map[string]object{}
	for e.N < c.Size {
		next, err := read(ctx, e.N)
		if err != nil {
			return err
		} else if next == nil {
			return faultf(commitKey(e.N), "is missing")
		}
		var tiles []object
		if e, tiles, err = e.replay(ctx, next); err != nil {
			return err
		}
		if err := take(next); err != nil {
			return err
		}
		if full := holdBack(partial, tiles); len(full) > 0 {
			if err = flush(ctx); err == nil {
				err = l.createMissing(ctx, full)
			}
		}
		if err != nil {
			return err
		}
	}
	if e.Tree != c.head() {
		return faultf(checkpointKey, "is not the tree that the commits lead to at size %d", c.Size)
	}
	if err := flush(ctx); err != nil {
		return err
	}
	return l.createMissing(ctx, slices.Collect(maps.Values(partial)))
}

func (l *Ledger) createMissing(ctx context.Context, tiles []object) error {
	return fanout.Each(ctx, len(tiles), func(ctx context.Context, i int) error {
		if _, held, err := optional(ctx, l.objects, tiles[i].key); held || err != nil {
			return err
		}
		return l.create(ctx, tiles[i])
	})
}

// IndexTo catches the index up to a checkpoint whose tiles are stored. Unlike Sync, it
// signs nothing and follows no later commit, so it suits a copy.
func (l *Ledger) IndexTo(ctx context.Context, c Checkpoint) (err error) {
	s := &sequencer{ledger: l, edge: edge{tree: l.tree(c.head())}}
	if _, s.mark, err = l.getRows(ctx); err != nil {
		return err
	}
	for err = s.extends(ctx, s.mark.Tree, atRow(watermarkKey)); err == nil && s.mark.N < s.N; {
		err = s.catchUp(ctx, min(s.N, s.mark.N+maxCommit))
	}
	return err
}

// Succeed makes this ledger go on from the stored checkpoint of another origin, by signing
// the same tree under its own. Nothing else may be writing to the store.
func (l *Ledger) Succeed(ctx context.Context, kept Checkpoint) error {
	ring, err := l.loadKeys(ctx)
	if err != nil {
		return err
	}
	err = l.objects.Update(ctx, checkpointKey, func(stored []byte) ([]byte, error) {
		if err := document.CheckEqual("sha256", document.Digest(stored), "the backup's", document.Digest(kept.Note)); err != nil {
			return nil, err
		}
		return l.sign(ctx, ring, kept.head())
	})
	if err != nil {
		return fmt.Errorf("signing the first checkpoint of %s: %w", l.origin, err)
	}
	return nil
}
