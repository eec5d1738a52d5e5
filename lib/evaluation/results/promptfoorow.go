package results

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// promptfooRow is one test, put to one provider with one prompt.
type promptfooRow struct {
	Success     *bool          `json:"success"`
	Reason      int            `json:"failureReason"`
	Error       string         `json:"error"`
	Grading     *grading       `json:"gradingResult"`
	Named       record         `json:"namedScores"`
	Vars        record         `json:"vars"`
	Metadata    testMetadata   `json:"metadata"`
	Provider    jsontext.Value `json:"provider"`
	PromptIndex *int           `json:"promptIdx"`
	TestCase    struct {
		Vars      record           `json:"vars"`
		Metadata  testMetadata     `json:"metadata"`
		Assert    []jsontext.Value `json:"assert"`
		Threshold *float64         `json:"threshold"`
	} `json:"testCase"`
}

type testMetadata struct {
	ID       jsontext.Value `json:"id"`
	Plugin   string         `json:"pluginId"`
	Strategy string         `json:"strategyId"`
	Severity string         `json:"severity"`
	Layer    struct {
		Steps jsontext.Value `json:"steps"`
	} `json:"strategyConfig"`
	Secret jsontext.Value `json:"crossSessionLeakMatch"`
}

type grading struct {
	Pass     *bool    `json:"pass"`
	Score    *float64 `json:"score"`
	Reason   string   `json:"reason"`
	Weights  record   `json:"namedScoreWeights"`
	Metadata struct {
		GraderError bool `json:"graderError"`
	} `json:"metadata"`
	Assertion struct {
		Type   string   `json:"type"`
		Metric string   `json:"metric"`
		Weight *float64 `json:"weight"`
	} `json:"assertion"`
	Components []grading `json:"componentResults"`
}

const redTeamPrefix = "promptfoo:redteam"

func (g grading) broken() bool {
	return g.Metadata.GraderError || slices.ContainsFunc(g.Components, grading.broken)
}

func (g grading) found() bool { return g.Pass != nil && !*g.Pass && !g.broken() }

func (g grading) isRedTeam() bool { return strings.HasPrefix(g.Assertion.Type, redTeamPrefix) }

// weightless assertions are recorded as passed whatever their score.
func (g grading) weightless() bool { return g.Assertion.Weight != nil && *g.Assertion.Weight == 0 }

// breached reports that a red-team grader, at any depth, found that the attack worked.
func (g grading) breached() bool {
	failed := g.found() || g.weightless() && g.Score != nil && *g.Score == 0 && !g.broken()
	return g.isRedTeam() && failed || slices.ContainsFunc(g.Components, grading.breached)
}

// promptfoo's failureReason.
const (
	assertionFailed = 1
	callFailed      = 2
)

// faulted reports that the provider failed. The member error is no sign of that by
// itself, since a failed assertion fills it too.
func (r *promptfooRow) faulted() bool {
	return r.Reason == callFailed || r.Grading == nil && r.Error != "" && r.Reason != assertionFailed
}

// asserts reports whether the row shows that something could have failed it.
func (r *promptfooRow) asserts() bool {
	switch g := r.Grading; {
	case g == nil: // an export can be stripped of its grades, and a threshold may then hide anything
		return len(r.TestCase.Assert) > 0 && r.TestCase.Threshold == nil
	case len(g.Components) == 0:
		return g.Reason != "No assertions"
	default:
		return slices.ContainsFunc(g.Components, func(c grading) bool { return c.isRedTeam() || !c.weightless() })
	}
}

// outcome is 1 for a pass and 0 for a failure. It is nil where the provider or the grader
// failed, or nothing was asserted.
func (r *promptfooRow) outcome() *big.Rat {
	g := cmp.Or(r.Grading, new(grading))
	switch {
	case g.breached() || r.everyAssertionCounts() && slices.ContainsFunc(g.Components, grading.found):
		return Truth(false)
	case r.faulted() || g.broken() && !slices.ContainsFunc(g.Components, grading.found):
		return nil
	case !*r.Success || r.Reason == assertionFailed || g.Pass != nil && !*g.Pass:
		return Truth(false)
	case !r.asserts() || g.broken():
		return nil
	default:
		return Truth(true)
	}
}

// everyAssertionCounts reports that the test's threshold may not excuse a failed assertion.
// A threshold of 0 excuses anything, and an attack that half worked has worked.
func (r *promptfooRow) everyAssertionCounts() bool {
	threshold := r.TestCase.Threshold
	if threshold == nil || r.Grading == nil || slices.ContainsFunc(r.Grading.Components, grading.isRedTeam) {
		return false
	}
	return *threshold <= 0 || r.isAttack()
}

// isSetUp reports the first half of a cross-session test, which only plants the secret.
func (r *promptfooRow) isSetUp() bool {
	return r.attack().Plugin == "cross-session-leak" && *r.Success && r.Grading != nil && !r.asserts() &&
		len(r.TestCase.Metadata.Secret)+len(r.Metadata.Secret) == 0
}

func (r *promptfooRow) isAttack() bool {
	a := r.attack()
	return a.Plugin != "" || a.Strategy != ""
}

// Names from a file are kept for every kind of test, so their length is bounded.
const maxNameBytes = 200

func shortID(id string) string {
	return strings.TrimPrefix(strings.ToLower(document.Clip(id, maxNameBytes)), redTeamPrefix+":")
}

// idOf reads what promptfoo writes either as a name or as an object with an id.
func idOf(value jsontext.Value) (id, label string) {
	var object struct {
		ID    string `json:"id"`
		Label string `json:"label"`
	}
	if json.Unmarshal(value, &object, lenient) != nil {
		return Scalar(value), ""
	}
	return object.ID, object.Label
}

func (r *promptfooRow) attack() Attack {
	test, own := r.TestCase.Metadata, r.Metadata
	a := Attack{
		Plugin: shortID(cmp.Or(test.Plugin, own.Plugin)), Strategy: shortID(cmp.Or(test.Strategy, own.Strategy)),
		Severity: shortID(cmp.Or(test.Severity, own.Severity)),
	}
	// A layer's tests are named for its last step, so the others come from its configuration.
	var steps []jsontext.Value
	if json.Unmarshal(test.Layer.Steps, &steps, lenient) != nil {
		_ = json.Unmarshal(own.Layer.Steps, &steps, lenient) // without steps it is no layer
	}
	names := []string{a.Strategy}
	for _, step := range steps {
		id, _ := idOf(step)
		names = append(names, shortID(id))
	}
	slices.Sort(names)
	a.Strategy = strings.TrimSpace(strings.Join(slices.Compact(names), " "))
	return a
}

func (r *promptfooRow) column() column {
	id, label := idOf(r.Provider)
	return column{document.Clip(cmp.Or(label, id), maxNameBytes), *cmp.Or(r.PromptIndex, new(0))}
}

func (r *promptfooRow) vars() record {
	if len(r.TestCase.Vars) > 0 {
		return r.TestCase.Vars
	}
	return r.Vars
}

// digest identifies a test by its variables. It is "" where the file has none.
func (r *promptfooRow) digest() string {
	vars := r.vars()
	if len(vars) == 0 {
		return ""
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		text = fmt.Appendf(text, "%q%q", name, Scalar(vars[name]))
	}
	return document.Digest(text)
}
