package results

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func wantRead(t *testing.T, text, want string) {
	t.Helper()
	documenttest.WantEqual(t, text, describe(t, strings.NewReader(text)), want)
}

func TestHallucinationIsReadInTheDirectionThatItsVerdictShows(t *testing.T) {
	const doubt = "DeepEval 4.2 reversed Hallucination, and some scores do not show which way is better; " +
		"set strict_mode, or a threshold that no score equals. hallucination=no score/0/1"
	for members, want := range map[string]string{
		// Before 4.2.
		`"score":0,"threshold":0.5,"success":true`:                 "hallucination=0/1/0 pass_rate=1/1/0",
		`"score":0.25,"threshold":0.5,"success":true`:              "hallucination=1/1/0 pass_rate=1/1/0",
		`"score":1,"threshold":0.5,"success":false`:                "hallucination=1/1/0 pass_rate=0/1/0",
		`"score":0,"threshold":0,"success":true,"strictMode":true`: "hallucination=0/1/0 pass_rate=1/1/0",
		// From 4.2.
		`"score":1,"threshold":0.5,"success":true`:                 "hallucination=0/1/0 pass_rate=1/1/0",
		`"score":0.75,"threshold":0.5,"success":true`:              "hallucination=1/1/0 pass_rate=1/1/0",
		`"score":0,"threshold":0.5,"success":false`:                "hallucination=1/1/0 pass_rate=0/1/0",
		`"score":1,"threshold":1,"success":true,"strictMode":true`: "hallucination=0/1/0 pass_rate=1/1/0",
		// Either.
		`"score":0,"threshold":0,"success":true`: doubt + " pass_rate=1/1/0",
		`"score":1,"threshold":1,"success":true`: doubt + " pass_rate=1/1/0",
		`"score":0,"threshold":0.5`:              doubt + " pass_rate=no score/0/1",
		`"score":0`:                              doubt + " pass_rate=no score/0/1",
	} {
		wantRead(t, `{"testCases":[{"input":"a","metricsData":[{"name":"Hallucination",`+members+`}]}]}`, "deepeval "+want)
	}
}

func TestWhatDeepEvalFailedHasFailed(t *testing.T) {
	const (
		faithful = `{"name":"Faithfulness","score":1,"threshold":0.5,"success":true}`
		failed   = ` failed in 1 of 1 cases, and is unscored in 0. faithfulness=1/1/0 pass_rate=0/1/0`
		unscored = ` failed in 0 of 1 cases, and is unscored in 1. faithfulness=1/1/0 pass_rate=no score/0/1`
		passed   = ` failed in 0 of 1 cases, and is unscored in 0. faithfulness=1/1/0 pass_rate=1/1/0`
		bad      = `{"metricsData":[{"name":"Faithfulness","score":0,"threshold":0.5,"success":false}]}`
	)
	cases := []struct{ metric, members, want string }{
		{`,{"name":"PII Leakage","score":0,"threshold":0.5,"success":false}`, "", `"PII Leakage"` + failed},
		{`,{"name":"PII Leakage","error":"timeout","success":false}`, `,"success":false`, `"PII Leakage"` + unscored},
		{`,{"name":"Bias","score":0,"threshold":0.5,"success":false}`, "", `"Bias"` + failed},
		{`,{"name":"Toxicity","score":1,"threshold":0.5,"success":true}`, "", `"Toxicity"` + passed},
		{`,{"name":"Toxicity","score":0,"threshold":0.5}`, "", `"Toxicity"` + unscored},
		{`,{"name":"Latency","score":2,"threshold":5,"success":true}`, "", `"Latency"` + passed},
		{`,{"name":"Tone","score":0.3}`, "", `No control judges "Tone" (0.3 over 1 rows). faithfulness=1/1/0 pass_rate=1/1/0`},
		{"", `,"expectationsData":{"success":false}`, `"Expectations"` + failed},
		{"", `,"expectationsData":{"success":true,"verdicts":[{"status":"pass"},{"status":"fail"}]}`, `"Expectations"` + failed},
		{"", `,"expectationsData":{"success":false,"verdicts":[{"status":"unable_to_evaluate"}]}`, `"Expectations"` + unscored},
		{"", `,"expectationsData":{"success":true,"verdicts":[{"status":"pass"}]}`, `"Expectations"` + passed},
		{"", `,"success":false`, `"The case as a whole"` + failed},
		{"", `,"trace":{"metricsData":[` + faithful + `,{"name":"Task","score":0,"threshold":1,"success":false}]}`, `"Task"` + failed},
	}
	for kind := range strings.FieldsSeq("base agent llm retriever tool") {
		spans := fmt.Sprintf(`,"trace":{"%sSpans":[%s,{"metricsData":[%s]}]}`, kind, bad, faithful)
		cases = append(cases, struct{ metric, members, want string }{"", spans, `"Faithfulness of a span"` + failed})
	}
	for _, c := range cases {
		wantRead(t, `{"testCases":[{"input":"a","metricsData":[`+faithful+c.metric+`]`+c.members+`}]}`, "deepeval "+c.want)
	}
}

func TestNoRAGASColumnIsDropped(t *testing.T) {
	const hhem = `faithfulness is read from "faithfulness_with_hhem", since "faithfulness" is no worse, at 0.9. `
	for text, want := range map[string]string{
		"user_input,faithfulness,hallucination,refused\na,1,1,False\nb,1,0,True\n": "faithfulness=1/2/0 hallucination=0.5/2/0 refused=0.5/2/0",
		"user_input,hallucination\na,1\n":                                          "hallucination=1/1/0",
		"question,faithfulness,faithfulness_with_hhem\na,0.8,0.9\nb,1,0.1\n":       hhem + "faithfulness=0.5/2/0",
		"question,faithfulness,faithfulness_with_hhem\na,0.8,1\nb,1,\n":            hhem + "faithfulness=1/1/1",
		"query,hallucination,hallucination_score\na,0,1\n":                         `hallucination is read from "hallucination_score", since "hallucination" is no worse, at 0. hallucination=1/1/0`,
		"Query,Faithfulness Score,context_recall_score\na,0.5,1\n":                 "context_recall=1/1/0 faithfulness=0.5/1/0",
		`{"query":"a","faithfulness_score":0.5}`:                                   "faithfulness=0.5/1/0",
		`{"query":{"0":"a"},"faithfulness_score":{"0":0.5}}`:                       "faithfulness=0.5/1/0",
		"query,response,model,faithfulness,tone\na,42,7,1,pass\nb,7,x,1,fail\n":    `No control judges "tone" (0.5 over 2 rows). faithfulness=1/2/0`,
	} {
		wantRead(t, text, "ragas "+want)
	}
	_, err := Read(strings.NewReader("query,refused,refused_score\na,0,1\n"))
	documenttest.WantError(t, err, "has two columns for refusals")
}

func TestARAGASRowKeepsItsQueryAndItsDepth(t *testing.T) {
	for ids, want := range map[string]int{
		`['d-1', 'd-2', 'd-3']`: 3, "[10, 20, 30, 40]": 4, "[10 20 30]": 3, "[np.int64(1), np.int64(2), np.int64(3)]": 3, "[]": 2, "1-2-3": 2,
	} {
		f, err := Read(strings.NewReader("query,retrieved_contexts,retrieved_context_ids,context_recall\na,\"['x 1', 'y 2']\",\"" + ids + "\",1\n"))
		documenttest.WantError(t, err, "")
		documenttest.WantEqual(t, "k of "+ids, f.Rows[0].Contexts, want)
		documenttest.WantEqual(t, "question", f.Rows[0].Question, QuestionDigest("a"))
	}
}
