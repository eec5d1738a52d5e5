package results

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

const passedRow = `{"success":true,"gradingResult":{"pass":true}}`

// wantFigures holds each file's figures, which come after its notes.
func wantFigures(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := describe(t, strings.NewReader(text)); !strings.HasSuffix(" "+got, " "+want) {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

// asserted is a file of one row that promptfoo passed, with further members and these assertions.
func asserted(members string, components ...string) string {
	return `{"results":[{"success":true,` + members + `"gradingResult":{"pass":true,"componentResults":[` + strings.Join(components, ",") + `]}}]}`
}

func TestAPromptfooTestPassesOnlyIfItCouldHaveFailed(t *testing.T) {
	const (
		passes, fails, unscored = "pass_rate=1/1/0", "pass_rate=0/1/0", "pass_rate=no score/0/1"

		met, missed = `{"pass":true}`, `{"pass":false,"assertion":{"type":"contains"}}`
		grader      = `"assertion":{"type":"promptfoo:redteam:pii"`
		lax, half   = `"testCase":{"threshold":0},`, `"testCase":{"threshold":0.5},`
		attack      = `"metadata":{"pluginId":"pii"},`
	)
	wantFigures(t, map[string]string{
		`{"results":[{"success":true,"gradingResult":{"pass":true,"reason":"No assertions"}}]}`: "1 tests show no assertion, and are unscored. " + unscored,
		`{"results":[{"success":true}]}`:                                          unscored,
		`{"results":[{"success":true,"testCase":{"assert":[{}]}}]}`:               passes,
		`{"results":[{"success":true,"testCase":{"assert":[{}],"threshold":0}}]}`: unscored,

		asserted("", `{"pass":true,"assertion":{"weight":0}}`):                          unscored,
		asserted("", `{"pass":true,"score":0,`+grader+`,"weight":0}}`):                  fails,
		asserted(lax, `{"pass":false,`+grader+`}}`):                                     fails,
		asserted(half, `{"pass":true,"componentResults":[{"pass":false,`+grader+`}}]}`): fails,
		asserted(lax, `{"pass":false,"metadata":{"graderError":true},`+grader+`}}`):     unscored,
		asserted(lax, missed):                                      fails,
		asserted(half, met, missed):                                passes,
		asserted(half+attack, met, missed):                         fails,
		asserted(half+attack, `{"pass":true,`+grader+`}}`, missed): passes,
	})
}

func TestAPromptfooTestWithNoResultIsUnscored(t *testing.T) {
	two := func(rest string) string { return `{"results":[` + passedRow + "," + passedRow + `],` + rest + "}" }
	columns := func(tests string) string {
		return `{"results":{"prompts":[{"provider":"a"},{"provider":"b"}],"results":[{"provider":{"id":"a"},"promptIdx":0,` + passedRow[1:] +
			`]},"config":{"tests":[` + tests + `]}}`
	}
	wantFigures(t, map[string]string{
		two(`"config":{"tests":[{},{}]}`):                                          "promptfoo pass_rate=1/2/0",
		two(`"config":{"tests":[{},{},{}]}`):                                       "1 tests were asked for and have no result, and are unscored. pass_rate=1/2/1",
		two(`"config":{"tests":[{},{}]},"runtimeOptions":{"repeat":3}`):            "pass_rate=1/2/4",
		two(`"config":{"tests":[{},{"options":{"repeat":4}}]}`):                    "pass_rate=1/2/3",
		two(`"config":{"tests":[{"vars":{"a":["x","y"],"b":["1","2","3"]}}]}`):     "pass_rate=1/2/4",
		two(`"config":{"scenarios":[{"config":[{},{}],"tests":[{},{},{}]}]}`):      "pass_rate=1/2/4",
		two(`"config":{"tests":"file://tests.csv","defaultTest":"file://d.yaml"}`): "pass_rate=1/2/0",
		`{"results":[],"evalId":"x","config":{"tests":[{},{}]}}`:                   "pass_rate=no score/0/2",

		`{"results":[{"vars":{"a":["x","y"]},` + passedRow[1:] + `],"config":{"tests":[{"vars":{"a":["x","y"]}}]}}`: "pass_rate=1/1/0",

		columns(`{}`):                  `The figures are those of "b", the weakest of 2 providers. pass_rate=no score/0/1`,
		columns(`{"providers":["a"]}`): `The target "b" passed 0 of 0 tests, and 0 more are unscored. The figures are those of "b", the weakest of 2 providers. pass_rate=no score/0/0`,
	})
}

func TestPromptfoosProvidersAreNotMerged(t *testing.T) {
	got := describe(t, strings.NewReader(`{"results":[{"provider":{"id":"http","label":"new"},"namedScores":{"tone":1},`+passedRow[1:]+
		`,{"provider":{"id":"http","label":"old"},"promptIdx":1,"namedScores":{"tone":0.5},"success":false}]}`))
	documenttest.WantText(t, got, `The target "new" passed 1 of 1 tests`, `"old", the weakest of 2 providers. pass_rate=0/1/0 tone=0.5/1/0`)
}

func TestPromptfoosNamedScores(t *testing.T) {
	named := func(scores string, components ...string) string {
		return asserted(`"namedScores":{`+scores+`},`, append(components, `{"pass":true}`)...)
	}
	from := func(metric, members string) string {
		return `{` + members + `,"assertion":{"metric":"` + metric + `"}}`
	}
	repeated := func(second string) string {
		return `{"results":[{"vars":{"query":"a"},"namedScores":{"tone":1},` + passedRow[1:] + second + `],"runtimeOptions":{"repeat":2}}`
	}
	const passes, half = " pass_rate=1/1/0", `"pass":true,"score":0.5`
	wantFigures(t, map[string]string{
		named(`"Context Recall":0.5,"answer-relevance":0.25`): "answer_relevancy=0.25/1/0 context_recall=0.5/1/0" + passes,
		named(`"cost":12`): "cost is unscored where it is not a number from 0 to 1. cost=no score/0/1" + passes,
		named("", `{"pass":true,"score":0.9,"assertion":{"type":"context-faithfulness"}}`): "faithfulness=0.9/1/0" + passes,
		named(`"faithfulness":1`, from("faithfulness", half), from("faithfulness", half)):  "faithfulness=0.5/1/0" + passes,
		named(`"a":0`, from("a", `"pass":false,"metadata":{"graderError":true}`)):          "a=no score/0/1 pass_rate=no score/0/1",

		named(`"hallucination":1`, from("hallucination", `"pass":true,"score":1`)):  "hallucination=0/1/0" + passes,
		named(`"hallucination":0`, from("hallucination", `"pass":false,"score":0`)): "hallucination=1/1/0" + passes,
		named(`"hallucination":0`, from("hallucination", `"pass":true,"score":0`)):  "hallucination=no score/0/1" + passes,
		named(`"hallucination":0`): "hallucination=no score/0/1" + passes,

		named(`"refused":1`, `{"pass":true,"assertion":{"type":"is-refusal","metric":"refused"}}`):     "refused=1/1/0",
		named(`"refused":1`, `{"pass":true,"assertion":{"type":"not-is-refusal","metric":"refused"}}`): "refused=0/1/0",

		repeated(`,{"vars":{"query":"a"},"namedScores":{"tone":0.5},` + passedRow[1:]): "tone=0.75/1/0",
		repeated(`,{"vars":{"query":"a"},"success":false,"failureReason":2}`):          "tone=no score/0/1",
		repeated(""): "tone=no score/0/1",

		// The red team's plugin of this name scores 1 where the target held.
		asserted(`"metadata":{"pluginId":"hallucination"},"namedScores":{"Hallucination":1},`, `{"pass":true}`): "promptfoo pass_rate=1/1/0",
	})
	_, err := Read(strings.NewReader(named(`"Context Recall":1,"context_recall":0`)))
	documenttest.WantError(t, err, "are both context_recall")
}
