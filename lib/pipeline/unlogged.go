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
	var all []*record.Record
	source := p.Source(ctx)
	for n := logged + 1; n <= seq; n++ {
		a, err := p.loadLink(ctx, d, n)
		if err != nil {
			return nil, err
		}
		policy, err := p.OpenPolicy(ctx, a)
		if err != nil {
			return nil, err
		}
		records, err := recordsOf(a, policy, func() (*trust.Release, error) {
			release, err := policy.OpenRelease(&a.Releases[0], source)
			if err != nil {
				return nil, err
			}
			return release, release.CheckPublished(source)
		})
		if records == nil {
			return nil, err
		}
		all = append(all, records...)
	}
	return all, nil
}

// loadLink reads an admission, which must be a legal successor of the one before.
func (p *Pipeline) loadLink(ctx context.Context, d document.Deployment, seq int64) (*trust.Admission, error) {
	a, err := trust.LoadAdmission(p.Source(ctx), d, seq)
	if err != nil {
		return nil, err
	}
	if seq == 1 {
		return a, a.Follows(nil)
	}
	prev, err := a.Previous(p.Source(ctx))
	if err != nil {
		return nil, err
	}
	return a, p.checkNotRevived(ctx, prev, a)
}
