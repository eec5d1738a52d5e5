package trust_test

import (
	"io/fs"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAnUpgradeMustNameAnAdmissionThatExists(t *testing.T) {
	c := deployed(t)
	key, honest := trust.UpgradeKey(c.Deployment, trust.SecondRules), trust.Upgrades{}.Completed(c.Deployment, c.Current)[0]
	load := func(edit func(*trust.Upgrade)) (trust.Upgrades, error) {
		u := *honest
		edit(&u)
		c.Objects[key] = trusttest.Must(u.Bytes())(t)
		return trust.LoadUpgrades(c.Get, c.Deployment, fs.ErrNotExist)
	}
	for _, forged := range []struct {
		edit func(*trust.Upgrade)
		text string
	}{
		{func(u *trust.Upgrade) { u.From = 1000 }, "follows an admission that does not exist"},
		{func(u *trust.Upgrade) { u.From = 0 }, "from_admission"},
		{func(u *trust.Upgrade) { u.From = 3 }, "is not an upgrade of"},
		{func(u *trust.Upgrade) { u.Prev = document.Digest(nil) }, "is not an upgrade of"},
		{func(u *trust.Upgrade) { u.Rules = trust.FirstRules }, "is not an upgrade of"},
		{func(u *trust.Upgrade) { u.Environment = "staging" }, "is not an upgrade of"},
	} {
		_, err := load(forged.edit)
		wantRefusal(t, err, trust.BrokenChain, forged.text)
	}

	upgrades := trusttest.Must(load(func(*trust.Upgrade) {}))(t)
	documenttest.WantEqual(t, "the rules of admissions 3 and 4", []trust.Rules{upgrades.RulesAt(3), upgrades.RulesAt(4)}, []trust.Rules{trust.FirstRules, trust.SecondRules})

	c.Objects[trust.UpgradeKey(c.Deployment, trust.CurrentRules+1)] = []byte(`{"novel":1}`)
	_, err := load(func(*trust.Upgrade) {})
	wantRefusal(t, err, trust.BrokenChain, "upgrade rollcall")
}
