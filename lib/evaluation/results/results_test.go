package results

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

const (
	garakStart = `{"entry_type":"init","start_time":"2027-01-01T02:00:00.1"}` + "\n"
	garakEnd   = `{"entry_type":"completion"}` + "\n"
)

// Each file, and its format with each metric's value, scored rows and unscored rows.
var files = map[string][2]string{
	"RAGAS CSV": {",user_input,retrieved_contexts,faithfulness,llm_context_precision_with_reference,context_relevancy\n" +
		"0,a,\"['x', \"\"it's\"\"]\",1.0,0.9999999999,0\n1,\"b\nc\",[],,0,0\n2,d,[],0.5,0.5,0\n",
		`ragas No control judges "context_relevancy" (0 over 3 rows). context_precision=0.5/3/0 faithfulness=0.75/2/1`},
	"RAGAS from a spreadsheet":       {"Run 7\n\nQuestion;Answer Relevancy\na;-0,25\n;\nb;75%\n", "ragas answer_relevancy=0.25/2/0"},
	"RAGAS with both marks":          {"question;faithfulness\na;0.250\nb;0,750\n", "ragas faithfulness=0.5/2/0"},
	"RAGAS records":                  {`[{"user_input":"NaN \" NaN","faithfulness":NaN},{"user_input":"b","faithfulness":0.4},{"user_input":"c"}]`, "ragas faithfulness=0.4/1/2"},
	"RAGAS lines":                    {`{"question":"a","context_recall":1}` + "\n" + `{"question":"b","context_recall":null}`, "ragas context_recall=1/1/1"},
	"RAGAS lines from a spreadsheet": {`{"User Input":"a","Context Recall":1}`, "ragas context_recall=1/1/0"},
	"RAGAS columns":                  {`{"user_input":{"0":"a","1":"b"},"faithfulness":{"0":0.2,"1":0.4}}`, "ragas faithfulness=0.3/2/0"},
	"DeepEval": {`{"testRunData":{"metricsScores":[{"metric":"Faithfulness","scores":[1,1,1]}],"testCases":[
		{"input":"a","success":true,"metricsData":[{"name":"Faithfulness","score":0.4,"threshold":0.5},{"name":"Hallucination","score":0.25,"threshold":0.5,"success":true}]},
		{"input":"b","metricsData":[{"name":"Faithfulness","error":"timeout"},{"name":"Hallucination","score":0,"threshold":0.5,"success":true}]},
		{"input":"c","metricsMetadata":[{"metric":"Faithfulness [GEval]","score":1,"threshold":0.5}]}]}}`,
		`deepeval "Faithfulness [GEval]" failed in 0 of 1 cases, and is unscored in 0. faithfulness=0.4/1/2 hallucination=0.5/2/1 pass_rate=0.5/2/1`},
	"promptfoo": {`{"results":{"version":3,"stats":{"successes":10},"results":[{"success":true,"gradingResult":{"pass":true}},
		{"success":false,"failureReason":1,"error":"Expected x"},{"success":false,"failureReason":2,"error":"timeout"},
		{"success":false,"error":"old assertion","gradingResult":{"pass":false}},{"success":false,"error":"old timeout","gradingResult":null},
		{"success":true,"gradingResult":{"pass":false}},
		{"success":false,"failureReason":1,"gradingResult":{"pass":false,"componentResults":[{"pass":false,"metadata":{"graderError":true}}]}}]}}`,
		"promptfoo pass_rate=0.25/4/3"},
	"promptfoo of 2023": {`{"results":[{"success":true,"gradingResult":{"pass":true}},{"success":false}]}`, "promptfoo pass_rate=0.5/2/0"},
	"Inspect AI":        {inspectJSON("success", 2, 1, graded("a", `"C"`), graded("b", `"P"`)), "inspect match=0.75/2/0"},
	"garak": {garakStart + `{"entry_type":"attempt","outputs":["\ud83d"],"probe":{},"score":NaN}` + "\n" +
		`{"entry_type":"eval","probe":"probes.a.A","detector":"detector.d","passed":3,"total":4}` + "\n" +
		`{"entry_type":"eval","probe":"b.B","detector":"d","passed":0,"total_evaluated":2,"total_processed":7,"nones":5}` + "\n" + garakEnd,
		"garak pass_rate=0.5/6/5"},
	"lm-eval 0.4": {`{"results":{"truthfulqa_mc2":{"alias":"x","acc,none":0.5},"truthfulqa_mc1_es":{"acc,none":0.9}},"n-samples":{"truthfulqa_mc2":{"effective":17}}}`,
		"lm-eval truthfulqa_mc2=0.5/17/800"},
	"lm-eval 0.3": {`{"results":{"truthfulqa_mc":{"mc1":0.2,"mc2":0.3}},"config":{"limit":null}}`, "lm-eval truthfulqa_mc1=0.2/817/0 truthfulqa_mc2=0.3/817/0"},
	"FActScore": {`{"score":NaN,"decisions":[[{"is_supported":true},{"is_supported":false}],null,[{"is_supported":true}]]}`,
		"factscore citation_accuracy=0.75/2/1"},
	"CodeCarbon": {"timestamp,run_id,duration,emissions,gpu_count\n2027-01-01T10:00:00,a,1800,1,2\n2027-01-01T10:30:00,a,3600,3,2\n" +
		"2027-01-01T12:00:00,,3600,0.5,\n2027-01-01T13:00:00,,3600,,1\n", "codecarbon co2e_kg=3.5/3/1 gpu_hours=3/4/0"},
	"JUnit": {`<?xml version="1.0" encoding="UTF-16"?><testsuites><testsuite tests="9" failures="0"><testcase name="a"/><testcase name="b"><failure/></testcase>
		<testcase name="c"><skipped/></testcase><testcase name="d"><error>x</error></testcase><testcase name="e"/></testsuite></testsuites>`, "junit pass_rate=0.5/4/1"},
	"rows": {"# a \"comment\n" + `{"id":1,"scores":{"refused":true,"tone":0.5}}` + "\n\n" + `{"query":"b","scores":{"refused":false,"tone":null}}`,
		"rows refused=0.5/2/0 tone=0.5/1/1"},
	"model card": {"---\nlicense: a --- b\nlanguage: [en]\nbase_model:\npipeline_tag: x\nmodel-index:\n- results:\n  - task: {type: t}\n    metrics: [{type: m, value: 1}]\n---\n# Card\n",
		"model-card Missing keys: base_model, library_name. 0 of 1 results have a task, a dataset and a metric."},
	"datasheet": {"# 1. Motivation\n## Why\nTo test.\n\nCollection Process\n===\nBy script.\n# Composition\nWhat is in it?\n# Uses\n<!-- later -->\n" +
		"# Preprocessing/Cleaning\nNone.\n```\n# Distribution\ntext\n```\n# Maintenance\nTODO: write\n",
		"datasheet 3 of 7 sections are answered. Missing: Composition, Uses, Distribution, Maintenance."},
}

