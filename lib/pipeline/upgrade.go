package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

func (p *Pipeline) upgrades(ctx context.Context, d document.Deployment) (trust.Upgrades, error) {
	return trust.LoadUpgrades(p.Source(ctx), d, port.ErrNotFound)
}

// upgrade holds whatever comes after newest to today's rules, and returns the deployment's
// upgrades. newest must be durable, or nil for a new deployment. It may be repeated.
//
// A crash leaves an upgrade that binds nothing yet. The record of each admission that it
// binds names it, so it is in the ledger as soon as it has had any effect on the chain.
func (p *Pipeline) upgrade(ctx context.Context, d document.Deployment, newest *trust.Admission) (trust.Upgrades, error) {
	for {
		stored, err := p.upgrades(ctx, d)
		if err != nil {
			return nil, err
		}
		all := stored.Completed(d, newest)
		if err := p.storeUnused(ctx, all, newest); !errors.Is(err, port.ErrConflict) {
			return all, err
		}
		// Another process has upgraded at another admission, and its upgrade stands.
	}
}

// storeUnused creates the upgrades that have bound no admission yet. One that is stored
// already is created again, since its writer may have died before it was durable.
func (p *Pipeline) storeUnused(ctx context.Context, all trust.Upgrades, newest *trust.Admission) error {
	for _, u := range all {
		if newest != nil && u.From <= newest.Seq {
			continue
		}
		data, err := u.Bytes()
		if err == nil {
			err = p.Objects.Create(ctx, u.Key(), data)
		}
		if err != nil {
			return fmt.Errorf("upgrading to level %d of the rules: %w", u.Rules, err)
		}
	}
	return nil
}
