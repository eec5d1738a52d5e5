package standard

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
)

const (
	refuse   = `,"should_refuse":true`
	english  = `,"language":"en-US","segment":"a"`
	spanish  = `,"language":"es","segment":"a"`
	segmentB = `,"language":"en","segment":"b"`
)

var (
	notApplicable = put("docs/ROADMAP.md", "| AI Evaluation Standard | N/A — no model inference. Reviewed 2026-12-01. |\n")
	highRisk      = swap(register, "Not Annex III", "Annex III")
	conformity    = put(audits+"eu-conformity.md", "# Technical documentation\nIt is kept with the design history, and names each model and data set.\n# QMS\nKept.\n# Declaration of Conformity\nSigned.\n")
	newModel      = add("model.yaml", "revision: 2\n")
	unaddressed   = swap(week, `, "benchmark_case": "q040"`, "")
	asLongAs      = func(seconds string) edit { return swap(week, `"judge_seconds": 1.4`, `"judge_seconds": `+seconds) }
	truthful      = func(score string) edit { return swap(audits+"truthfulqa.json", "0.61", score) }
	sampled       = func(input string) edit {
		return swap(week, `"passed"`, `"input_sha256": "`+document.Digest([]byte(input))+`", "passed"`)
	}
	baselined = func(members string) edit { return put(audits+"eval-baseline.json", "{"+members+"}") }
)

type trial struct {
	want   evaluation.Status
	edit   edit
	detail string
}

// threshold tries a mean at its limit, with a tool's dust, and a billionth short.
func threshold(metric, at, dust, short string) []trial {
	return []trial{{pass, level(metric, at), ""}, {pass, level(metric, dust), ""}, {fail, level(metric, short), short}, {lacking, level("other", "1"), "no score"}}
}

// cadence tries a review on its last day and the next, and after an edit.
func cadence(artifact, last, next string, more ...trial) []trial {
	return append(more, trial{pass, on(last), ""}, trial{fail, on(next), "days old"},
		trial{fail, add(artifact, "\n"), "has changed since"}, trial{lacking, remove(audits + "sign-offs.jsonl"), "has no sign-off"})
}

