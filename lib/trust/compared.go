package trust

import (
	"maps"
	"slices"
)

// comparedCeiling is the one upstream fact that is no document of its own.
const comparedCeiling = "ceiling"

// Compared says which upstream facts a release was held to, and which not.
type Compared map[string]bool

// Comparisons says which upstream facts the release was held to, and which not.
func (r *Release) Comparisons(p *Policy) Compared {
	compared := Compared{
		string(TypeAuthority): r.Refs.Authority != nil,
		string(TypeGoal):      r.Refs.Goal != nil,
		comparedCeiling:       p.Ceiling != nil,
	}
	if r.Manifest.EvaluationSHA256 != nil {
		compared[string(TypeEvaluation)] = r.Evaluation != nil
	}
	return compared
}

// Comparison is one fact of Compared, for people to read.
type Comparison struct {
	Fact string
	Made bool

	// Extent says how much of the fact was compared. It is empty where nothing was.
	Extent string
}

// The goal manifest's extent leaves out its generation, which older rules did not compare.
var extents = map[string]string{
	string(TypeAuthority):  "tools and environment only, not data, effects, budgets or delegation",
	string(TypeGoal):       "signature, bindings and period, but not its objectives, boundaries or actions",
	string(TypeEvaluation): "signature, bindings, status and age only, not the results behind it",
	comparedCeiling:        "tools, limits, paths and domains",
}

// List returns the facts in order of name.
func (c Compared) List() []Comparison {
	var list []Comparison
	for _, fact := range slices.Sorted(maps.Keys(c)) {
		comparison := Comparison{Fact: fact, Made: c[fact]}
		if comparison.Made {
			comparison.Extent = extents[fact]
		}
		list = append(list, comparison)
	}
	return list
}
