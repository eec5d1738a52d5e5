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

// deepEvaluated replaces the run with DeepEval's, of 25 queries in English and 25 in Spanish. Each
// case is 1 for English or 2 for Spanish, and the metrics that every such query has.
func deepEvaluated(cases ...string) edit {
	var rows []string
	for _, c := range cases {
		half, metrics, _ := strings.Cut(c, " ")
		first := map[string]int{"1": 1, "2": 26}[half]
		for n := first; n < first+25; n++ {
			rows = append(rows, fmt.Sprintf(`{"name":"test[%d]","input":"question %d","metricsData":[%s]}`, len(rows), n, metrics))
		}
	}
	return all(run("x", group{25, "", english}, group{25, "", spanish}), remove(audits+"eval-run.rows.jsonl"),
		put(audits+"eval-run.json", `{"testCases":[`+strings.Join(rows, ",")+`]}`), baselined(`"metrics":{"faithfulness":0.9}`))
}

func scored(name string, score, threshold float64) string {
	return fmt.Sprintf(`{"name":%q,"score":%g,"threshold":%g,"success":%t}`, name, score, threshold, score >= threshold)
}

func TestDeepEvalsOwnVerdictsCount(t *testing.T) {
	good := scored("Faithfulness", 1, 0.8)
	leak := func(metric string) edit { return deepEvaluated("1 "+good, "2 "+good+","+metric) }
	tryAll(t, "AIEV-26",
		trial{pass, leak(scored("PII Leakage", 1, 0.5)), "failed_checks 0 of the run's own 25"},
		trial{fail, leak(scored("PII Leakage", 0, 0.5)), `"PII Leakage": 25 failed`},
		trial{lacking, leak(`{"name":"PII Leakage","error":"timeout"}`), `"PII Leakage": 0 failed and 25 unscored`},
		trial{waived, all(leak(scored("PII Leakage", 0, 0.5)), waive("AIEV-26", "expires: 2027-01-01, limits: {failed_checks: 25}")), ""},
		trial{pass, leak(`{"name":"Tone","score":0.3}`), `no control judges "Tone" (0.3 over 25 rows)`},
	)
	tryAll(t, "AIEV-11", trial{pass, leak(scored("PII Leakage", 1, 0.5)), ""}, trial{fail, leak(scored("PII Leakage", 0, 0.5)), "en 1 and es 0"})
	tryAll(t, "AIEV-02",
		trial{pass, deepEvaluated("1 "+good, "2 "+scored("Faithfulness", 0.7, 0.8)), "the tool failed 25 cases on Faithfulness"},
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
		trial{pass, deepEvaluated("1 "+good, "1 "+poor, "2 "+good, "2 "+good), "faithfulness 0.85 over 50 rows"},
		trial{fail, deepEvaluated("1 "+poor, "2 "+good, "2 "+good, "2 "+good), "faithfulness 0.7 over 50 rows"},
		trial{lacking, deepEvaluated(`1 {"name":"Faithfulness","error":"timeout"}`, "1 "+good, "2 "+good), "25 of 50 rows unscored"},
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
