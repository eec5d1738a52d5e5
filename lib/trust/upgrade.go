package trust

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Rules numbers the rules of admission. Each level has all the rules of those below it.
// To add a rule, add a level, move CurrentRules to it, and ask Admitter.binds in the rule.
type Rules int64

// The levels.
const (
	FirstRules  Rules = 1 // bind every admission, with no upgrade
	SecondRules Rules = 2 // refuse a superseded goal generation, and an evaluation below the floor or without its notes

	CurrentRules = SecondRules
)

// binds reports whether the rules of a level apply to the document in hand.
func (a *Admitter) binds(level Rules) bool { return a.Rules == 0 || a.Rules >= level }

// Upgrade says from which admission a deployment is held to a level of rules. Released
// gates would refuse a new member in an admission, so it is a write-once object of its own.
//
// It has no time and no signature. It names the admission before it by digest, so it
// cannot be set in the future, and no date in a later admission can get round it.
type Upgrade struct {
	SchemaVersion string `json:"schema_version"`
	document.Deployment
	Rules Rules  `json:"rules"`
	From  int64  `json:"from_admission"`
	Prev  string `json:"prev"` // the digest of admission From-1, or empty
}

// newUpgrade binds what comes after prev, which is nil for a new deployment.
func newUpgrade(d document.Deployment, level Rules, prev *Admission) *Upgrade {
	u := &Upgrade{SchemaVersion: UpgradeSchema, Deployment: d, Rules: level, From: 1}
	if prev != nil {
		u.From, u.Prev = prev.Seq+1, prev.digest
	}
	return u
}

// Key is where the upgrade is stored.
func (u *Upgrade) Key() string { return UpgradeKey(u.Deployment, u.Rules) }

// Bytes is what is stored. Whoever upgrades at the same admission arrives at the same bytes.
func (u *Upgrade) Bytes() ([]byte, error) { return document.Canonical(u) }

// ReadUpgrade reads the object stored as a deployment's upgrade to a level, and holds it
// to the admission that it names.
func ReadUpgrade(data []byte, d document.Deployment, level Rules, source Source) (*Upgrade, error) {
	u, err := readUpgrade(data, d, level, source)
	if refusal, ok := AsRefusal(err); ok {
		return nil, TypeUpgrade.distrust(BrokenChain, fmt.Errorf("to level %d of the rules: %w", level, refusal.Err))
	}
	return u, err
}

func readUpgrade(data []byte, d document.Deployment, level Rules, source Source) (*Upgrade, error) {
	if level > CurrentRules {
		return nil, TypeUpgrade.distrust(BrokenChain, fmt.Errorf("this program knows the levels up to %d; upgrade rollcall", CurrentRules))
	}
	var stated Upgrade
	if err := document.First(document.Decode(data, &stated), document.CheckPositive("from_admission", stated.From)); err != nil {
		return nil, TypeUpgrade.distrust(BrokenChain, err)
	}
	var prev *Admission
	if stated.From > 1 {
		var err error
		if prev, err = LoadAdmission(source, d, stated.From-1); err != nil {
			return nil, err
		}
	}
	u := newUpgrade(d, level, prev)
	want, err := u.Bytes()
	if err == nil && !bytes.Equal(data, want) {
		return nil, TypeUpgrade.distrust(BrokenChain, fmt.Errorf("is not an upgrade of %s at its admission %d", d, u.From))
	}
	return u, err
}

// Upgrades are one deployment's, the lowest level first.
type Upgrades []*Upgrade

// LoadUpgrades reads a deployment's upgrades. absent is the source's error for an object
// that does not exist. It refuses a deployment that a newer program has upgraded.
func LoadUpgrades(source Source, d document.Deployment, absent error) (Upgrades, error) {
	var all Upgrades
	for level := FirstRules + 1; level <= CurrentRules+1; level++ {
		data, err := source(UpgradeKey(d, level))
		if errors.Is(err, absent) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the upgrade to level %d of the rules: %w", level, err)
		}
		u, err := ReadUpgrade(data, d, level, source)
		if errors.Is(err, absent) {
			err = TypeUpgrade.distrust(BrokenChain, fmt.Errorf("to level %d of the rules: follows an admission that does not exist", level))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, u)
	}
	return all, nil
}

// At returns the highest upgrade that binds admission seq, or nil.
func (us Upgrades) At(seq int64) *Upgrade {
	for _, u := range slices.Backward(us) {
		if u.From <= seq {
			return u
		}
	}
	return nil
}

// RulesAt returns the level of rules that binds admission seq.
func (us Upgrades) RulesAt(seq int64) Rules {
	if u := us.At(seq); u != nil {
		return u.Rules
	}
	return FirstRules
}

// Completed returns us with the upgrades that it lacks, which bind what comes after
// newest. newest is nil for a new deployment.
func (us Upgrades) Completed(d document.Deployment, newest *Admission) Upgrades {
	var all Upgrades
	for level := FirstRules + 1; level <= CurrentRules; level++ {
		if i := slices.IndexFunc(us, func(u *Upgrade) bool { return u.Rules == level }); i >= 0 {
			all = append(all, us[i])
		} else {
			all = append(all, newUpgrade(d, level, newest))
		}
	}
	return all
}
