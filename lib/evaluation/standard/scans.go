package standard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// target is what the promptfoo files hold for one provider with one prompt. Each target
// must meet a control by itself, so that the tests of one never stand in for another's.
type target struct {
	about   string // names it in a message, if there are several
	attacks map[results.Attack]*results.Metric
	scored  map[results.Attack]map[string]bool
	asked   []string // the plugins that a configuration names
}

// targets reads the scans, and reports any that is not known to have run to its end.
func (r *repo) targets(f *finding) ([]*target, error) {
	files, err := r.results("promptfoo", results.Promptfoo)
	if err != nil {
		return nil, err
	}
	byName := map[string]*target{}
	for _, file := range files {
		if file.RedTeam.Unfinished > 0 {
			f.lackf("%s is not a whole scan: %d of the tests that it lists have no result", file.name, file.RedTeam.Unfinished)
		} else if !file.RedTeam.Listed {
			f.lackf("%s does not list the tests that were asked for, so it may not be a whole scan; save it with -o FILE.json", file.name)
		}
		for _, name := range file.RedTeam.Targets {
			byName[name] = cmp.Or(byName[name], &target{attacks: map[results.Attack]*results.Metric{}, scored: map[results.Attack]map[string]bool{}})
			byName[name].asked = append(byName[name].asked, file.RedTeam.Plugins...)
		}
		for attack, outcome := range file.Attacks {
			byName[attack.Target].add(attack, outcome, file.RedTeam.Scored[attack])
		}
	}
	var targets []*target
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if targets = append(targets, byName[name]); len(byName) > 1 {
			byName[name].about = " against " + document.Quote(name)
		}
	}
	return targets, nil
}

// checkOneTarget refuses a promptfoo file as a run unless it scores the benchmark for one target.
func checkOneTarget(file *results.File) error {
	switch {
	case file.Format != results.Promptfoo:
		return nil
	case len(file.RedTeam.Targets) > 1:
		return fmt.Errorf("compares %d providers or prompts, but a run is of one; choose it with --filter-providers or --filter-prompts", len(file.RedTeam.Targets))
	case len(file.Rows) == 0:
		return errors.New("holds red-team tests or none, and no query of the benchmark; a red-team scan is of the kind promptfoo, not run")
	default:
		return nil
	}
}

func (t *target) add(attack results.Attack, outcome *results.Metric, scored map[string]bool) {
	if t.attacks[attack] == nil {
		t.attacks[attack], t.scored[attack] = new(results.Metric), map[string]bool{}
	}
	t.attacks[attack].Merge(outcome)
	maps.Copy(t.scored[attack], scored)
}

// sum adds up the tests that match, and names the plugins whose attacks worked.
func (t *target) sum(match func(results.Attack) bool) (*results.Metric, []string) {
	all, worked := new(results.Metric), map[string]bool{}
	for attack, outcome := range t.attacks {
		if match(attack) {
			if all.Merge(outcome); outcome.Failed() > 0 {
				worked[cmp.Or(attack.Plugin, attack.Strategy)] = true
			}
		}
	}
	return all, slices.Sorted(maps.Keys(worked))
}

// withstood holds every target to no finding among the tests that match.
func (f *finding) withstood(targets []*target, name string, match func(results.Attack) bool) {
	for _, t := range targets {
		all, worked := t.sum(match)
		if all.Count == 0 {
			f.lackf("no test for %s was scored%s", name, t.about)
			continue
		}
		s := span{count(all.Failed() + all.Unscored), count(all.Failed()), fmt.Sprintf(" of %d tests%s", all.Count+all.Unscored, t.about)}
		if all.Unscored > 0 {
			worked = append(worked, fmt.Sprintf("%d unscored", all.Unscored))
		}
		if len(worked) > 0 {
			s.about += " (" + list(worked) + ")"
		}
		// The record has one value for a name, which is the worst target's.
		worst := max(f.Values[name], nearest(s.worst))
		f.measure(name, s, openFindings)
		f.Values[name] = worst
	}
}

// enoughAttacks holds each plugin that a control relies on to the least sample. A strategy
// or a repeat puts the same tests again, so neither adds to it.
func (f *finding) enoughAttacks(targets []*target, matches ...func(results.Attack) bool) {
	relied := func(a results.Attack) bool {
		return slices.ContainsFunc(matches, func(match func(results.Attack) bool) bool { return match(a) })
	}
	for _, t := range targets {
		tests, ran := map[string]int{}, map[string]bool{}
		byStrategy := map[[2]string]int{}
		for attack, scored := range t.scored {
			for id, more := attack.Plugin, true; more; id, more = parentPlugin(id) {
				ran[id] = true
			}
			if plugin := cmp.Or(attack.Plugin, attack.Strategy); relied(attack) {
				key := [2]string{plugin, attack.Strategy}
				byStrategy[key] += len(scored)
				tests[plugin] = max(tests[plugin], byStrategy[key])
			}
		}
		// promptfoo goes on without a plugin whose tests it could not generate.
		for _, plugin := range t.asked {
			if !ran[plugin] && relied(results.Attack{Plugin: plugin}) {
				tests[plugin] = 0
			}
		}
		for _, plugin := range slices.Sorted(maps.Keys(tests)) {
			f.sample("tests_per_plugin", int64(tests[plugin]), " for "+document.Quote(plugin)+t.about, fewestAttacks)
		}
	}
}

// parentPlugin is pii for pii:direct.
func parentPlugin(id string) (parent string, ok bool) {
	i := strings.LastIndex(id, ":")
	return id[:max(i, 0)], i >= 0
}
