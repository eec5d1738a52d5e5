package service

import (
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/notify"
)

// postCheckpoint stores and sends the signed checkpoint at the first tick of each day in UTC.
// Whoever keeps it can show later that no history was rewritten.
func (s *Service) postCheckpoint(ctx context.Context) error {
	now := s.Clock()
	day := now.UTC().Format(time.DateOnly)
	c, err := custodies.get(ctx, s.Rows, store)
	if err != nil || c.Checkpoint >= day {
		return err
	}
	checkpoint, err := s.Checkpoint(ctx)
	if err != nil || checkpoint.Size == 0 {
		return err
	}
	if err := s.Ledger.KeepDaily(ctx, now, checkpoint); err != nil {
		return err
	}
	n := s.announcement(notify.Checkpoint, day, checkpoint.Root.String())
	n.Checkpoint = string(checkpoint.Note)
	n.Detail = fmt.Sprintf("The ledger has %d leaves. Keep this where the operator cannot change it, for rollcall audit --checkpoint.", checkpoint.Size)
	if err := s.post(ctx, n); err != nil {
		return err
	}
	return custodies.update(ctx, s.Rows, store, func(c *custody) error {
		c.Checkpoint = day
		return nil
	})
}
