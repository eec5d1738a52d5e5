package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/record"
)

// Deployments lists every deployment that has been admitted, in order.
func (p *Pipeline) Deployments(ctx context.Context) ([]document.Deployment, error) {
	admitted, err := p.Ledger.Latest(ctx, record.KindAdmission)
	if err != nil {
		return nil, err
	}
	// One lost row must not hide a release from a revocation that is meant for all.
	published, err := p.Ledger.Latest(ctx, record.KindPublication)
	maps.Copy(admitted, published)
	return slices.SortedFunc(maps.Keys(admitted), func(a, b document.Deployment) int {
		return cmp.Or(cmp.Compare(a.AgentID, b.AgentID), cmp.Compare(a.Environment, b.Environment))
	}), err
}

// Status returns the standing of every deployment. One whose chain cannot be
// read is an ERROR, and hides no other.
func (p *Pipeline) Status(ctx context.Context) ([]Standing, error) {
	deployments, err := p.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := p.Ledger.Latest(ctx, record.KindVerification)
	if err != nil {
		return nil, err
	}
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return nil, err
	}
	standings := make([]Standing, len(deployments))
	return standings, fanout.Each(ctx, len(deployments), func(ctx context.Context, i int) error {
		standings[i] = p.standing(ctx, deployments[i], runs[deployments[i]], signers)
		return ctx.Err()
	})
}

// StandingOf is Status for one admitted deployment.
func (p *Pipeline) StandingOf(ctx context.Context, d document.Deployment) (Standing, error) {
	run, _, err := p.Ledger.LatestOf(ctx, d, record.KindVerification)
	if err != nil {
		return Standing{}, err
	}
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return Standing{}, err
	}
	return p.standing(ctx, d, run, signers), ctx.Err()
}
