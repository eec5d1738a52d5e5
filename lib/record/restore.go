package record

import (
	"fmt"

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
