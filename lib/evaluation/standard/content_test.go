package standard

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

const (
	impact = audits + "ai-impact-assessment-support.md"
	soa    = audits + "iso42001-soa.md"
)

func TestNoTemplatePassesWithItsPlaceholdersDeleted(t *testing.T) {
	for _, deleted := range []string{"", ":", ": "} {
		s := newSite(t)
		s.files = fstest.MapFS{}
		files, err := Templates(s.files, s.now)
		s.must(err)
		for _, file := range files {
			put(file.Path, strings.NewReplacer(results.Placeholder+deleted, "", results.Placeholder, "").Replace(string(file.Data)))(s)
		}
		documenttest.WantEqual(t, "what passes", s.check().Record("", "").With(pass, exempt, broken), []string{"WAIVERS"})
		for _, id := range []string{"AIEV-17", "AIEV-21", "AIEV-25", "RTF-09", "RTF-10", "RTF-11"} {
			_, _, err := SignOff(s.files, s.now, "owner", id)
			documenttest.WantError(t, err, id+" cannot be signed off")
		}
	}
}

func TestADatasheetNeedsAnswers(t *testing.T) {
	sections := func(body string) edit {
		var text strings.Builder
		for _, topic := range results.DatasheetTopics {
			text.WriteString("## " + topic.Name + "\n\n" + body + "\n\n")
		}
		return put(datasheet, text.String())
	}
	const (
		asked  = "*These questions help a reader. Take your time.*\n\n1. **Who made it (e.g. which team)?** Describe why. A line will do.\n\n   "
		answer = "The support team wrote each row in May, from its own help pages."
	)
	try(t, "AIEV-23", []trial{
		{lacking, sections(asked + "*Your Answer Here*"), "it still says Your Answer Here"},
		{fail, sections(asked), "nothing under Motivation, Composition, Collection, Preprocessing, Uses, Distribution, Maintenance"},
		{fail, sections("_These questions are about money._\n\n### Who paid?\n\n_If there was a grant, please provide its\nnumber._\n\n[Name of the funder]"), "nothing under Motivation"},
		{lacking, sections("Yes."), "too short"},
		{pass, sections(asked + "*" + answer + "*"), ""}, {pass, sections("**Who made it?** " + answer), ""},
		{pass, sections("**Who made it?** Describe them.\n" + answer), ""},
		{pass, sections("支援チームが五月にヘルプページから作成しました。"), ""},
	})
}

func TestAnImpactAssessmentCoversIndividualsAndSociety(t *testing.T) {
	const enough = "A wrong answer could cost a customer a refund, so each one links its source.\n"
	try(t, "RTF-10", []trial{
		{fail, put(impact, "Fine.\n"), "nothing under consequences for individuals, consequences for society"},
		{lacking, all(remove(audits+"sign-offs.jsonl"), put(impact, "# Individuals\n"+enough+"# Societal impact\n"+strings.Repeat("None. ", 20))), "society is too short"},
		{pass, all(put(impact, "# Individuals\n"+enough+"# Societal impact\n"+enough), approve("RTF-10")), ""},
		{fail, all(put("impact.txt", "Fine.\n"), put(ConfigFile, "paths: {impact: [impact.txt]}")), "impact.txt says nothing under"},
	})
}

func TestTheRegisterGoesThroughTheTwelveRisks(t *testing.T) {
	const row = "| Intellectual property | No | It quotes only the shop's own pages | |\n"
	instead := func(text string) edit { return all(swap(register, row, ""), add(register, "\n"+text+"\n")) }
	accepted := func(text string) trial { return trial{pass, all(instead(text), approve("RTF-09")), ""} }
	const open = "whether 1 of the 12 risks of NIST AI 600-1 apply: Intellectual property"
	try(t, "RTF-09", []trial{
		{fail, instead(""), open}, {fail, instead("| Intellectual property | | |"), open}, {fail, instead("- Intellectual property: TODO"), open},
		{fail, instead("| Data privacy | Yes | Like intellectual property |"), open},
		{fail, instead("Two risks that we have heard of are intellectual property and bias."), open},
		{fail, instead("## Which risks apply?\n\n- Intellectual property"), open},
		accepted("| 10 | Intellectual Property | ❌ |"), accepted("- **Intellectual property**: quotes are\n  kept short"),
		accepted("### Intellectual property\n\nIt does not apply."), accepted("## Risks that do not apply\n\n- Intellectual property"),
		{fail, swap(register, ", of limited risk", ""), "a risk tier"},
	})
}

func TestTheStatementGoesThroughAnnexA(t *testing.T) {
	const row = "| A.7.3 | Acquisition of data | No | Nothing is bought or gathered from outside the shop |\n"
	instead := func(text string) edit { return all(swap(soa, row, ""), add(soa, "\n"+text+"\n")) }
	accepted := func(text string) trial { return trial{pass, all(instead(text), approve("RTF-11")), ""} }
	try(t, "RTF-11", []trial{
		{fail, put(soa, "Every Annex A control applies to this system, and none of them is excluded.\n"), "whether 38 of the 38 controls"},
		{fail, instead("| A.7.3 | Acquisition of data | | |"), "1 of the 38 controls of Annex A apply: A.7.3"},
		{fail, instead("| A.7.30 | Yes |"), "apply: A.7.3"},
		{fail, instead("| A.7.3 | Acquisition of data | Not applicable | N/A |"), "no reason to exclude A.7.3"},
		{fail, instead("## Exclusions\n\n- A.7.3: Acquisition of data"), "no reason to exclude A.7.3"},
		accepted("## Exclusions\n\n- A.7.3: we buy none."), accepted("| A.7.3 | Yes | No gaps |"), accepted("A.7.2 and A.7.3 apply."),
	})
}

func TestYAMLOfCommentsAloneSaysNothing(t *testing.T) {
	for _, text := range []string{"", "# Nothing yet.\n", "---\n# Nothing yet.\n"} {
		documenttest.WantEqual(t, text, newSite(t, put(ConfigFile, text), put("waivers.yml", text)).check().Tally(), "40 PASS, 1 NOT_APPLICABLE")
	}
	documenttest.WantEqual(t, "members with only comments beneath",
		newSite(t, put(ConfigFile, "paths:\n  # run: [a]\nnot_applicable:\n  # training: None.\ntests:\n")).check().Status, pass)
	try(t, "AIEV-22", []trial{{fail, put(card, "---\n# To come.\n---\n# Card\n"), "the front matter lacks language"}})
}
