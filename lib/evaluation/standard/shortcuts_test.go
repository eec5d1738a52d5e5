package standard

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func configured(yaml string) edit { return put(ConfigFile, yaml) }

func TestAScopeThatTheRepositoryHasCannotBeDeclaredAway(t *testing.T) {
	noRAG := put("docs/ROADMAP.md", "AI-Evaluation-Standard: APPLIES (tiers: red team)\n")
	try(t, "AIEV-01", []trial{
		{fail, all(noRAG, configured("not_applicable: {retrieval: No time.}")), "there is a retrieval file, retrieval.yaml"},
		{pass, all(noRAG, configured("not_applicable: {retrieval: There is none.}"), remove("retrieval.yaml")), ""},
		{fail, configured("not_applicable: {production: No time.}"), "there is a production batch"},
		{fail, all(highRisk, configured("not_applicable: {impact: No time.}")), "a feature is Annex III high-risk"},
	})
}

func TestAnOldCopyOfThePromptIsNotThePrompt(t *testing.T) {
	repoint := func(s *site) { s.files["old.txt"] = s.files["prompts/system.txt"] }
	try(t, "CHANGES", []trial{{fail, all(repoint, configured("paths: {prompt: [old.txt]}")), "since the prompt changed"}})
}

func TestABlankLineMakesNoNewCard(t *testing.T) {
	rerunAll := all(newModel, rerun("run", "tests", "promptfoo", "garak", "truthfulqa"))
	try(t, "CHANGES", []trial{
		{fail, all(rerunAll, add(card, "\n"), approve("AIEV-25")), "not updated since the model changed"},
		{pass, all(rerunAll, add(card, "\nThis is revision 2.\n"), approve("AIEV-25")), ""},
	})
}

func TestAFirstBaselineExcusesNoModelFromTruthfulQA(t *testing.T) {
	try(t, "AIEV-09", []trial{{lacking, all(remove(audits+"truthfulqa.json"), remove(audits+"eval-baseline.json"), rebaseline), "is missing"}})
}

func TestAnUnfinishedRunCannotBeTheBaseline(t *testing.T) {
	s := newSite(t, run("faithfulness", group{89, "1", ""}, group{11, "", ""}), rerun("run"))
	_, err := Baseline(s.files, s.now)
	documenttest.WantError(t, err, "it scores faithfulness on only 89 of 100 queries")
	newSite(t, run("faithfulness", group{90, "1", ""}, group{10, "", ""}), rebaseline)
}

func TestADeviationMovesEachQuerysLimitOnlyWhereItIsUsed(t *testing.T) {
	deviation := waive("AIEV-04", "expires: 2027-01-01, limits: {context_precision: 0.6}")
	scored := func(a, b string) edit { return run("context_precision", group{50, a, english}, group{50, b, segmentB}) }
	try(t, "AIEV-10", []trial{
		{fail, scored("0.7", "0.65"), "segment_gap"},
		{pass, all(scored("0.7", "0.65"), deviation), ""},
		{fail, all(scored("0.9", "0.65"), deviation), "segment_gap"},
	})
}

func TestARegisterCannotDismissEveryRiskWithoutAReason(t *testing.T) {
	page := "# Systems\nThe support agent answers questions about orders, and is of limited risk.\n# Risks\n"
	for _, risk := range genAIRisks {
		page += "- " + risk.name + ": No\n"
	}
	try(t, "RTF-09", []trial{{fail, put(register, page), "says that no risk applies"}})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	marked := func(s *site) {
		for _, name := range []string{"model.yaml", card, register, queries} {
			put(name, "\ufeff"+string(s.files[name].Data))(s)
		}
	}
	documenttest.WantEqual(t, "with byte order marks", newSite(t, marked).check().Status, pass)
	try(t, "WAIVERS", []trial{{pass, put("waivers.yml", "waivers:\n#- id: WVR-1\n"), "0 in force"}})
	try(t, "AIEV-18", []trial{{broken, put(labels, "id,labeled_at\n1,2026-12-08\n"), "line 1: is not a JSON object; want JSON Lines"}})
	try(t, "BENCHMARK", []trial{{broken, put(queries, "\n\n"+`{"id":"q1","query":"Qu`+"\xe9"+`"}`), "line 3: is not UTF-8"}})
	averaged := func(s *site) {
		header, _, _ := strings.Cut(string(s.files[ragas].Data), "\n")
		add(ragas, "Average"+strings.Repeat(",0.9", strings.Count(header, ","))+"\n")(s)
	}
	try(t, "AIEV-02", []trial{{broken, averaged, "remove any row of totals"}})
}
