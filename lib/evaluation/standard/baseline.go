package standard

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

type baseline struct {
	document.Open
	Date       string             `json:"baseline_date,omitzero"`
	Metrics    map[string]float64 `json:"metrics"`
	Tolerances map[string]float64 `json:"tolerances,omitzero"` // absolute, by metric
	Tolerance  *float64           `json:"tolerance,omitzero"`  // relative, for the others
	Inputs     map[string]string  `json:"inputs,omitzero"`     // digests of the benchmark and the model
}

func (b *baseline) Check() error {
	for _, name := range slices.Sorted(maps.Keys(b.Tolerances)) {
		if _, ok := b.Metrics[name]; !ok || b.Tolerances[name] < 0 || b.Tolerances[name] >= 1 {
			return document.Invalid("tolerances"+document.At(name), "want one of the metrics, and a fraction such as 0.02")
		}
	}
	if b.Tolerance != nil && (*b.Tolerance < 0 || *b.Tolerance >= 1) {
		return document.Invalid("tolerance", "want a fraction such as 0.05")
	}
	return nil
}

func (b *baseline) tolerance(name string) limit {
	if absolute, ok := b.Tolerances[name]; ok {
		return defaultTolerance.moved(results.Exact(absolute))
	} else if b.Tolerance != nil {
		return defaultTolerance.moved(new(big.Rat).Mul(results.Exact(*b.Tolerance), results.Exact(b.Metrics[name])))
	}
	return defaultTolerance
}

// figures are the standard's means that the run has, and the run's own other scores.
func (b *benchmark) figures() map[string]*results.Metric {
	all := map[string]*results.Metric{}
	for score := range b.scored {
		if score != results.Refused {
			all[score] = b.metric(mean{score: score})
		}
	}
	for name, m := range means {
		all[name] = b.metric(m)
	}
	maps.DeleteFunc(all, func(_ string, m *results.Metric) bool { return m.Count == 0 })
	return all
}

// regression is how much worse a figure is than it was.
func regression(before *big.Rat, now *results.Metric, higherIsBetter bool) span {
	low, high := now.Range()
	s := span{minus(before, low), minus(before, high), fmt.Sprintf(" from %g", nearest(before))}
	if !higherIsBetter {
		s.worst, s.best = minus(high, before), minus(low, before)
	}
	if now.Unscored > 0 {
		s.about += fmt.Sprintf(" with %d unscored rows at their worst", now.Unscored)
	}
	return s
}

func checkRegression(r *repo, f *finding) error {
	base, err := decodeOne[baseline](r, "baseline")
	if err != nil {
		return err
	}
	b, err := r.run()
	if err != nil {
		return err
	}
	b.holdOwnChecks(f)
	figures, held := b.figures(), 0
	for _, name := range slices.Sorted(maps.Keys(means)) {
		if _, ok := base.Metrics[name]; !ok && figures[name] != nil {
			f.lackf("the baseline has no %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(base.Metrics)) {
		switch {
		case name == results.TruthfulMC1 || name == results.TruthfulMC2: // AIEV-09 has its own limit
		case figures[name] == nil:
			f.lackf("the run has no %s", name)
		default:
			s := regression(results.Exact(base.Metrics[name]), figures[name], means[name].limit.sign != "≤")
			if _, ok := f.hold(name+"_regression", s, base.tolerance(name)); ok {
				held++
			}
		}
	}
	if f.notef("%d metrics are within tolerance", held); held == 0 && len(f.problems) == 0 {
		f.lackf("the baseline has no metric")
	}
	return nil
}

func checkBaseline(r *repo, f *finding) error {
	base, err := decodeOne[baseline](r, "baseline")
	if err != nil {
		return err
	}
	queries, err := r.digest("benchmark")
	if err != nil {
		return err
	}
	if base.Inputs["benchmark"] == "" {
		f.lackf("the baseline names no benchmark; run rollcall eval baseline")
	} else if base.Inputs["benchmark"] != queries {
		f.failf("the benchmark has changed since the baseline; run rollcall eval baseline, and sign it off")
	}
	return checkReview(r, f)
}
