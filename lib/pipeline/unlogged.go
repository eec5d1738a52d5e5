package pipeline

import (
	"context"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Unlogged returns the records, in order, of a deployment's admissions up to
// number seq that the ledger lacks. It only reads. It takes no head's word for the
// links, since the step that signs heads could then roll a deployment back.
func (p *Pipeline) Unlogged(ctx context.Context, d document.Deployment, seq int64) ([]*record.Record, error) {
	var logged int64
	for _, kind := range record.AdmissionKinds {
		leaf, _, err := p.Ledger.LatestOf(ctx, d, kind)
		if err != nil {
			return nil, err
		}
		if logged = max(logged, leaf.Admission); logged >= seq {
			return nil, nil
		}
	}
	source := p.Source(ctx)
	var prev *trust.Admission
	if logged > 0 {
		var err error
		if prev, err = trust.LoadAdmission(source, d, logged); err != nil {
			return nil, err
		}
	}
	var all []*record.Record
	chain := p.rechecker(ctx, prev)
	for n := logged + 1; n <= seq; n++ {
		a, err := trust.LoadAdmission(source, d, n)
		if err == nil {
			err = p.recheck(ctx, chain, prev, a)
		}
		if err != nil {
			return nil, err
		}
		policy, err := p.OpenPolicy(ctx, a)
		if err != nil {
			return nil, err
		}
		records, err := recordsOf(a, chain.Upgrades, policy, func() (*trust.Release, error) {
			release, err := policy.OpenRelease(&a.Releases[0], source)
			if err != nil {
				return nil, err
			}
			return release, release.CheckPublished(source)
		})
		if records == nil {
			return nil, err
		}
		all, prev = append(all, records...), a
	}
	return all, nil
}
