package results

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Check is something that a tool passed or failed by the team's own threshold.
type Check struct {
	Title string // as the tool gives it
	Score string // the standard's metric that it is about, if any
}

// Judgement is what a run says beyond the scores of the standard's metrics.
type Judgement struct {
	Checks     map[Check]*Metric   // the share of cases that passed each
	Thresholds map[string]*big.Rat // the team's lowest, for each metric where higher is better
	Unjudged   map[string]*Metric  // scores with no verdict and no meaning in the standard, by title
	Doubt      string              // why some scores of Hallucination could not be used
}

// SortedChecks lists the checks by title.
func (j *Judgement) SortedChecks() []Check {
	return slices.SortedFunc(maps.Keys(j.Checks), func(a, b Check) int {
		return cmp.Or(strings.Compare(a.Title, b.Title), strings.Compare(a.Score, b.Score))
	})
}

// DescribeUnjudged names each unjudged score, with its mean.
func (j *Judgement) DescribeUnjudged() (scores []string) {
	for _, title := range slices.Sorted(maps.Keys(j.Unjudged)) {
		m := j.Unjudged[title]
		scores = append(scores, fmt.Sprintf("%s (%s over %d rows)", document.Quote(title), m, m.Count))
	}
	return scores
}

func (j *Judgement) noteThreshold(score string, threshold float64) {
	if j.Thresholds == nil {
		j.Thresholds = map[string]*big.Rat{}
	}
	if exact := Exact(threshold); j.Thresholds[score] == nil || exact.Cmp(j.Thresholds[score]) < 0 {
		j.Thresholds[score] = exact
	}
}

// addCheck keeps the worst verdict of a check that a case has more than once.
func (r *Row) addCheck(check Check, verdict *big.Rat) {
	var both Metric
	if earlier, ok := r.Checks[check]; ok {
		both.Add(earlier)
	}
	both.Add(verdict)
	r.Checks[check] = both.All()
}

func (r *Row) verdicts() *Metric {
	met := new(Metric)
	for _, verdict := range r.Checks {
		met.Add(verdict)
	}
	return met
}

// noteOthers names every score that is not among the file's metrics.
func (f *File) noteOthers() {
	for _, check := range f.SortedChecks() {
		if m := f.Checks[check]; check.Score == "" {
			f.notef("%s failed in %d of %d cases, and is unscored in %d.", document.Quote(check.Title), m.Failed(), m.Count+m.Unscored, m.Unscored)
		}
	}
	for _, score := range f.DescribeUnjudged() {
		f.notef("No control judges %s.", score)
	}
}
