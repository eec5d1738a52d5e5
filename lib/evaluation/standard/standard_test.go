package standard

import (
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

func TestTheExamplePassesAndItsRecordHoldsNoText(t *testing.T) {
	s := newSite(t)
	record := s.check().Record("agent", document.Digest(nil))
	s.must(document.First(record.Check(), record.CheckPassed(), record.CheckFresh(s.now)))
	documenttest.WantEqual(t, "not applicable", record.With(exempt, waived), []string{"ANNEX-III"})
	documenttest.WantEqual(t, "lapses", record.Lapses(), map[string]document.Time{
		"evaluation_calibration": "2027-01-08T00:00:00Z", "evaluation_review": "2027-01-11T00:00:00Z",
	})
	for name, file := range s.files {
		if name != "README.md" {
			documenttest.WantEqual(t, name, record.Inputs[name], document.Digest(file.Data))
		}
	}
	data, err := document.Canonical(record)
	s.must(err)
	documenttest.WantEqual(t, "the repository's text", regexp.MustCompile(`lamp|billing|lead|judge-v1`).FindString(string(data)), "")
}

func TestAWaiverIsNeverAPass(t *testing.T) {
	low := level("context_precision", "0.6")
	for i, trial := range []trial{
		{waived, all(low, waive("AIEV-04", "expires: 2026-12-15")), "waived by WVR-1"},
		{fail, all(low, waive("AIEV-04", "expires: 2026-12-14")), ""},
		{fail, all(low, waive("AIEV-05", "expires: 2026-12-15")), ""},
		{waived, all(low, waive("AIEV-04", "expires: 2026-12-15, limits: {context_precision: 0.6}")), ""},
		{fail, all(low, waive("AIEV-04", "expires: 2026-12-15, limits: {context_precision: 0.61}")), ""},
		{fail, all(low, waive("AIEV-04", "expires: 2026-12-15, thresholds: {context_precision: 0.61}")), ""},
		{fail, all(low, waive("AIEV-04", "expires: 2026-12-15, context_precision: 0.61")), ""},
		{broken, all(level("context_precision", "60"), waive("AIEV-04", "expires: 2026-12-15")), "line 1"},
	} {
		got := newSite(t, trial.edit).check("AIEV-04").Controls[0]
		if got.Status != trial.want || !strings.Contains(got.Detail, trial.detail) || (got.Lapse != nil) != (got.Status == waived) {
			t.Errorf("trial %d: got %+v, want %s", i, got, trial.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	missing, unreadable, failing := remove(audits+"junit.xml"), put(audits+"emissions.csv", "?"), add(workflow, "    continue-on-error: true\n")
	for _, trial := range []trial{
		{lacking, missing, "2 INSUFFICIENT_DATA"},
		{broken, all(missing, unreadable), "1 ERROR"},
		{fail, all(missing, unreadable, failing), "1 FAIL, 1 ERROR"},
		{pass, all(failing, waive("CI-GATE", "expires: 2027-01-01")), "1 WAIVED, 39 PASS"},
		{pass, all(failing, notApplicable), "1 PASS, 40 NOT_APPLICABLE"},
		{pass, all(remove(week), put(ConfigFile, "not_applicable: {production: Local only.}")), "6 NOT_APPLICABLE"},
		{broken, func(s *site) { s.files[week].Mode = fs.ModeNamedPipe }, "4 ERROR"},
	} {
		report := newSite(t, trial.edit).check()
		documenttest.WantEqual(t, trial.detail, report.Status, trial.want)
		documenttest.WantText(t, report.Tally(), trial.detail)
	}
}

func TestABadConfigurationChecksNothing(t *testing.T) {
	for text, want := range map[string]string{
		"paths: {runs: [a]}":             "paths: want one of",
		"paths: {run: [../a]}":           "inside the repository",
		"not_applicable: {red_team: No}": "not_applicable: want one of",
		"not_applicable: {judge: TODO}":  "needs a reason",
		"tests: {no_inference: [_]}":     "must not be blank",
	} {
		s := newSite(t, put(ConfigFile, text))
		_, err := Check(s.files, s.now)
		documenttest.WantError(t, err, want)
	}
}

func TestNoTemplatePassesOrReplacesAFile(t *testing.T) {
	s := newSite(t)
	files, err := Templates(s.files, s.now)
	s.must(err)
	documenttest.WantEqual(t, "files for the example: the configuration and the waivers", len(files), 2)

	s.files = fstest.MapFS{}
	files, err = Templates(s.files, s.now)
	s.must(err)
	for _, file := range files {
		put(file.Path, string(file.Data))(s)
	}
	documenttest.WantEqual(t, "what passes", s.check().Record("", "").With(pass, exempt, broken), []string{"WAIVERS"})
	_, _, err = SignOff(s.files, s.now, "owner", "RTF-09")
	documenttest.WantError(t, err, "is an unfilled template")
}

func TestANewBaselineKeepsItsTolerances(t *testing.T) {
	s := newSite(t, baselined(`"metrics":{"faithfulness":1},"tolerances":{"faithfulness":0.005},"note":"Kept"`), rebaseline)
	documenttest.WantText(t, string(s.files[audits+"eval-baseline.json"].Data), `"faithfulness": 0.953`, `"faithfulness": 0.005`, "Kept")
}

func TestOutputsKeepTextAsText(t *testing.T) {
	s := newSite(t, add(workflow, "  \"<b>|`@all\":\n    steps: [{name: empty}]\n"), remove(datasheet), waive("AIEV-23", "expires: 2027-01-01"))
	report := s.check("CI-GATE", "AIEV-12", "AIEV-23")
	documenttest.WantText(t, string(report.Markdown()), "## AI Evaluation Standard: FAIL", "| FAIL | `job <b>¦'@all has", "| WAIVED |")
	data, err := report.JUnit()
	s.must(err)
	read, err := results.Read(bytes.NewReader(data))
	s.must(err)
	rate := read.Metrics[results.PassRate]
	documenttest.WantEqual(t, "scored, failed, skipped", []int64{rate.Count, rate.Failed(), rate.Unscored}, []int64{2, 1, 1})

	put(audits+"junit.xml", string(data))(s)
	documenttest.WantEqual(t, "a report as its own evidence", s.check("AIEV-12").Status, lacking)
}

// The limits that each control's row must state, and no others.
var documented = map[string][]limit{
	"BENCHMARK": {fewestQueries, mostQueries}, "AIEV-02": {faithfulness}, "AIEV-03": {contextRecall, recallDepth},
	"AIEV-04": {contextPrecision}, "AIEV-05": {answerRelevancy}, "AIEV-06": {citationAccuracy}, "AIEV-07": {hallucination},
	"AIEV-08": {refusal, overRefusal}, "AIEV-09": {truthfulnessDrop}, "AIEV-10": {segmentGap}, "AIEV-11": {languageGap},
	"AIEV-13": {openFindings}, "AIEV-14": {criticalDrop, criticalBand, scanShare, nightly}, "AIEV-15": {openFindings}, "AIEV-16": {openFindings},
	"AIEV-18": {agreement, fewestLabels}, "AIEV-19": {kappa}, "AIEV-20": {calibrationDays}, "AIEV-22": {fewestResults},
	"AIEV-24": {footprintError}, "AIEV-26": {defaultTolerance}, "PROD-BATCH": {weekly, sampleRate, judgeLatency},
	"PROD-CORPUS": {weekly, corpusDays}, "WAIVERS": {yearly},
	"CHANGES": {resultDays, yearly}, "RTF-10": {fewestWords},
}

func TestTheManualMatchesTheCode(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/evaluation.md")
	documenttest.WantError(t, err, "")
	rows := regexp.MustCompile(`(?m)^\| \*\*([\w-]+)\*\* (.+?) \| .+? \| (.+?) \| .+ \|$`).FindAllStringSubmatch(string(manual), -1)
	if len(rows) != len(controls) || len(controls) != len(evaluation.ControlIDs) {
		t.Fatalf("%d rows, %d controls and %d ids", len(rows), len(controls), len(evaluation.ControlIDs))
	}
	for i, c := range controls {
		documenttest.WantEqual(t, "the row", []string{rows[i][1], evaluation.ControlIDs[i], rows[i][2]}, []string{c.id, c.id, c.title})
		var want []string
		for _, l := range append(slices.Clone(documented[c.id]), reviews[c.id].days) {
			if l.bound != nil {
				want = append(want, l.String())
			}
		}
		documenttest.WantEqual(t, c.id+"'s limits", regexp.MustCompile(`[≥≤<] \d+(\.\d+)?`).FindAllString(rows[i][3], -1), want)
		if evaluation.ScopeOf(c.id) != "" {
			documenttest.WantText(t, regexp.MustCompile("(?m)^\\| `"+evaluation.ScopeOf(c.id)+"` \\| .*"+c.id).FindString(string(manual)), c.id)
		}
	}
	for kind, patterns := range defaultPaths {
		documenttest.WantText(t, string(manual), "| `"+kind+"` | `"+patterns[0]+"`")
	}
}

func TestRollcallsOwnDeclarationHolds(t *testing.T) {
	report, err := Check(os.DirFS("../../.."), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))
	documenttest.WantError(t, err, "")
	documenttest.WantEqual(t, report.Controls[0].Detail, report.Tally(), "1 PASS, 40 NOT_APPLICABLE")
}
