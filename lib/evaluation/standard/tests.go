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

// checkTests wants each name to be part of some test's, and all such tests to have passed.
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
		for _, file := range files {
			for test, outcome := range file.Tests {
				// rollcall's own report is no evidence for itself.
				if strings.Contains(letters(test), letters(name)) && !strings.HasPrefix(test, junitClass) {
					all.Merge(outcome)
				}
			}
		}
		switch {
		case all.Failed() > 0:
			f.failf("tests named %s: %d failed", name, all.Failed())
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
