package standard

import (
	"bytes"
	"regexp"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

const (
	ragas      = audits + "eval-run.ragas.csv"
	rows       = audits + "eval-run.rows.jsonl"
	provenance = audits + "eval-provenance.jsonl"
)

var (
	reranked  = add("retrieval.yaml", "rerank: true\n")
	newPrompt = put("prompts/new.txt", "Be brief.")
	newCard   = add(card, "\nIt now uses the second revision.\n")
)

// rewrite writes the result files of some kinds again, with the same bytes.
func rewrite(kinds ...string) edit {
	return func(s *site) {
		r, err := openRepo(s.files, s.now)
		s.must(err)
		for _, kind := range kinds {
			names, _ := r.find(kind)
			for _, name := range names {
				s.files[name].ModTime = s.files[name].ModTime.Add(time.Second)
			}
		}
	}
}

func (s *site) runTool(tool edit) error {
	run, err := StartRun(s.files, s.now)
	if err != nil {
		return err
	}
	tool(s)
	file, _, err := run.Finish(Invocation{Program: "tool"})
	if err == nil {
		put(file.Path, string(file.Data))(s)
	}
	return err
}

// recorded makes edits as a tool does under eval run.
func recorded(edits ...edit) edit { return func(s *site) { s.must(s.runTool(all(edits...))) } }

func rerun(kinds ...string) edit { return recorded(rewrite(kinds...)) }

var rerunAll = rerun("run", "tests", "promptfoo", "garak", "truthfulqa")

var changeTrials = []trial{
	{fail, newPrompt, "since the prompt changed: " + ragas + ", " + rows + ", " + audits + "junit.xml, " + audits + "promptfoo.json"},
	{fail, all(newPrompt, rerun("run", "tests")), "since the prompt changed: " + audits + "promptfoo.json"},
	{pass, all(newPrompt, rerun("run", "tests"), rerun("promptfoo")), "tool on 2026-12-15"},
	{pass, all(reranked, rerun("run", "tests")), ""},
	{fail, all(reranked, rerun("run", "tests"), add("retrieval.yaml", "depth: 9\n")), "retrieval changed"},
	{fail, all(reranked, rerun("run", "tests"), swap("retrieval.yaml", "rerank: true\n", "")), "retrieval changed"},
	{fail, add(queries, "\n"), "benchmark changed: " + ragas},
	{fail, all(newModel, newCard, rerun("run", "tests", "promptfoo")), "model changed: " + audits + "garak.report.jsonl, " + audits + "truthfulqa.json"},
	{fail, all(newModel, rerunAll, approve("AIEV-25")), "not updated since the model changed: " + card},
	{pass, all(newModel, rerunAll, newCard, approve("AIEV-25")), ""},

	// No edit stands in for a run, and neither does a run of another tool.
	{lacking, add(ragas, "\n"), "changed outside rollcall eval run: " + ragas},
	{lacking, all(add(ragas, "\n"), rerun("promptfoo")), "changed outside rollcall eval run: " + ragas},
	{lacking, put(audits+"junit-more.xml", "<testsuite/>"), "not made under rollcall eval run: " + audits + "junit-more.xml"},
	{lacking, remove(provenance), "not made under rollcall eval run"},
	{pass, swap(ragas, "\n", "\r\n"), ""},

	{pass, on("2027-01-09"), ""}, {fail, on("2027-01-10"), "31 days old"}, {fail, on("2026-12-08"), "in the future"},
	{pass, all(on("2027-12-11"), rerun("run", "tests", "promptfoo", "garak")), ""},
	{fail, all(on("2027-12-12"), rerun("run", "tests", "promptfoo", "garak")), "truthfulqa.json is 367 days old"},
	// A second tool may add to a file, which then stays as old as its first rows.
	{pass, recorded(add(rows, "\n")), ""}, {fail, all(recorded(add(rows, "\n")), on("2027-01-10")), rows + " is 31 days old"},

	{lacking, all(rerunAll, put(ConfigFile, "paths: {run: [x], tests: [x], promptfoo: [x], garak: [x], truthfulqa: [x]}")), "there are no results"},
	{fail, remove("model.yaml"), "name the files of the model"},
	{broken, swap(provenance, "2026-12-10T", "yesterday"), "eval-provenance.jsonl: line 1: started_at"},
}

func TestARunThatProvesNothingIsNotRecorded(t *testing.T) {
	for want, c := range map[string]struct{ before, tool edit }{
		"wrote no result file":                     {newPrompt, put("elsewhere.csv", "a")},
		ragas + " was only added to":               {newPrompt, add(ragas, "\n")},
		rows + " was only added to":                {add(rows, "\n"), add(rows, "\n")},
		"the prompt changed while the command ran": {all(), all(rewrite("run"), newPrompt)},
		"the configuration changed while":          {all(), put(ConfigFile, "paths: {run: [README.md]}")},
		"name the files of the prompt":             {remove("prompts/system.txt"), rewrite("run")},
	} {
		documenttest.WantError(t, newSite(t, c.before).runTool(c.tool), want)
	}
}

func TestProvenanceForgetsAFileThatIsGone(t *testing.T) {
	s := newSite(t, remove(ragas), rerun("tests"))
	documenttest.WantEqual(t, "lines for the files", []int{
		bytes.Count(s.files[provenance].Data, []byte(ragas)), bytes.Count(s.files[provenance].Data, []byte(rows)),
	}, []int{0, 1})
}

func TestStaleResultsCannotBeTheBaseline(t *testing.T) {
	for want, e := range map[string]edit{
		"not made again since the prompt changed":                        newPrompt,
		"not made again since the model changed: " + audits + "truthful": all(newModel, rerun("run")),
		"changed outside rollcall eval run":                              add(ragas, "\n"),
		"31 days old":                                                    on("2027-01-10"),
	} {
		s := newSite(t, e)
		_, err := Baseline(s.files, s.now)
		documenttest.WantError(t, err, want)
	}
}

func TestABaselineDoesNotExcuseANewModelFromTruthfulQA(t *testing.T) {
	untested := remove(audits + "truthfulqa.json")
	documenttest.WantEqual(t, "never run", newSite(t, untested, newModel, rebaseline).check("AIEV-09").Controls[0].Status, lacking)
	documenttest.WantEqual(t, "run once", newSite(t, newModel, rebaseline, untested).check("AIEV-09").Controls[0].Status, exempt)
}

func TestANewModelVoidsTheRedTeamsSignOff(t *testing.T) {
	unnamed := func(s *site) {
		signOffs := s.files[audits+"sign-offs.jsonl"]
		signOffs.Data = regexp.MustCompile(`"model_sha256":"\w+",`).ReplaceAll(signOffs.Data, nil)
	}
	try(t, "AIEV-17", []trial{
		{fail, newModel, "the model has changed since"}, {pass, all(newModel, approve("AIEV-17")), ""}, {pass, newPrompt, ""},
		{lacking, unnamed, "names no model"},
	})
}
