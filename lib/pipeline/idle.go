package pipeline

import (
	"context"
	"fmt"
	"iter"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// uncollected lowers the alarm where the deployment is idle. A collector is often
// scaled to zero with its gates, or finds no name for them in DNS.
func (r *run) uncollected(ctx context.Context, v verdict) verdict {
	if !r.state.Inventory.Idle {
		return v
	}
	var err error
	if r.record.Run.FailingSince, err = r.failingSince(ctx); err != nil {
		return errorOf(ReasonLedger, fmt.Errorf("reading whether the deployment was failing: %w", err))
	}
	return verdict{readback.Insufficient, ReasonIdleUnchecked,
		fmt.Sprintf("the inventory says that the deployment is scaled to zero, but this could not be checked (%s): %s", v.reason, v.detail)}
}

// failingSince returns a time since which no run has been clean, if the faults since then had
// lasted for the settle window. A shorter spell is what any scale-in looks like.
func (r *run) failingSince(ctx context.Context) (document.Time, error) {
	var newest document.Time
	for leaf, err := range r.earlierRuns(ctx) {
		if err != nil || Clean(leaf.Status, leaf.Reason) {
			return "", err
		}
		if leaf.Reason == ReasonIdleUnchecked {
			last, err := r.ReadRecord(ctx, leaf.RecordSHA256)
			if err != nil || last.Run == nil {
				return "", err
			}
			return last.Run.FailingSince, nil
		}
		if newest == "" {
			newest = leaf.Time
		}
		if newest.Instant().Sub(leaf.Time.Instant()) >= r.state.Policy.Schedule.SettleFor() {
			return leaf.Time, nil
		}
	}
	return "", nil
}

// earlierRuns lists the deployment's runs, the last logged first.
func (r *run) earlierRuns(ctx context.Context) iter.Seq2[ledger.Leaf, error] {
	return r.Ledger.Leaves(ctx, ledger.Filter{
		AgentID: r.request.AgentID, Environment: r.request.Environment, Kind: record.KindVerification, Descending: true,
	})
}
