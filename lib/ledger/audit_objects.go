package ledger

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"filippo.io/torchwood"
	"golang.org/x/sync/semaphore"

	"github.com/rollcall/rollcall/lib/fanout"
)

// list yields the keys under prefix and reports those that were written twice.
// It leaves the store's error, if any, in failure.
func (a *auditor) list(ctx context.Context, prefix string, failure *error) iter.Seq[string] {
	return func(yield func(string) bool) {
		for listed, err := range a.ledger.objects.List(ctx, prefix) {
			if err != nil {
				*failure = fmt.Errorf("listing %s: %w", prefix, err)
				return
			}
			if listed.Rewrites > 0 {
				a.faultf(listed.Key, "is write-once, but has %d later versions or delete markers", listed.Rewrites)
			}
			if !yield(listed.Key) {
				return
			}
		}
	}
}

// checkRecordVersions comes last, so that a long listing can have the facts' memory.
func (a *auditor) checkRecordVersions(ctx context.Context) (err error) {
	a.facts.leaves = nil
	for range a.list(ctx, recordPrefix, &err) { // listing them is the check
	}
	return err
}

// checkCommits requires the commits to cover the checkpoint's leaves exactly,
// and any later ones to follow on without a gap.
func (a *auditor) checkCommits(ctx context.Context) error {
	var listErr error
	var later []int64
	// Each span ends at a commit's start, and begins at that of the one before.
	published := func(yield func(span) bool) {
		var previous int64
		for key := range a.list(ctx, commitPrefix, &listErr) {
			switch start, err := strconv.ParseInt(strings.TrimPrefix(key, commitPrefix), 10, 64); {
			case err != nil || start < 0 || key != commitKey(start):
				a.faultf(key, "is not the name of a commit")
			case start >= a.tree.N:
				later = append(later, start)
			case !yield(span{lo: previous, hi: start}):
				return
			default:
				previous = start
			}
		}
	}
	// Many small commits are read at once, and few large ones. A commit's size is
	// not known until it is read, so the one before stands in for it.
	room := semaphore.NewWeighted(2 * maxCommit)
	check := func(ctx context.Context, before span) (*commit, error) {
		size := min(max(before.hi-before.lo, 1), maxCommit)
		if err := room.Acquire(ctx, size); err != nil {
			return nil, err
		}
		defer room.Release(size)
		c, err := a.checkCommit(ctx, before.hi)
		if c != nil {
			c.leaves = nil
		}
		return c, err
	}
	const unknown = -1 // after a commit that could not be read
	var next int64
	expect := func(start int64) {
		if next != unknown && start > next {
			a.faultf(commitKey(next), "is missing: no commit holds leaves %d to %d", next, start-1)
		} else if start < next {
			a.faultf(commitKey(start), "starts inside the commit before it")
		}
	}
	for c, err := range fanout.Ahead(ctx, fanout.Width, published, check) {
		if err := a.note(err); err != nil {
			return err
		}
		if a.report.Commits++; c == nil {
			next = unknown
			continue
		}
		expect(c.start)
		next = min(c.head.N, a.tree.N)
	}
	if listErr != nil {
		return listErr
	}
	expect(a.tree.N)
	return a.checkLaterCommits(ctx, later)
}

// readLogged reads a commit that the checkpoint covers.
func (a *auditor) readLogged(ctx context.Context, start int64) (*commit, error) {
	c, err := a.ledger.readCommit(ctx, start)
	if err != nil {
		return nil, err
	} else if c == nil {
		return nil, faultf(commitKey(start), "is missing")
	}
	return c, a.tree.extends(ctx, c.head, commitKey(start))
}

func (a *auditor) checkCommit(ctx context.Context, start int64) (*commit, error) {
	c, err := a.readLogged(ctx, start)
	if err != nil {
		return c, err
	}
	for i, data := range c.leaves {
		if index := start + int64(i); a.facts.leaves[index].contradicts(data) {
			return c, faultf(commitKey(start), "does not hold leaf %d as it was logged", index)
		}
	}
	return c, nil
}

// checkLaterCommits follows the commits by name, since a listing made during an
// append may have one and lack the one before.
func (a *auditor) checkLaterCommits(ctx context.Context, starts []int64) error {
	for _, start := range starts {
		if _, err := a.reach(ctx, max(start, start+1)); err != nil {
			return err
		}
		a.report.Commits++
		reported := a.facts.blocked && start >= a.facts.head.N
		if _, follows := slices.BinarySearch(a.facts.starts, start); !follows && !reported {
			a.faultf(commitKey(start), "does not start where another commit ends")
		}
	}
	return nil
}

// checkTiles looks at the tiles that the checkpoint does not use: partial ones,
// which older checkpoints need, and those of later commits.
func (a *auditor) checkTiles(ctx context.Context) (listErr error) {
	check := func(ctx context.Context, key string) (struct{}, error) { return struct{}{}, a.checkTile(ctx, key) }
	for _, err := range fanout.Ahead(ctx, fanout.Width, a.list(ctx, "ledger/tile/", &listErr), check) {
		if err := a.note(err); err != nil {
			return err
		}
	}
	return listErr
}

func (a *auditor) checkTile(ctx context.Context, key string) error {
	// Beyond these, a tile's end would not fit an int64.
	const maxLevel, maxBits = 5, 53
	tile, err := torchwood.ParseTilePath(strings.TrimPrefix(key, "ledger/"))
	if err != nil || tile.L > maxLevel || tile.N < 0 || tile.N>>(maxBits-tileHeight*(max(tile.L, 0)+1)) > 0 {
		return faultf(key, "is not the name of a tile")
	}
	switch {
	case tileEnd(tile) > a.tree.N:
		committed, err := a.reach(ctx, tileEnd(tile))
		if err == nil && !committed {
			err = faultf(key, "lies beyond the last commit")
		}
		return err
	case tile.W == tileWidth:
		return nil
	case tile.L < 0:
		_, err := a.tree.bundle(ctx, tile)
		return err
	}
	want, err := a.tree.hashTile(ctx, tile)
	if err != nil {
		return err
	}
	got, err := readHashTile(ctx, a.ledger.objects, tile) // it may have been pruned since it was listed
	if err == nil && !bytes.Equal(got.data, want) {
		err = faultf(got.key, "does not hold the log's hashes")
	}
	return err
}