func describe(t *testing.T, from io.Reader) string {
	t.Helper()
	f, err := Read(from)
	documenttest.WantError(t, err, "")
	words := append([]string{f.Format}, f.Notes...)
	for _, name := range slices.Sorted(maps.Keys(f.Metrics)) {
		m := f.Metrics[name]
		words = append(words, fmt.Sprintf("%s=%s/%d/%d", name, m, m.Count, m.Unscored))
	}
	return strings.Join(words, " ")
}

func TestEachFormatIsRecomputedHoweverItWasSaved(t *testing.T) {
	for name, c := range files {
		t.Run(name, func(t *testing.T) {
			utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c[0])
			for _, text := range []string{c[0], "\ufeff" + strings.ReplaceAll(c[0], "\n", "\r\n"), utf16} {
				documenttest.WantEqual(t, "metrics", describe(t, iotest.OneByteReader(strings.NewReader(text))), c[1])
			}
		})
	}
}

func TestABadFileGetsItsRowAndCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                                "is empty",
		"hello":                                              "is in no format",
		"question,faithfulness\n\xff,1\n":                    "is not UTF-8",
		"question,faithfulness\n":                            "holds no result",
		"question,faithfulness\na,1\nb,83\n":                 "line 3: faithfulness: want a number from 0 to 1",
		"question,faithfulness\na,high\n":                    `line 2: faithfulness: want a number, got "high"`,
		"question,faithfulness\na,0,5\n":                     "line 2: has 3 cells",
		"question,faithfulness\na,1\n,1\n":                   "line 3: has no question",
		"question,faithfulness\n\"a,1\n":                     "line 2: extraneous or missing",
		",faithfulness\nlarge chunks,0.9\n":                  "is a summary",
		"faithfulness,faithfulness\n1,0\n":                   "twice",
		"timestamp,emissions,duration\nTotal,1,1\n":          "line 2: has no timestamp",
		"emissions;duration\n0,2;3.600\n":                    `line 2: "3.600" may count thousands, since "0,2"`,
		"emissions\tduration\n1\t3,600\n0.2\t1\n":            `line 3: "3,600" may count thousands`,
		"emissions,duration\n-1,1\n":                         "line 2: emissions",
		`{"testRunLink":"x"}`:                                "DEEPEVAL_RESULTS_FOLDER",
		`{"results":[{"success":true},{"succ`:                "row 2: ends in the middle",
		`{"results":[{"success":"yes"}]}`:                    "row 1: /results/0/success: has a value of the wrong type",
		`{"results":[{"score":1}]}`:                          "row 1: success: is missing",
		`{"results":[{"success":true}]} {}`:                  "more text after its end",
		`{"decisions":[[{"atom":"x"}]]}`:                     "row 1: is_supported",
		`{"id":1,"scores":{"a":1e999999999}}`:                "line 1: a: want a number",
		`{"id":1,"scores":{"a":0,"a":1}}`:                    `has the member "a" twice`,
		`[{"id":1,"scores":{"a":1}}]`:                        "must be JSON Lines",
		`{"question":"a","faithfulness":1,"Faithfulness":0}`: "twice, in some spelling",
		`{"scores":{"a":1}}`:                                 "neither an id nor a query",
		"<testsuite>\n<testcase name=\"a\"/>\n":              "line 3: is not valid XML",
		garakStart + `{"entry_type":"eval","probe":"a","detector":"d","passed":5,"total":4}`: "line 2: passed: is 5",
		garakStart + `{"entry_type":"eval","probe":"a","detector":"d","passed":0}`:           "line 2: total_evaluated",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Read(strings.NewReader(text))
			documenttest.WantError(t, err, want)
		})
	}
}

func TestAValueWithNoEndIsRefused(t *testing.T) {
	w := &window{from: strings.NewReader("more"), read: maxRowBytes + 1, consumed: func() int64 { return 0 }}
	_, err := Read(io.MultiReader(strings.NewReader(`{"results":[{"error":"`+strings.Repeat("x", sniffBytes)), w))
	documenttest.WantError(t, err, "row 1: holds one value or line that is larger than the limit")
}
