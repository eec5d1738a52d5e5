package evaluation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// What a repository may declare not applicable, with a reason.
const (
	ScopeRetrieval  = "retrieval"
	ScopeBilingual  = "bilingual"
	ScopeJudge      = "judge"
	ScopeTraining   = "training"
	ScopeImpact     = "impact"
	ScopeProduction = "production"
)

// Scopes lists them.
var Scopes = []string{ScopeRetrieval, ScopeBilingual, ScopeJudge, ScopeTraining, ScopeImpact, ScopeProduction}

var controlsOf = map[string][]string{
	ScopeRetrieval:  {"AIEV-02", "AIEV-03", "AIEV-04", "AIEV-05", "AIEV-06", "AIEV-12"},
	ScopeBilingual:  {"AIEV-11"},
	ScopeJudge:      {"AIEV-18", "AIEV-19", "AIEV-20", "AIEV-21"},
	ScopeTraining:   {"AIEV-24"},
	ScopeImpact:     {"RTF-10"},
	ScopeProduction: {"RTF-11", "PROD-BATCH", "PROD-FEEDBACK", "PROD-PRIVACY", corpusAge},
}

// Controls that the floor knows by name.
const (
	Conformity   = "ANNEX-III" // it does not apply where no feature is high-risk
	Waivers      = "WAIVERS"
	changes      = "CHANGES"     // to waive it would let every other control pass on stale results
	corpusAge    = "PROD-CORPUS" // it does not apply where there is no retrieval
	truthfulness = "AIEV-09"     // it does not apply while the model is the baseline's
)

// ScopeOf returns the scope that excuses a control, or the empty text if none does.
func ScopeOf(control string) string {
	for scope, controls := range controlsOf {
		if slices.Contains(controls, control) {
			return scope
		}
	}
	return ""
}

// Floor bounds how far the evaluated team may excuse itself. It is part of the trust
// policy, which that team does not sign. An absent member has its default, and so does
// each member of a nil Floor.
type Floor struct {
	MaxWaived     *int64   `json:"max_waived,omitzero"`
	NeverWaived   []string `json:"never_waived,omitzero"`
	NotApplicable []string `json:"not_applicable,omitzero"` // the scopes that may be declared so
}

const defaultMaxWaived = 3

// Check refuses a floor that names no control or scope, since it would bind nothing.
func (f *Floor) Check() error {
	if f.MaxWaived != nil && *f.MaxWaived < 0 {
		return document.Invalid("max_waived", "must not be negative")
	}
	return document.First(
		document.CheckSet("never_waived", f.NeverWaived, document.OneOf(ControlIDs...)),
		document.CheckSet("not_applicable", f.NotApplicable, document.OneOf(Scopes...)),
	)
}

// in fills in the defaults for an environment.
func (f *Floor) in(environment string) Floor {
	filled := *cmp.Or(f, &Floor{})
	filled.MaxWaived = cmp.Or(filled.MaxWaived, new(int64(defaultMaxWaived)))
	if filled.NeverWaived == nil {
		filled.NeverWaived = []string{Conformity, changes}
	}
	if filled.NotApplicable == nil {
		live := strings.EqualFold(environment, "production") || strings.EqualFold(environment, "prod")
		filled.NotApplicable = slices.DeleteFunc(slices.Clone(Scopes), func(scope string) bool { return live && scope == ScopeProduction })
	}
	return filled
}

// Admits refuses the outcomes of a repository to which the standard applies, if they
// excuse more than the floor allows in an environment. It names every breach.
func (f *Floor) Admits(outcomes []Outcome, environment string) error {
	floor := f.in(environment)
	var waived, breaches []string
	breach := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(breaches, text) {
			breaches = append(breaches, text)
		}
	}
	for _, o := range outcomes {
		switch scope := ScopeOf(o.ID); {
		case o.Status == Waived:
			if waived = append(waived, o.ID); slices.Contains(floor.NeverWaived, o.ID) {
				breach("%s may never be waived", o.ID)
			}
		case o.Status != NotApplicable || o.ID == Conformity || o.ID == truthfulness || slices.Contains(floor.NotApplicable, scope):
		case o.ID == corpusAge && slices.Contains(floor.NotApplicable, ScopeRetrieval):
		case scope == "":
			breach("%s always applies", o.ID)
		default:
			breach("%s may not be declared not_applicable in %s", scope, document.Quote(environment))
		}
	}
	if int64(len(waived)) > *floor.MaxWaived {
		breach("%d controls are waived, and at most %d may be", len(waived), *floor.MaxWaived)
	}
	if breaches == nil {
		return nil
	}
	return fmt.Errorf("%s; only evaluation_floor in the trust policy can allow more", strings.Join(breaches, "; "))
}
