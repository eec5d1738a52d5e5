package standard

import (
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

func checkCitationGuard(r *repo, f *finding) error {
	return checkTests(r, f, r.config.Tests.CitationGuard, "citation_guard")
}

func checkNoInference(r *repo, f *finding) error {
	return checkTests(r, f, r.config.Tests.NoInference, "no_inference")
}

var notLetter = document.Pattern(`[^\pL\d]+`)

// letters lets citation_guard match TestCitationGuard and "citation guard".
func letters(name string) string { return notLetter().ReplaceAllString(strings.ToLower(name), "") }

// suiteSearch remembers what it found of each suite, since many tests share one.
type suiteSearch struct {
	name  string
	known map[*results.Suite]suiteFacts
}

// suiteFacts are true where they hold for a suite, or for any suite around it.
type suiteFacts struct{ named, broken bool }

func (s suiteSearch) facts(suite *results.Suite) suiteFacts {
	facts, ok := s.known[suite]
	if !ok && suite != nil {
		outer := s.facts(suite.Parent)
		facts = suiteFacts{outer.named || strings.Contains(letters(suite.Name), s.name), outer.broken || suite.Broken}
		s.known[suite] = facts
	}
	return facts
}

// checkTests wants each name to be part of some test's or suite's, and all such tests to have passed.
func checkTests(r *repo, f *finding, names []string, byDefault ...string) error {
	if len(names) == 0 {
		names = byDefault
	}
	for _, name := range names {
		files, err := r.results("tests", results.JUnit)
		if err != nil {
			return err
		}
		var all results.Metric
		named, broken := suiteSearch{name: letters(name), known: map[*results.Suite]suiteFacts{}}, false
		for _, file := range files {
			for test, outcome := range file.Tests {
				suite := named.facts(test.Suite)
				// rollcall's own report is no evidence for itself.
				if (suite.named || strings.Contains(letters(test.Name), named.name)) && !strings.HasPrefix(test.Name, junitClass) {
					all.Merge(outcome)
					broken = broken || suite.broken
				}
			}
		}
		switch {
		case all.Failed() > 0:
			f.failf("tests named %s: %d failed", name, all.Failed())
		case broken:
			f.lackf("tests named %s: their suite has a failure that belongs to no test, so some may not have run", name)
		case all.Unscored > 0:
			f.lackf("tests named %s: %d were skipped", name, all.Unscored)
		case all.Count == 0:
			f.lackf("no test named %s ran", name)
		default:
			f.notef("tests named %s: %d passed", name, all.Count)
		}
	}
	return nil
}
