package pipeline

import (
	"context"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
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
		if len(h.Active) == 0 {
			h.ReleasedAt = r.releasedBefore(ctx, h.ContractSHA256)
		}
		if h.ReleasedAt == "" && len(h.Active)+len(h.Silent) == 0 {
			h.ReleasedAt = document.TimeOf(r.now())
		}
		r.record.Run.Revoked = append(r.record.Run.Revoked, h)
	}
}

// releasedBefore carries the time over from the last run. Where that cannot be
// read, this run's own time is still one by which the gates had let go.
func (r *run) releasedBefore(ctx context.Context, contract string) document.Time {
	leaf, found, err := r.Ledger.LatestOf(ctx, r.request.Deployment, record.KindVerification)
	if err != nil || !found {
		return ""
	}
	last, err := r.ReadRecord(ctx, leaf.RecordSHA256)
	if err != nil || last.Run == nil {
		return ""
	}
	if i := slices.IndexFunc(last.Run.Revoked, func(h record.Holders) bool { return h.ContractSHA256 == contract }); i >= 0 {
		return last.Run.Revoked[i].ReleasedAt
	}
	return ""
}
