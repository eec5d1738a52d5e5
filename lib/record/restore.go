package record

import (
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/trust"
)

// ReasonRestored is the reason of a restore's record, whose kind is KindRecovery.
const ReasonRestored = "store_restored"

// OfRestore returns the record of a restore, which is of no one deployment. It takes the two
// checkpoints that the restore cites. An audit makes the record again, so its wording is fixed.
func OfRestore(r *trust.SignedRestore, kept, lastKnown ledger.Checkpoint) *Record {
	return &Record{
		SchemaVersion: Schema, AttemptID: AttemptIDFor(KindRecovery, r.Key()), Kind: KindRecovery, Time: r.Time,
		Status: Recovered, Reason: ReasonRestored, Trigger: r.By,
		Detail: fmt.Sprintf("%s (the backup had %d leaves, and the last known checkpoint %d; whatever came after the backup is lost; "+
			"revocations applied again: %d; deployments without gate files: %d; deployments with older documents: %d; see %s)",
			r.Reason, kept.Size, lastKnown.Size, r.Reapplied, r.Unchecked, r.Outdated, r.Key()),
	}
}

// Loss is the time whose records a restore has lost: from the backup's last leaf until the restore.
type Loss struct {
	Index int64 // of the restore's own leaf
	From  time.Time
}

// Losses returns one for each restore that the log has been through, oldest first.
func (r Reader) Losses(ctx context.Context) (losses []Loss, _ error) {
	if _, restored := trust.RestoreKey(r.Ledger.Origin()); !restored {
		return nil, nil
	}
	for leaf, err := range r.Ledger.Leaves(ctx, ledger.Filter{Kind: KindRecovery, Rare: true}) {
		if err != nil {
			return nil, err
		} else if leaf.Reason != ReasonRestored || leaf.Index == 0 {
			continue
		}
		last, err := r.Ledger.Leaf(ctx, leaf.Index-1)
		if err != nil {
			return nil, err
		}
		losses = append(losses, Loss{leaf.Index, last.LoggedAt.Instant()})
	}
	return losses, nil
}
