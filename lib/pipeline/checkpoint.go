package pipeline

import (
	"context"

	"github.com/rollcall/rollcall/lib/ledger"
)

// Checkpoint returns the log's checkpoint, which one of the store's keys must have signed.
func (p *Pipeline) Checkpoint(ctx context.Context) (ledger.Checkpoint, error) {
	keys, err := PublicKeys(ctx, p.LedgerKeys)
	if err != nil {
		return ledger.Checkpoint{}, err
	}
	return p.Ledger.Checkpoint(ctx, keys...)
}
