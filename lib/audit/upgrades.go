package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// upgradesOf reads a deployment's upgrades from the store. Most levels have none, so
// absence is no fault here; the record of an admission shows where it is one.
func (s *store) upgradesOf(ctx context.Context, d document.Deployment) (trust.Upgrades, error) {
	upgrades, err := trust.LoadUpgrades(func(key string) ([]byte, error) {
		data, err := s.objects.Get(ctx, key)
		if err != nil && !errors.Is(err, port.ErrNotFound) {
			s.stop(err)
		}
		return data, err
	}, d, port.ErrNotFound)
	return upgrades, at(trust.UpgradePrefix+d.ID()+"/", err)
}

// checkUpgrade finds an upgrade that is planted or damaged, even where it binds no admission yet.
func (s *store) checkUpgrade(ctx context.Context, key string) error {
	data, err := s.source(key)
	if err != nil {
		return err
	}
	var stated trust.Upgrade
	if document.Decode(data, &stated) != nil || stated.Key() != key || stated.Rules <= trust.FirstRules {
		return errors.New("is not the upgrade that it is named for")
	}
	if stated.Rules > trust.CurrentRules {
		return fmt.Errorf("is to level %d of the rules, which this program does not know; upgrade rollcall", stated.Rules)
	}
	_, err = s.upgradesOf(ctx, stated.Deployment)
	return err
}

// readUpgrade takes a bundle's upgrade, which comes just before the first admission that it binds.
func (s *section) readUpgrade() error {
	d, ch := s.claimed.Deployment, s.chain(s.claimed.Deployment)
	data, err := s.read(maxSmallBytes)
	if err != nil {
		return err
	}
	for level := ch.Upgrades.RulesAt(ch.rechecked()+1) + 1; level <= trust.CurrentRules+1; level++ {
		if s.name != trust.UpgradeKey(d, level) {
			continue
		}
		u, err := trust.ReadUpgrade(data, d, level, s.source)
		if err != nil {
			return err
		}
		if u.From == ch.rechecked()+1 {
			ch.Upgrades = append(ch.Upgrades, u)
			return nil
		}
	}
	return fmt.Errorf("is not the next upgrade of %s", d)
}

// loggedUpgrade returns the upgrade that an admission's record names, which must be stored
// as the record says. A record that an older program made names none, or a lower one. Its
// admission has been judged by the stored upgrades all the same.
func (ch *chain) loggedUpgrade(r *record.Record) (*trust.Upgrade, error) {
	if r.Rules == nil {
		return nil, nil
	}
	for _, u := range ch.Upgrades {
		if u.Rules == r.Rules.Level && u.From == r.Rules.From && u.From <= r.Admission.Seq {
			return u, nil
		}
	}
	return nil, faultf(trust.UpgradeKey(r.Deployment, r.Rules.Level),
		"is missing or has been changed: the ledger says that it binds from admission %d", r.Rules.From)
}
