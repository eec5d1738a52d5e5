package trust_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// build is a new build, as the next manifest, with a goal manifest of that generation.
func (c chain) build(generation int64, edits ...func(*contract.Goal)) trust.ReleaseFiles {
	return c.Build(c.Current.NextManifestVersion(), generation, edits...)
}

// rollback is an earlier release under the next manifest version.
func (c chain) rollback(files trust.ReleaseFiles) trust.ReleaseFiles {
	m := trusttest.Must(document.Parse[trust.Manifest](files.Manifest.Payload))(c.T)
	m.Version = c.Current.NextManifestVersion()
	files.Manifest = c.Sign(c.Keys[trust.TypeManifest], m)
	return files
}

func goalID(id string) func(*contract.Goal) { return func(g *contract.Goal) { g.GoalID = id } }

func TestEachBuildMaySignTheSameGenerationAgain(t *testing.T) {
	c := deployed(t)
	for _, generation := range []int64{1, 1, 1, 2, 2, 5, 5} {
		c.admit(c.build(generation))
	}
	c.sound()
}

func TestASupersededGenerationIsRefused(t *testing.T) {
	for name, between := range map[string]func(c chain, first trust.ReleaseFiles){
		"at once":               func(chain, trust.ReleaseFiles) {},
		"after a rollback":      func(c chain, first trust.ReleaseFiles) { c.admit(c.rollback(first)) },
		"after another goal":    func(c chain, _ trust.ReleaseFiles) { c.admit(c.build(1, goalID("sales"))) },
		"after an epoch":        func(c chain, _ trust.ReleaseFiles) { c.admit(c.Policy(2, epoch(1)), c.Build(9, 2)) },
		"after a goal left out": func(c chain, _ trust.ReleaseFiles) { c.admit(withoutGoal(c.build(1))) },
	} {
		t.Run(name, func(t *testing.T) {
			c := deployed(t)
			first := c.build(1)
			c.admit(first)
			c.admit(c.build(2))
			between(c, first)
			c.admit(c.Inventory(2), c.Inventory(3))
			authentic := c.refuse(c.build(1), trust.GoalSuperseded, `goal_generation: is 1, but `+c.String()+` has had generation 2 of the goal "support"`)
			documenttest.WantEqual(t, "authentic", authentic, true)
			c.admit(c.build(2))
			c.admit(c.rollback(first))
		})
	}
}

func withoutGoal(files trust.ReleaseFiles) trust.ReleaseFiles {
	files.Goal = nil
	return files
}

func TestAGoalThatCameLateCounts(t *testing.T) {
	c := deployed(t)
	for padding := range int64(8) { // so that the search lands on each admission in turn
		late := c.build(padding + 2)
		c.admit(withoutGoal(late), late)
		c.admit(withoutGoal(c.build(1)))
		c.admit(c.Inventory(padding + 2))
		c.refuse(c.build(padding+1), trust.GoalSuperseded, fmt.Sprint("has had generation ", padding+2))
	}
}

func TestARenamedGoalSupersedesItsPredecessor(t *testing.T) {
	c := deployed(t)
	first := c.build(1)
	c.admit(first)
	c.admit(c.build(2, goalID("helpdesk"), func(g *contract.Goal) { g.Predecessor = jsontext.Value(strconv.Quote(first.Goal.Digest())) }))
	c.refuse(c.build(1), trust.GoalSuperseded, `generation 2 of the goal "support"`)
}

func TestAnAdmissionIsJudgedByTheRulesOfItsPlace(t *testing.T) {
	c := deployed(t)
	c.admit(c.build(2))
	prev, old := c.Current, c.Admitter()
	old.Rules = trust.FirstRules
	c.Apply(old.Release(c.build(1)))

	recheck := func(upgradedAfter *trust.Admission) error {
		upgrades := trust.Upgrades{}.Completed(c.Deployment, upgradedAfter)
		return (&trust.Rechecker{Source: c.Get, Roots: c.Roots(), Upgrades: upgrades}).Recheck(prev, c.Current)
	}
	documenttest.WantError(t, recheck(c.Current), "")
	wantRefusal(t, recheck(prev), trust.GoalSuperseded, "admission 5")
	c.sound()
}

func TestInventoriesAddFewReads(t *testing.T) {
	c := deployed(t)
	c.Populate(1)
	c.admit(c.build(2))
	inventories := func(from, to int64) {
		for version := from; version < to; version++ {
			c.Apply(c.Admitter().Inventory(c.Inventory(version)))
		}
	}
	inventories(2, 250)
	c.Apply(c.Admitter().Policy(c.Policy(2, epoch(1))))
	c.Apply(c.Admitter().Release(c.build(3)))
	inventories(250, 500)

	a := c.Admitter()
	var reads atomic.Int64
	a.Source = func(key string) ([]byte, error) {
		if strings.HasPrefix(key, "admissions/") {
			reads.Add(1)
		}
		return c.Get(key)
	}
	_, err := a.Release(c.build(2))
	wantRefusal(t, err, trust.GoalSuperseded, "generation 3")
	trusttest.Must(a.Inventory(c.Inventory(500)))(t)
	if got := reads.Load(); got > 45 {
		t.Errorf("three searches read %d of %d admissions", got, c.Current.Seq)
	}
}
