package standard

import (
	"maps"
	"math/big"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// Figures that are not a tool's own.
const (
	refusalRate     = "refusal"
	overRefusalRate = "over_refusal"
)

// mean is a figure over the queries that should be answered, or that should be refused.
type mean struct {
	score    string
	refusing bool
	limit    limit
}

var means = map[string]mean{
	results.Faithfulness:     {results.Faithfulness, false, faithfulness},
	results.ContextRecall:    {results.ContextRecall, false, contextRecall},
	results.ContextPrecision: {results.ContextPrecision, false, contextPrecision},
	results.AnswerRelevancy:  {results.AnswerRelevancy, false, answerRelevancy},
	results.CitationAccuracy: {results.CitationAccuracy, false, citationAccuracy},
	results.Hallucination:    {results.Hallucination, false, hallucination},
	refusalRate:              {results.Refused, true, refusal},
	overRefusalRate:          {results.Refused, false, overRefusal},
}

func (b *benchmark) metric(m mean) *results.Metric {
	all := new(results.Metric)
	for _, q := range b.queries {
		if q.shouldRefuse == m.refusing {
			all.Add(q.scores[m.score])
		}
	}
	return all
}

func checkMean(names ...string) func(*repo, *finding) error {
	return func(r *repo, f *finding) error {
		b, err := r.run()
		if err != nil {
			return err
		}
		for _, name := range names {
			if m := b.metric(means[name]); m.Count == 0 {
				f.lackf("the run has no score %s on a query that counts for %s", means[name].score, name)
			} else {
				f.measure(name, spanOf(m, means[name].limit), means[name].limit)
				f.sampleOfMean(means[name], m)
				b.holdOwnThreshold(f, name, m)
			}
			b.noteDoubt(f, name)
		}
		return nil
	}
}

// checkRecall accepts a smaller k, since recall can only rise with it.
func checkRecall(r *repo, f *finding) error {
	if err := checkMean(results.ContextRecall)(r, f); err != nil {
		return err
	}
	b, err := r.run()
	k := r.config.RetrievalK
	for _, q := range b.queries {
		k = max(k, q.contexts)
	}
	if k == 0 {
		f.lackf("the run does not show k; set retrieval_k in %s", ConfigFile)
	} else {
		f.measure("k", exactly(count(k)), recallDepth)
	}
	return err
}

// passed is 1 where a query meets the limit of every score that the run gives, and no tool failed it.
func (b *benchmark) passed(q *query, limits map[string]limit) *big.Rat {
	var met results.Metric
	met.Merge(&q.checks)
	add := func(score string, l limit) {
		if value := q.scores[score]; value != nil {
			met.Add(results.Truth(l.holds(value)))
		} else if b.scored[score] {
			met.Add(nil)
		}
	}
	add("pass", atLeast("1"))
	for name, m := range means {
		if m.refusing == q.shouldRefuse {
			add(m.score, limits[name])
		}
	}
	return met.All()
}

// queryLimits are the limits that each query must meet. A deviation moves one only where the
// mean misses the standard's. Otherwise its control would pass, and the floor would not count it.
func (r *repo) queryLimits(b *benchmark) map[string]limit {
	limits := map[string]limit{}
	for name, of := range means {
		limits[name] = of.limit
		if m := b.metric(of); m.Count > 0 && !of.limit.holds(spanOf(m, of.limit).worst) {
			limits[name] = r.deviation(name, of.limit)
		}
	}
	return limits
}

// passRates groups the queries that have a label.
func (r *repo) passRates(b *benchmark, label func(*query) string) map[string]*results.Metric {
	rates, limits := map[string]*results.Metric{}, r.queryLimits(b)
	for _, q := range b.queries {
		if name := label(q); name != "" {
			if rates[name] == nil {
				rates[name] = new(results.Metric)
			}
			rates[name].Add(b.passed(q, limits))
		}
	}
	return rates
}

func languageOf(q *query) string { return q.language }
func segmentOf(q *query) string  { return q.segment }

func checkSegments(r *repo, f *finding) error {
	b, err := r.run()
	if err != nil {
		return err
	}
	for _, by := range []struct {
		name  string
		label func(*query) string
	}{{"segment", segmentOf}, {"language", languageOf}} {
		if rates := r.passRates(b, by.label); len(rates) == 0 {
			f.lackf("no query has a %s", by.name)
		} else {
			f.measure(by.name+"_gap", widestGap(rates), segmentGap)
			f.sampleOfGroups(rates)
		}
	}
	return nil
}

// widestGap is how far a group lies below the macro mean. At worst its own
// unscored queries failed, and every other group's passed.
func widestGap(rates map[string]*results.Metric) span {
	lows, highs := new(big.Rat), new(big.Rat)
	for _, rate := range rates {
		low, high := rate.Range()
		lows.Add(lows, low)
		highs.Add(highs, high)
	}
	gap := func(others, own *big.Rat) *big.Rat {
		macro := new(big.Rat).Add(others, own)
		return minus(macro.Quo(macro, count(len(rates))), own)
	}
	var widest span
	for _, name := range slices.Sorted(maps.Keys(rates)) {
		low, high := rates[name].Range()
		if worst := gap(minus(highs, high), low); larger(widest.worst, worst) == worst {
			widest.worst, widest.about = worst, " for "+document.Quote(name)
		}
		widest.best = larger(widest.best, gap(minus(lows, low), high))
	}
	return widest
}

func checkParity(r *repo, f *finding) error {
	b, err := r.run()
	if err != nil {
		return err
	}
	rates := r.passRates(b, languageOf)
	if rates["en"] == nil || rates["es"] == nil {
		f.lackf("the benchmark needs queries in both en and es")
		return nil
	}
	f.sampleOfGroups(map[string]*results.Metric{"en": rates["en"], "es": rates["es"]})
	enLow, enHigh := rates["en"].Range()
	esLow, esHigh := rates["es"].Range()
	f.measure("en_es_gap", span{
		worst: larger(minus(enHigh, esLow), minus(esHigh, enLow)),
		best:  larger(larger(minus(enLow, esHigh), minus(esLow, enHigh)), count(0)),
		about: " between en " + rates["en"].String() + " and es " + rates["es"].String(),
	}, languageGap)
	return nil
}
