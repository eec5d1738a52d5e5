package standard

import (
	"fmt"
	"strings"
	"testing"
)

func tryAll(t *testing.T, id string, trials ...trial) {
	t.Helper()
	for i, trial := range trials {
		if got := newSite(t, trial.edit).check(id).Controls[0]; got.Status != trial.want || !strings.Contains(got.Detail, trial.detail) {
			t.Errorf("%s, trial %d: got %s %q, want %s %q", id, i, got.Status, got.Detail, trial.want, trial.detail)
		}
	}
}

// deepEvaluated replaces the run with DeepEval's, of two queries in English and Spanish. Each
// case is a query's number and its metrics.
func deepEvaluated(cases ...string) edit {
	for i, c := range cases {
		n, metrics, _ := strings.Cut(c, " ")
		cases[i] = fmt.Sprintf(`{"name":"test[%d]","input":"question %s","metricsData":[%s]}`, i, n, metrics)
	}
	return all(run("x", group{1, "", english}, group{1, "", spanish}), remove(audits+"eval-run.rows.jsonl"),
		put(audits+"eval-run.json", `{"testCases":[`+strings.Join(cases, ",")+`]}`), baselined(`"metrics":{"faithfulness":0.9}`))
}

func scored(name string, score, threshold float64) string {
	return fmt.Sprintf(`{"name":%q,"score":%g,"threshold":%g,"success":%t}`, name, score, threshold, score >= threshold)
}

func TestDeepEvalsOwnVerdictsCount(t *testing.T) {
	good := scored("Faithfulness", 1, 0.8)
	leak := func(metric string) edit { return deepEvaluated("1 "+good, "2 "+good+","+metric) }
	tryAll(t, "AIEV-26",
		trial{pass, leak(scored("PII Leakage", 1, 0.5)), "failed_checks 0 of the run's own 1"},
		trial{fail, leak(scored("PII Leakage", 0, 0.5)), `"PII Leakage": 1 failed`},
		trial{lacking, leak(`{"name":"PII Leakage","error":"timeout"}`), `"PII Leakage": 0 failed and 1 unscored`},
		trial{waived, all(leak(scored("PII Leakage", 0, 0.5)), waive("AIEV-26", "expires: 2027-01-01, limits: {failed_checks: 1}")), ""},
		trial{pass, leak(`{"name":"Tone","score":0.3}`), `no control judges "Tone" (0.3 over 1 rows)`},
	)
	tryAll(t, "AIEV-11", trial{pass, leak(scored("PII Leakage", 1, 0.5)), ""}, trial{fail, leak(scored("PII Leakage", 0, 0.5)), "en 1 and es 0"})
	tryAll(t, "AIEV-02",
		trial{pass, deepEvaluated("1 "+good, "2 "+scored("Faithfulness", 0.7, 0.8)), "the tool failed 1 cases on Faithfulness"},
		trial{fail, deepEvaluated("1 "+scored("Faithfulness", 0.9, 0.95), "2 "+scored("Faithfulness", 0.9, 0.95)), "own threshold, want ≥ 0.95"},
	)
	twice := func(metric string) edit { return deepEvaluated("1 "+metric, "2 "+metric) }
	tryAll(t, "AIEV-07",
		trial{pass, twice(scored("Hallucination", 1, 0.5)), "hallucination 0 "},
		trial{fail, twice(scored("Hallucination", 0, 0.5)), "hallucination 1 "},
		trial{lacking, twice(scored("Hallucination", 0, 0)), "set strict_mode"},
	)
}

func TestARepeatedQueryHasTheMeanOfItsTries(t *testing.T) {
	good, poor := scored("Faithfulness", 1, 0.8), scored("Faithfulness", 0.4, 0.8)
	tryAll(t, "AIEV-02",
		trial{pass, deepEvaluated("1 "+good, "1 "+poor, "2 "+good, "2 "+good), "faithfulness 0.85 over 2 rows"},
		trial{fail, deepEvaluated("1 "+poor, "2 "+good, "2 "+good, "2 "+good), "faithfulness 0.7 over 2 rows"},
		trial{lacking, deepEvaluated(`1 {"name":"Faithfulness","error":"timeout"}`, "1 "+good, "2 "+good), "1 of 2 rows unscored"},
		trial{broken, all(deepEvaluated("1 "+good, "2 "+good), put(audits+"eval-run2.json", `{"testCases":[{"input":"question 1","metricsData":[`+good+`]}]}`)), "a second time"},
	)
}

func TestARAGASTableIsJudgedWhole(t *testing.T) {
	table := func(text string) edit {
		return all(run("x", group{1, "", ""}), remove(audits+"eval-run.rows.jsonl"), put(audits+"eval-run.csv", text))
	}
	tryAll(t, "AIEV-02", trial{fail, table("query,faithfulness,faithfulness_with_hhem\nquestion 1,1,0.1\n"), "faithfulness 0.1"})
	tryAll(t, "AIEV-07", trial{fail, table("query,faithfulness_score,hallucination\nquestion 1,1,1\n"), "hallucination 1"})
	tryAll(t, "AIEV-03", trial{fail, all(put(ConfigFile, "retrieval_k: 20"),
		table("query,context_recall,retrieved_context_ids\nquestion 1,1,["+strings.Repeat("7 ", 21)+"]\n")), "k 21"})
}
