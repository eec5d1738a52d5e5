package pipeline

import (
	"context"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// Next is what a deployment's next manifest starts from.
type Next struct {
	Version int64
	Signer  string           // the kid of the contract's signer
	After   *trust.Admission // the newest admission; nil for an unknown deployment

	// Unfinished is set where a crash has kept that admission from the gates.
	Unfinished bool
}

// NextManifest returns the version, and the contract signer, that a deployment's
// next manifest should have.
func (p *Pipeline) NextManifest(ctx context.Context, d document.Deployment) (Next, error) {
	at, err := p.locate(ctx, d)
	if err != nil {
		return Next{}, err
	}
	if at.newest == nil {
		return Next{Version: 1, Signer: at.signers[len(at.signers)-1].Key().ID}, nil
	}
	policy, err := p.OpenPolicy(ctx, at.newest)
	if err != nil {
		return Next{}, err
	}
	return Next{at.newest.NextManifestVersion(), at.headSigner(policy).Key().ID, at.newest, !at.finished()}, nil
}
