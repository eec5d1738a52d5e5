package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

const dailyPrefix = "checkpoints/"

// KeepDaily stores a published checkpoint as that of a day in UTC, unless the day has one.
// The live checkpoint can be replaced and this one cannot, so an audit holds the one to the other.
func (l *Ledger) KeepDaily(ctx context.Context, day time.Time, c Checkpoint) error {
	key := dailyPrefix + day.UTC().Format(time.DateOnly)
	if err := l.objects.Create(ctx, key, c.Note); err != nil && !errors.Is(err, port.ErrConflict) {
		return fmt.Errorf("writing %s: %w", key, err)
	}
	return nil
}

// listDaily comes before the live checkpoint is read, which is then at least as new as all of them.
func (a *auditor) listDaily(ctx context.Context) (err error) {
	for key := range a.list(ctx, dailyPrefix, &err) {
		a.daily = append(a.daily, key)
	}
	return err
}

// checkDaily requires the live checkpoint to extend each day's.
func (a *auditor) checkDaily(ctx context.Context) error {
	faults := make([]error, len(a.daily))
	fanout.All(len(a.daily), func(i int) { faults[i] = a.checkDay(ctx, a.daily[i]) })
	for _, err := range faults {
		if err := a.note(err); err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) checkDay(ctx context.Context, key string) error {
	signed, err := required(ctx, a.ledger.objects, key)
	if err != nil {
		return err
	}
	kept, err := OpenCheckpoint(signed, a.keys...)
	if err != nil {
		return faultf(key, "%v", err)
	}
	if kept.Size > a.tree.N {
		return faultf(checkpointKey, "has gone back: it has %d leaves, and %s has %d", a.tree.N, key, kept.Size)
	}
	return a.tree.extends(ctx, kept.head(), key)
}
