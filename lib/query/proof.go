package query

import (
	"context"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/pipeline"
)

// Proof returns a leaf's proof of inclusion under the newest checkpoint.
func Proof(ctx context.Context, p *pipeline.Pipeline, index int64) ([]byte, error) {
	keys, err := pipeline.PublicKeys(ctx, p.LedgerKeys)
	if err != nil {
		return nil, err
	}
	return audit.Proof(ctx, p.Ledger, keys, index)
}