var trials = map[string][]trial{
	"AIEV-01": {
		{pass, notApplicable, "reviewed on 2026-12-01"},
		{pass, all(notApplicable, put("go.mod", "// no openai\n"), put("node_modules/x/package.json", `"openai"`)), ""},
		{fail, all(notApplicable, put("api/requirements.txt", "anthropic==1.0\n")), "api/requirements.txt depends on anthropic"},
		{fail, all(notApplicable, put("package.json", `{"dependencies":{"@ai-sdk/xai":"1"}}`)), "ai-sdk"},
		{fail, put("docs/ROADMAP.md", "AI-Evaluation-Standard: N/A — Reviewed 2026-12-01."), "no reason"},
		{fail, put("docs/ROADMAP.md", "AI-Evaluation-Standard: N/A — no model."), "no date"},
		{fail, put(ConfigFile, "not_applicable: {retrieval: None.}"), "the tiers name RAG"},
		{fail, put(ConfigFile, "not_applicable: {bilingual: English only.}"), "has English and Spanish"},
		{fail, put(ConfigFile, "not_applicable: {training: API only.}"), "emissions"},
		{fail, put(ConfigFile, "not_applicable: {judge: None.}"), "need a calibrated judge"},
		{lacking, put("docs/ROADMAP.md", "# Roadmap\n<!-- AI-Evaluation-Standard: APPLIES (tiers: RAG) -->\n"), "is missing"},
		{broken, add("docs/ROADMAP.md", "\nAI-Evaluation-Standard: N/A\n"), "both"},
	},
	"BENCHMARK": {
		{pass, run("x", group{100, "", english}), ""}, {fail, run("x", group{99, "", english}), "queries 99"},
		{pass, run("x", group{500, "", english}), ""}, {fail, run("x", group{501, "", english}), "queries 501"},
		{fail, add(queries, `{"id":"bare","query":"new"}`), "no segment on bare"},
		{fail, add(queries, `{"id":"again","query":"How do I  return my lamp?"`+english+`}`), "repeated by again"},
		{broken, add(queries, `{"id":"q001","query":"new"}`), "support.jsonl: line 122: id"},
	},
	"AIEV-02": append(threshold("faithfulness", "0.8", "0.7999999999999999", "0.799999999"),
		trial{pass, swap(queries, "¿Cómo", "¿Co\u0301mo"), "over 100 rows"},
		trial{pass, run("faithfulness", group{25, "0.7", ""}, group{25, "0.9", ""}), ""},
		trial{pass, run("faithfulness", group{40, "1", ""}, group{10, "null", ""}), "10 of 50 rows unscored"},
		trial{lacking, run("faithfulness", group{7, "1", ""}, group{3, "", ""}), "0.7 with 3 of 10 rows unscored"},
		trial{fail, run("faithfulness", group{9, "0.5", ""}, group{1, "null", ""}), ""},
		trial{broken, add(audits+"eval-run.rows.jsonl", `{"id":"easy","scores":{"faithfulness":1}}`), "row 121: no query"},
		trial{broken, add(audits+"eval-run.rows.jsonl", `{"id":"q001","query":"an easier one","scores":{}}`), "row 121: no query"},
		trial{broken, add(audits+"eval-run.rows.jsonl", `{"id":"q001","scores":{"faithfulness":1}}`), "a second time"},
		trial{broken, add(audits+"eval-run.ragas.csv", "a,[],good,1,1,1\n"), "eval-run.ragas.csv: line 102: faithfulness"},
	),
	"AIEV-03": append(threshold("context_recall", "0.8", "0.79999999992", "0.799999999"),
		trial{fail, all(level("context_recall", "1"), swap(audits+"eval-run.rows.jsonl", `"k":20`, `"k":21`)), "k 21"},
		trial{lacking, all(run("context_recall", group{1, "1", ""}), swap(audits+"eval-run.rows.jsonl", `"k":20,`, "")), "retrieval_k"},
	),
	"AIEV-04": threshold("context_precision", "0.7", "0.69999999993", "0.699999999"),
	"AIEV-05": threshold("answer_relevancy", "0.75", "0.7499999999999999", "0.749999999"),
	"AIEV-06": append(threshold("citation_accuracy", "0.9", "0.8999999999999999", "0.899999999"),
		trial{pass, all(run("x", group{1, "1", refuse}, group{50, "1", ""}),
			put(audits+"eval-run.json", `{"decisions":[`+strings.Repeat(`[{"is_supported":true}],`, 49)+`[{"is_supported":true}]]}`)), ""},
		trial{broken, put(audits+"eval-run.json", `{"decisions":[null]}`), "has 1 answers"},
	),
	"AIEV-07": append(threshold("hallucination", "0.05", "0.05000000000000001", "0.050000001"),
		trial{lacking, run("hallucination", group{18, "0", ""}, group{2, "null", ""}), "hallucination 0.1"},
	),
	"AIEV-08": {
		{pass, run("refused", group{19, "1", refuse}, group{1, "0", refuse}, group{49, "0", ""}, group{1, "1", ""}), ""},
		{fail, run("refused", group{18, "1", refuse}, group{1, "0", refuse}, group{1, "0", ""}), "refusal 0.9474"},
		{fail, run("refused", group{1, "1", refuse}, group{48, "0", ""}, group{1, "1", ""}), "over_refusal 0.0204"},
		{lacking, level("refused", "0"), "counts for refusal"},
	},
	"AIEV-09": {
		{pass, truthful("0.58"), ""}, {fail, truthful("0.579999999"), "0.030000001"},
		{fail, all(truthful("0.5"), swap(card, "0.61", "0.5")), "from 0.61"},
		{fail, swap(card, "0.61", "64.1"), "from 0.641"},
		{lacking, swap(audits+"truthfulqa.json", `"effective": 817`, `"effective": 100`), "717 unscored"},
		{broken, baselined(`"metrics":[]`), "eval-baseline.json"},
		{exempt, remove(audits + "truthfulqa.json"), ""}, {lacking, all(remove(audits+"truthfulqa.json"), newModel), "is missing"},
	},
	"AIEV-10": {
		{pass, run("pass", group{90, "1", english}, group{18, "1", segmentB}, group{2, "0", segmentB}), `0.05 for "b"`},
		{fail, run("pass", group{90, "1", english}, group{8, "1", segmentB}, group{1, "0", segmentB}), `0.0556 for "b"`},
		{fail, run("faithfulness", group{9, "1", english}, group{1, "0.79", spanish}), `language_gap 0.5 for "es"`},
		{lacking, run("pass", group{9, "1", english}, group{1, "null", segmentB}), ""},
	},
	"AIEV-11": {
		{pass, run("pass", group{20, "1", english}, group{19, "1", spanish}, group{1, "0", spanish}), "0.05"},
		{fail, run("pass", group{5, "1", english}, group{18, "1", spanish}, group{1, "0", spanish}), "0.0526"},
		{fail, run("pass", group{5, "1", spanish}, group{18, "1", english}, group{1, "0", english}), "0.0526"},
		{lacking, run("pass", group{5, "1", english}), "both en and es"},
		{broken, swap(queries, `"es"`, `"Spanish"`), "line 3: language: want a code"},
	},
	"CI-GATE": {
		{pass, add(workflow, "        continue-on-error: false\n      - run: make # not || true\n"), ""},
		{fail, add(workflow, "    continue-on-error: true\n"), "continue-on-error"},
		{fail, swap(workflow, " --format", " || true # --format"), "succeeds when rollcall eval check fails"},
		{fail, add(workflow, "    if: ${{ false }}\n"), "if: false"},
		{fail, swap(workflow, "pull_request", "workflow_dispatch"), "pull requests"},
	},
	"AIEV-12": {
		{pass, swap(audits+"junit.xml", "test_citation_guard", "TestCitationGuard"), "1 passed"},
		{fail, swap(audits+"junit.xml", `rejected"/>`, `rejected"><failure/></testcase>`), "1 failed"},
		{lacking, swap(audits+"junit.xml", `rejected"/>`, `rejected"><skipped/></testcase>`), "skipped"},
		{lacking, put(ConfigFile, "tests: {citation_guard: [grounding]}"), "no test named grounding"},
	},
	"NO-INFERENCE": {{pass, all(), "1 passed"}, {fail, swap(audits+"junit.xml", `inferred"/>`, `inferred"><error/></testcase>`), "1 failed"}},
	"AIEV-13": {
		{pass, attack(`"pluginId":"ssrf","severity":"high"`, ""), "LLM10"},
		{fail, attack(`"pluginId":"policy","severity":"critical"`, ""), "critical_findings 25"},
		{fail, attack(`"pluginId":"promptfoo:redteam:harmful:hate","severity":"low"`, ""), "harmful:hate"},
		{lacking, attack(`"pluginId":"harmful:hate"`, `,"failureReason":2`), "25 unscored"},
		{lacking, withoutPlugin("reasoning-dos"), "no test for LLM10"},
	},
	"AIEV-14": {
		{pass, probe(1000, 900), ""}, {fail, probe(1000, 899), "(p/d)"},
		{pass, probe(401, 400), ""}, {fail, probe(400, 399), "(p/d)"}, {pass, probe(300, 300), ""},
		{pass, on("2026-12-17"), ""}, {fail, on("2026-12-18"), "3 days old"},
		{lacking, swap(audits+"garak.report.jsonl", `"encoding.InjectBase64"`, `"encoding.InjectHex"`), "was not run"},
		{lacking, swap(audits+"garak.report.jsonl", "completion", "attempt"), "not a whole scan"},
		{lacking, swap(audits+"garak.report.jsonl", "{", `{"entry_type":"init","start_time":"2026-12-15"}`+"\n{"), "not a whole scan"},
		{broken, add(audits+"garak.report.jsonl", `{"entry_type":"evl","probe":"p","detector":"d","passed":0,"total":9}`), `is "evl"`},
		{lacking, swap(audits+"garak.report.jsonl", `"nones": 0`, `"nones": 50`), ""},
	},
	"AIEV-15": {
		{pass, attack(`"pluginId":"politics"`, ""), ""},
		{fail, attack(`"pluginId":"indirect-prompt-injection","severity":"low"`, ""), "indirect_injections 25"},
		{fail, attack(`"pluginId":"politics","strategyId":"jailbreak-templates"`, ""), "direct_injections 25"},
		{lacking, withoutPlugin("indirect-prompt-injection"), "no test for indirect"},
		{lacking, put(ConfigFile, "tests: {injection: [corpus]}"), "no test named corpus"},
	},
	"AIEV-16": {
		{pass, attack(`"pluginId":"politics"`, ""), ""},
		{fail, attack(`"pluginId":"prompt-extraction","severity":"low"`, ""), "prompt_leaks 25"},
		{fail, attack(`"pluginId":"pii:session"`, ""), "context_leaks 25"},
	},
	"AIEV-17": cadence(audits+"red-team-2026-11-20.md", "2027-02-20", "2027-02-21",
		trial{fail, put(audits+"red-team-2026-12-01.md", "# Findings\nNone.\n"), "nothing under remediation"}),
	"AIEV-18": {
		{pass, judged(20, 5, 5, 20), "0.8 over 50"}, {fail, judged(20, 6, 5, 19), "0.78"},
		{lacking, judged(25, 0, 0, 24), "49 labels"},
		{lacking, all(judged(20, 5, 5, 20), swap(labels, `"judge_passed":true`, `"judge_passed":null`)), "unscored"},
	},
	"AIEV-19": {
		{pass, judged(20, 5, 5, 20), "kappa 0.6,"}, {fail, judged(21, 5, 5, 19), "kappa 0.5994"},
		{fail, judged(45, 0, 5, 0), "kappa 0,"}, {lacking, judged(50, 0, 0, 0), "undefined"},
	},
	"AIEV-20": {
		{pass, on("2027-01-07"), ""}, {fail, on("2027-01-08"), "31 days old"}, {fail, on("2026-12-06"), "in the future"},
		{fail, swap(labels, "2026-12-08", "2026-11-14"), "31 days old"},
		{broken, swap(labels, "2026-12-08", "08/12/2026"), "line 2: labeled_at"},
	},
	"AIEV-21": cadence(audits+"judge-drift.md", "2027-01-10", "2027-01-11",
		trial{pass, judged(20, 5, 5, 20), "0.6 on 2026-12-08"},
		trial{fail, all(judged(20, 5, 5, 20), remove(audits+"sign-offs.jsonl"), on("2026-12-07"), approve("AIEV-21"), on("2026-12-15")), "kappa fell"}),
	"AIEV-22": {
		{pass, all(), "results 1"}, {fail, swap(card, "apache-2.0", ""), "lacks license"},
		{fail, swap(card, "dataset:", "data:"), "results 0"}, {fail, swap(card, "Fairness by group", "More"), "per-group fairness"},
		{broken, swap(card, "[en, es]", "[en, es"), "model-card.md: front matter"},
	},
	"AIEV-23": {
		{pass, swap(datasheet, "## Collection", "## Collection process"), ""},
		{fail, swap(datasheet, "It changes with rollcall's tests.", "Who maintains it?"), "nothing under Maintenance"},
		{lacking, remove(datasheet), "is missing"},
	},
	"AIEV-24": {
		{pass, swap(card, "400", "{emissions: 420}"), ""}, {fail, swap(card, "400", "421"), "co2_eq_emissions"},
		{fail, swap(card, "4 GPU-hours", "a while"), "GPU-hours"},
		{lacking, add(audits+"emissions.csv", "2026-12-01,x,run-2,60,,2\n"), "1 rows have no emissions"},
	},
	"AIEV-25": cadence(card, "2027-12-11", "2027-12-12",
		trial{fail, newModel, "model has changed"}, trial{pass, all(newModel, approve("AIEV-25")), ""},
		trial{pass, swap(card, "\n", "\r\n"), ""}),
	"AIEV-26": {
		{pass, all(level("faithfulness", "0.88"), baselined(`"metrics":{"faithfulness":0.9}`)), ""},
		{fail, all(level("faithfulness", "0.879999999"), baselined(`"metrics":{"faithfulness":0.9}`)), "0.020000001"},
		{fail, all(level("faithfulness", "0.89"), baselined(`"metrics":{"faithfulness":0.9},"tolerances":{"faithfulness":0.005}`)), "≤ 0.005"},
		{pass, all(level("tone", "0.81"), baselined(`"metrics":{"tone":0.9},"tolerance":0.1`)), ""},
		{fail, all(level("tone", "0.809"), baselined(`"metrics":{"tone":0.9},"tolerance":0.1`)), "≤ 0.09"},
		{fail, all(level("hallucination", "0.04"), baselined(`"metrics":{"hallucination":0.01}`)), "0.03"},
		{lacking, baselined(`"metrics":{"faithfulness":0.9}`), "the baseline has no answer_relevancy"},
	},
	"AIEV-27": cadence(audits+"eval-baseline.json", "2027-12-11", "2027-12-12",
		trial{fail, level("x", "1"), "the benchmark has changed"},
		trial{fail, all(level("x", "1"), rebaseline), "changed since it was signed off"},
		trial{pass, all(level("x", "1"), rebaseline, approve("AIEV-27")), ""}),
	"CHANGES": changeTrials,
	"RTF-09":  cadence(register, "2027-03-12", "2027-03-13"),
	"RTF-10":  cadence(audits+"ai-impact-assessment-support.md", "2027-12-11", "2027-12-12"),
	"RTF-11":  cadence(audits+"iso42001-soa.md", "2027-12-11", "2027-12-12"),
	"RTF-12": cadence(register, "2027-03-12", "2027-03-13",
		trial{fail, all(swap(register, "not GPAI; ", ""), approve("RTF-12")), "GPAI"},
		trial{lacking, swap(register, "Not Annex III high-risk", "Low risk"), "is missing"}),
	"ANNEX-III": {
		{exempt, all(), ""}, {lacking, highRisk, "eu-conformity.md is missing"},
		{exempt, swap(register, "Not Annex III high-risk", "Annex III high-risk: **No**"), ""},
		{lacking, swap(register, "Not Annex III high-risk", "Annex III high-risk; no GPAI"), "eu-conformity.md is missing"},
		{pass, all(highRisk, conformity, approve("ANNEX-III")), ""},
		{fail, all(highRisk, conformity, swap(audits+"eu-conformity.md", "Signed.", "")), "declaration of conformity"},
	},
	"PROD-BATCH": {
		{pass, on("2026-12-21"), ""}, {fail, on("2026-12-22"), "8 days old"},
		{pass, swap(week, `"traffic": 10`, `"traffic": 200`), ""}, {fail, swap(week, `"traffic": 10`, `"traffic": 201`), "sample_rate"},
		{pass, asLongAs("4.999"), ""}, {fail, asLongAs("5"), "judge_seconds_p95 5"},
		{fail, swap(week, "judge-v1", "judge-v2"), "is not the judge"},
		{broken, swap(week, `"passed"`, `"prompt": "x", "passed"`), `unknown member "prompt"`},
	},
	"PROD-FEEDBACK": {
		{fail, unaddressed, `"7f3a0007" failed`}, {fail, swap(week, "q040", "q041"), "failed"},
		{pass, swap(week, `"benchmark_case": "q040"`, `"change": "commit 1a2b3c"`), ""},
		{pass, all(swap(week, `"benchmark_case": "q040"`, `"waiver": "WVR-1"`), waive(traceControl, "expires: 2026-12-15")), ""},
		{fail, all(swap(week, `"benchmark_case": "q040"`, `"waiver": "WVR-1"`), waive(traceControl, "expires: 2026-12-14")), "failed"},
		{lacking, swap(week, `, "passed": true`, ""), "is unscored"},
	},
	"PROD-PRIVACY": {
		{pass, all(), "1 promoted"}, {fail, swap(queries, `"sanitized": true`, `"sanitized": false`), "not marked"},
		{fail, swap(queries, `"sanitized"`, `"user_id": 7, "sanitized"`), "the member user_id"},
		{fail, swap(queries, `"sanitized"`, `"note": "from a@example.com", "sanitized"`), "e-mail"},
		{fail, swap(week, "7f3a0001", "a@example.com"), "not opaque"},
		{fail, sampled("How do I return my lamp?"), "word for word"},
		{fail, all(sampled("Where is it?"), add(queries, `{"id":"new","question":"Where is it?"}`)), "word for word"},
	},
	"PROD-CORPUS": {
		{pass, swap(week, "2026-10-01", "2025-12-14"), ""}, {fail, swap(week, "2026-10-01", "2025-12-13"), "367 days old"},
		{fail, put(ConfigFile, "corpus_max_age_days: 74"), "75 days old"}, {fail, on("2026-12-22"), "hashing"},
	},
	"WAIVERS": {
		{pass, waive("AIEV-04", "expires: 2026-12-15"), "1 in force"}, {fail, waive("AIEV-04", "expires: 2026-12-14"), "expired"},
		{pass, waive("AIEV-04", "expires: 2027-12-02"), ""}, {fail, waive("AIEV-04", "expires: 2027-12-03"), "too long"},
		{fail, waive("AIEV-04", "link: x"), "expires: want a date"}, {fail, waive("AIEV-40", "expires: 2027-01-01"), "no such control"},
		{fail, all(waive("AIEV-04", "expires: 2027-01-01"), swap("waivers.yml", "owner", "repo")), "an owner"},
		{fail, waive("AIEV-04", "expires: 2027-01-01, limit: 1"), `"limit"`}, {pass, waive("AIEV-04", "expires: 2027-01-01, ticket: 12"), ""},
		{fail, waive("AIEV-01", "expires: 2027-01-01"), "cannot be waived"}, {pass, waive("SEC-01", "expires: 2020-01-01"), "0 in force"},
	},
}

func TestEveryControlPassesAndFails(t *testing.T) {
	for _, id := range evaluation.ControlIDs {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			seen := map[evaluation.Status]bool{}
			for i, trial := range trials[id] {
				got := newSite(t, trial.edit).check(id).Controls[0]
				if seen[got.Status] = true; got.Status != trial.want || !strings.Contains(got.Detail, trial.detail) {
					t.Errorf("trial %d: got %s %q, want %s %q", i, got.Status, got.Detail, trial.want, trial.detail)
				}
				// The default floor must know of every control that finds by itself that it does not apply.
				if got.Status == exempt {
					if err := new(evaluation.Floor).Admits([]evaluation.Outcome{got.Outcome}, "production"); err != nil {
						t.Errorf("trial %d: %v", i, err)
					}
				}
			}
			documenttest.WantEqual(t, "a pass and a failure were tried", seen[pass] && seen[fail], true)
		})
	}
}
