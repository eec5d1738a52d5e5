package results

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// addScores adds a test that is no attack to the run. Its variables say which query it is.
func (r *promptfooRow) addScores(run *namedRun, key string) error {
	vars, question := r.vars(), ""
	id := cmp.Or(Scalar(vars["id"]), Scalar(r.TestCase.Metadata.ID))
	for _, name := range []string{"query", "question", "user_input", "input", "prompt"} {
		question = cmp.Or(question, Scalar(vars[name]))
	}
	q, err := run.query(key, id, question)
	if err != nil {
		return err
	}
	if r.faulted() {
		q.faulted = true
		return nil
	}
	q.finished++
	r.addVerdicts(q)

	g := cmp.Or(r.Grading, new(grading))
	byTitle := map[string][]grading{}
	for _, c := range g.Components {
		byTitle[c.Assertion.Metric] = append(byTitle[c.Assertion.Metric], c)
	}
	titles := map[string]string{}
	for _, title := range slices.Sorted(maps.Keys(r.Named)) {
		name, _ := scoreName(title)
		if other, twice := titles[name]; twice {
			return document.Invalid("namedScores", "%s and %s are both %s; rename one", document.Quote(other), document.Quote(title), name)
		}
		titles[name] = title
		value, doubt := namedScore(name, r.Named[title], byTitle[title], g.Weights != nil)
		if err := run.add(q, name, value, doubt); err != nil {
			return err
		}
	}
	// An assertion such as context-recall needs no name, since its type is one.
	for _, c := range byTitle[""] {
		if name, standard := scoreName(c.Assertion.Type); standard && titles[name] == "" && c.Score != nil {
			value, doubt := namedScore(name, []byte(Exact(*c.Score).FloatString(17)), []grading{c}, true)
			if err := run.add(q, name, value, doubt); err != nil {
				return err
			}
		}
	}
	return nil
}

// addVerdicts keeps a failure on one of the standard's metrics apart from the others,
// since the standard limits the mean of those, and not each query.
func (r *promptfooRow) addVerdicts(q *triedQuery) {
	if *r.Success && !r.asserts() { // a test may exist only to collect scores
		return
	}
	outcome, onStandard, onOther := r.outcome(), false, false
	if outcome != nil && outcome.Sign() == 0 && r.Grading != nil {
		for _, c := range r.Grading.Components {
			if name, standard := scoreName(cmp.Or(c.Assertion.Metric, c.Assertion.Type)); standard && c.found() {
				onStandard = true
				entry(&q.verdicts, Check{Title: name, Score: name}).Add(outcome)
			} else if c.found() {
				onOther = true
			}
		}
	}
	if onOther || !onStandard {
		entry(&q.verdicts, Check{Title: "promptfoo's assertions"}).Add(outcome)
	}
}

// namedScore reads one named score, given the assertions that it came from.
func namedScore(name string, written []byte, from []grading, averaged bool) (value *big.Rat, doubt string) {
	if slices.ContainsFunc(from, grading.broken) {
		return nil, "its grader failed"
	} else if name == Hallucination {
		return hallucinated(from)
	}
	// Older versions add up the scores of assertions that share a name.
	if sum, err := number(name, string(written), 0, float64(len(from))); !averaged && len(from) > 1 && sum != nil && err == nil {
		value = sum.Quo(sum, big.NewRat(int64(len(from)), 1))
	} else if value, doubt = fraction(name, written); value == nil {
		return nil, doubt
	}
	// not-is-refusal scores 1 for an answer that was given.
	negated := func(g grading) bool { return strings.HasPrefix(g.Assertion.Type, "not-") }
	if name == Refused && slices.ContainsFunc(from, negated) {
		value.Sub(Truth(true), value)
	}
	return value, ""
}

// hallucinated goes by the assertions' verdicts, since in promptfoo a score of 1 is good
// whatever it is called. A pass with a low score may have been meant the other way round.
func hallucinated(from []grading) (value *big.Rat, doubt string) {
	unclear := func(g grading) bool { return g.Pass == nil || g.weightless() || g.Score != nil && *g.Score < 0.5 }
	switch {
	case slices.ContainsFunc(from, grading.found):
		return Truth(true), ""
	case len(from) == 0 || slices.ContainsFunc(from, unclear):
		return nil, "its direction is unclear; have its assertion fail for a hallucination, and otherwise pass with a score of 1"
	default:
		return Truth(false), ""
	}
}
