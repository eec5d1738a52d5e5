package standard

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestARateNeedsItsLeastSample(t *testing.T) {
	refusals := func(refuses, answers int) edit {
		return run("refused", group{refuses, "1", refuse}, group{answers, "0", ""})
	}
	tryAll(t, "AIEV-08",
		trial{pass, refusals(20, 50), ""},
		trial{lacking, refusals(19, 50), "queries_to_refuse 19, want ≥ 20"},
		trial{lacking, refusals(20, 49), "queries_to_answer 49, want ≥ 50"},
		trial{waived, all(refusals(10, 50), waive("AIEV-08", "expires: 2027-01-01, limits: {queries_to_refuse: 10}")), ""},
	)
	tryAll(t, "AIEV-02",
		trial{lacking, run("faithfulness", group{1, "1", ""}, group{99, "1", refuse}), "queries_to_answer 1,"},
		trial{fail, run("faithfulness", group{1, "0", ""}), "faithfulness 0 "},
	)
	for _, id := range []string{"AIEV-10", "AIEV-11"} {
		tryAll(t, id,
			trial{pass, run("pass", group{80, "1", english}, group{20, "1", spanish}), ""},
			trial{lacking, run("pass", group{80, "1", english}, group{19, "1", spanish}), `queries_in_group 19 for "es", want ≥ 20`},
		)
	}
}

func TestTheManualStatesTheLeastSamples(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/evaluation.md")
	documenttest.WantError(t, err, "")
	for name, least := range map[string]limit{
		"tests_per_plugin": fewestAttacks, "queries_to_answer": fewestAnswered, "queries_to_refuse": fewestRefused, "queries_in_group": fewestInGroup,
	} {
		documenttest.WantText(t, string(manual), "| `"+name+"` | "+least.String())
	}
}

// ranBy replaces the run of 50 queries with one file. Each row is a format that is given its query's number.
func ranBy(layout, row, lastRow string) edit {
	var rows []string
	for n := 1; n < 50; n++ {
		rows = append(rows, fmt.Sprintf(row, n))
	}
	if lastRow != "" {
		rows = append(rows, fmt.Sprintf(lastRow, 50))
	}
	return all(run("x", group{50, "", ""}), remove(audits+"eval-run.rows.jsonl"), baselined(`"metrics":{"faithfulness":0.9}`),
		put(audits+"eval-run.json", fmt.Sprintf(layout, strings.Join(rows, ","))))
}

func TestPromptfooAndInspectAIAreRuns(t *testing.T) {
	const (
		log    = `{"status":"success","eval":{"dataset":{"samples":50}},"samples":[%s]}`
		sample = `{"id":%d,"input":"question %[1]d","scores":{"faithfulness":{"value":0.9}}}`
		test   = `{"vars":{"query":"question %d"},"namedScores":{"Faithfulness":0.9},`
		failed = test + `"success":false,"gradingResult":{"pass":false,"componentResults":[{"pass":false,"assertion":`
	)
	export := `{"results":[%s],"config":{"tests":[` + strings.Repeat("{},", 49) + `{}]}}`
	tryAll(t, "AIEV-02",
		trial{pass, ranBy(log, sample, sample), "faithfulness 0.9 over 50 rows"},
		trial{pass, ranBy(export, test+held+"}", test+held+"}"), "faithfulness 0.9 over 50 rows"},
		trial{fail, ranBy(log, strings.Replace(sample, "0.9", `"I"`, 1), sample), "faithfulness 0.018"},
		trial{broken, ranBy(export, test+held+"}", test+held+`,"promptIdx":1}`), "compares 2 providers or prompts"},
		trial{broken, put(audits+"eval-run.json", scanOf(tests(1, extracted, held))), "of the kind promptfoo, not run"},
	)
	tryAll(t, "AIEV-26",
		trial{pass, ranBy(log, sample, sample), ""},
		trial{lacking, ranBy(log, sample, `{"id":%d,"input":"question %[1]d","error":{"message":"timeout"}}`), `"completion": 0 failed and 1 unscored`},
		trial{lacking, ranBy(export, test+held+"}", ""), `"completion": 0 failed and 1 unscored`},
		trial{fail, ranBy(export, test+held+"}", failed+`{"type":"contains"}}]}}`), `"promptfoo's assertions": 1 failed`},
		trial{pass, ranBy(export, test+held+"}", failed+`{"type":"llm-rubric","metric":"Faithfulness"}}]}}`), ""},
	)
}
