package ledger

import (
	"context"
	"errors"
	"fmt"
)

// Reindexed is what Reindex did.
type Reindexed struct {
	Leaves  int64 `json:"leaves"`
	Removed int64 `json:"removed_rows"` // that no leaf accounts for
}

// ErrLost means that the index has seen leaves that the log does not hold.
var ErrLost = errors.New("evidence may have been lost, and the index may be the only trace of it")

// CheckNothingLost wraps ErrLost where Reindex would wipe out that trace. It lets
// other damage pass, since that is what Reindex is for.
func (l *Ledger) CheckNothingLost(ctx context.Context) error {
	_, _, err := l.getRows(ctx)
	if err == nil {
		err = l.Sync(ctx)
		if fault, ok := errors.AsType[*Fault](err); ok && fault.Where == atRow(watermarkKey) {
			return fmt.Errorf("%w: %w", ErrLost, fault)
		}
	}
	if isFault(err) {
		return nil
	}
	return err
}

// Reindex writes every row of the index again, and removes those that an audit
// would find wrong. Others may read and append meanwhile, so it never empties the
// index: an appender that missed a chain's rows would branch it.
func (l *Ledger) Reindex(ctx context.Context) (Reindexed, error) {
	if err := l.rewrite(ctx); err != nil {
		return Reindexed{}, err
	}
	ring, err := l.loadKeys(ctx)
	if err != nil {
		return Reindexed{}, err
	}
	a := &auditor{ledger: l, keys: ring.public, mending: true}
	for _, step := range []func(context.Context) error{a.openCheckpoint, a.checkLeaves, a.checkRows} {
		if err := step(ctx); err != nil {
			return Reindexed{}, fmt.Errorf("looking for wrong rows: %w", err)
		}
	}
	done := Reindexed{a.tree.N, a.removed.Load()}
	if done.Removed == 0 {
		return done, nil
	}
	// A wrong row with a high version has kept the right one out until now.
	return done, l.rewrite(ctx)
}

func (l *Ledger) rewrite(ctx context.Context) error {
	// Damage is what this mends, but a newer format must not be written over.
	if _, _, err := l.getRows(ctx); err != nil && !isFault(err) {
		return err
	}
	if err := l.rows.Delete(ctx, watermarkKey); err != nil {
		return fmt.Errorf("removing the index's watermark: %w", err)
	}
	return l.Sync(ctx)
}
