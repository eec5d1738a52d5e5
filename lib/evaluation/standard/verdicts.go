package standard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// tries are the scores that one file gives a query for one metric.
type tries struct {
	file *results.File
	results.Metric
}

// score adds a row to its query. DeepEval can repeat each case. The query then has the
// mean of its tries, so that it weighs no more than a query that was tried once.
func (b *benchmark) score(q *query, row results.Row, file *results.File) error {
	if q.tries == nil {
		q.tries = map[string]*tries{}
	}
	for _, name := range slices.Sorted(maps.Keys(row.Scores)) {
		t := q.tries[name]
		if t == nil {
			t = &tries{file: file}
		} else if t.file != file || file.Format != results.DeepEval {
			return fmt.Errorf("%s of %s is scored a second time; keep one run", name, document.Quote(q.id))
		}
		t.Add(row.Scores[name])
		q.tries[name], q.scores[name], b.scored[name] = t, nil, true
		if t.Unscored == 0 {
			q.scores[name] = t.Value()
		}
	}
	for _, verdict := range row.Checks {
		q.checks.Add(verdict)
	}
	return nil
}

// holdOwnThreshold holds a mean to the threshold that the team gave its tool, where
// that is above the standard's, and says how many cases the tool failed.
func (b *benchmark) holdOwnThreshold(f *finding, name string, m *results.Metric) {
	standard := means[name].limit
	for _, j := range b.judgements {
		if own := j.Thresholds[name]; own != nil && own.Cmp(standard.bound) > 0 {
			s := spanOf(m, standard)
			s.about += ", against the run's own threshold"
			f.hold(name, s, standard.moved(own))
		}
		for _, check := range j.SortedChecks() {
			if failed := j.Checks[check].Failed(); check.Score == name && failed > 0 {
				f.notef("the tool failed %d cases on %s", failed, check.Title)
			}
		}
	}
}

func (b *benchmark) noteDoubt(f *finding, name string) {
	for _, j := range b.judgements {
		if name == results.Hallucination && j.Doubt != "" {
			f.notef("%s", j.Doubt)
		}
	}
}

// holdOwnChecks judges what the standard sets no limit for. The team's own threshold
// is then the only one, so each case must meet it.
func (b *benchmark) holdOwnChecks(f *finding) {
	var all results.Metric
	var missed, unjudged []string
	for _, j := range b.judgements {
		for _, check := range j.SortedChecks() {
			if m := j.Checks[check]; check.Score == "" {
				if all.Merge(m); m.Failed()+m.Unscored > 0 {
					missed = append(missed, fmt.Sprintf("%s: %d failed and %d unscored", document.Quote(check.Title), m.Failed(), m.Unscored))
				}
			}
		}
		unjudged = append(unjudged, j.DescribeUnjudged()...)
	}
	if all.Count+all.Unscored > 0 {
		s := span{count(all.Failed() + all.Unscored), count(all.Failed()), fmt.Sprintf(" of the run's own %d", all.Count+all.Unscored)}
		if len(missed) > 0 {
			s.about += " (" + list(missed) + ")"
		}
		f.measure("failed_checks", s, openFindings)
	}
	if len(unjudged) > 0 {
		f.notef("no control judges %s", list(unjudged))
	}
}
