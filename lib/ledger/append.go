package ledger

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Append logs entries whose records the caller has put, and returns once the
// published checkpoint covers them all.
//
// It returns, for each entry, the leaf that stands for its attempt_id. The first
// entry logged for an attempt wins, so that leaf may name another record. After
// an error any of the entries may have been logged, and it is safe to try again.
//
// A leaf's logged_at is the latest of now, the entry's time and the previous
// leaf's logged_at. With no entries, Append is Sync.
func (l *Ledger) Append(ctx context.Context, now time.Time, entries ...Entry) ([]Leaf, error) {
	if len(entries) == 0 {
		return nil, l.Sync(ctx)
	}
	drafts, errs := make([]draft, len(entries)), make([]error, len(entries))
	document.OnAllCores(len(entries), func(i int) { drafts[i], errs[i] = newDraft(entries[i], now) })
	for i, err := range errs {
		if err != nil {
			return nil, fmt.Errorf("ledger entry %d: %w", i, err)
		}
	}
	leaves := make([]Leaf, 0, len(entries))
	for chunk := range slices.Chunk(drafts, maxCommit) {
		logged, err := l.submit(ctx, chunk)
		if err != nil {
			return nil, fmt.Errorf("appending to the ledger: %w", err)
		}
		for _, d := range chunk {
			leaves = append(leaves, logged[d.AttemptID].Leaf)
		}
	}
	return leaves, nil
}

// Sync finishes whatever a crash left undone, and catches the index up. On an
// empty log it publishes the first checkpoint, unless MustExist is set.
func (l *Ledger) Sync(ctx context.Context) error {
	if _, err := l.submit(ctx, nil); err != nil {
		return fmt.Errorf("bringing the ledger up to date: %w", err)
	}
	return nil
}

// Begin publishes the first checkpoint where none is stored, and reports whether it did.
func (l *Ledger) Begin(ctx context.Context) (begun bool, err error) {
	if _, found, err := optional(ctx, l.objects, checkpointKey); found || err != nil {
		return false, err
	}
	first := New(l.origin, l.objects, l.rows, l.keys)
	first.Tagger = l.Tagger
	err = first.Sync(ctx)
	return err == nil, err
}

// draft is a checked entry and the earliest logged_at that it may have.
type draft struct {
	Entry
	notBefore time.Time
}

func newDraft(entry Entry, now time.Time) (draft, error) {
	if err := entry.Check(); err != nil {
		return draft{}, err
	}
	// logged_at has milliseconds, and must not fall short of a finer time.
	own := entry.Time.Instant().Add(time.Millisecond - 1).Truncate(time.Millisecond)
	d := draft{entry, later(own, now.Truncate(time.Millisecond))}
	if d.notBefore.UTC().Year() > 9999 {
		return draft{}, document.Invalid("logged_at", "would be after the year 9999")
	}
	return d, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// request is one goroutine's wish to be in a commit.
type request struct {
	drafts []draft
	logged chan map[string]*stored
	over   bool // it waits no longer; Ledger.mu guards this
}

// submit has drafts logged. Goroutines take turns, and each brings along those
// who are waiting, since a commit costs much the same however many it holds. A
// failure is the committer's alone: the others try again in their own turns.
func (l *Ledger) submit(ctx context.Context, drafts []draft) (map[string]*stored, error) {
	own := &request{drafts: drafts, logged: make(chan map[string]*stored, 1)}
	l.mu.Lock()
	l.waiting = append(l.waiting, own)
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !own.over {
			l.dismiss(own)
		}
	}()

	select {
	case logged := <-own.logged:
		return logged, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case l.sequencing <- struct{}{}:
		defer func() { <-l.sequencing }()
	}
	if len(own.logged) == 0 {
		runtime.Gosched() // those whom the last commit answered may be about to ask again
		batch, all := l.gather(own)
		logged, err := l.sequence(ctx, all)
		if err != nil {
			return nil, err
		}
		l.answer(batch, logged)
	}
	return <-own.logged, nil
}

// gather fills a commit with own and whichever waiting requests fit beside it.
func (l *Ledger) gather(own *request) (batch []*request, drafts []draft) {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := maxCommit - len(own.drafts)
	drafts = make([]draft, 0, len(own.drafts)+min(len(l.waiting), room))
	for _, r := range l.waiting {
		if r != own {
			if len(r.drafts) > room {
				continue
			}
			room -= len(r.drafts)
		}
		batch, drafts = append(batch, r), append(drafts, r.drafts...)
	}
	return batch, drafts
}

func (l *Ledger) answer(batch []*request, logged map[string]*stored) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dismiss(batch...)
	for _, r := range batch {
		r.logged <- logged
	}
}

func (l *Ledger) dismiss(requests ...*request) {
	for _, r := range requests {
		r.over = true
	}
	l.waiting = slices.DeleteFunc(l.waiting, func(r *request) bool { return r.over })
}
