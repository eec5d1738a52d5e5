package pipeline

import (
	"context"
	"slices"

	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// noteHolders records, for each revoked release, which gates have yet to let go.
func (r *run) noteHolders(ctx context.Context, revocations trust.Revocations) {
	expected := func(gate string) string { return r.heldTo(gate).Contract.SHA256 }
	for _, release := range r.state.Releases {
		if revocations.CheckRelease(&release.Refs) == nil {
			continue
		}
		h := r.record.Run.HoldersOf(release.Refs.Contract.SHA256, expected)
		// Where the last run cannot be read, a gate may have left unseen, so no time is claimed.
		if before, err := r.holdersBefore(ctx, h.ContractSHA256); err == nil {
			h.Follow(before, r.record.Run, r.now())
		}
		r.record.Run.Revoked = append(r.record.Run.Revoked, h)
	}
}

// holdersBefore returns the last run's entry for a contract, or an empty one.
func (r *run) holdersBefore(ctx context.Context, contract string) (record.Holders, error) {
	leaf, found, err := r.Ledger.LatestOf(ctx, r.request.Deployment, record.KindVerification)
	if err != nil || !found {
		return record.Holders{}, err
	}
	last, err := r.ReadRecord(ctx, leaf.RecordSHA256)
	if err != nil || last.Run == nil {
		return record.Holders{}, err
	}
	if i := slices.IndexFunc(last.Run.Revoked, func(h record.Holders) bool { return h.ContractSHA256 == contract }); i >= 0 {
		return last.Run.Revoked[i], nil
	}
	return record.Holders{}, nil
}
