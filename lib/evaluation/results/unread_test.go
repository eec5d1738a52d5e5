package results

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestAFileThatIsNotReadSaysHowToSaveOneThatIs(t *testing.T) {
	const json, summary = "promptfoo eval -o FILE.json", "is a summary, with one figure for each metric"
	for _, c := range [][3]string{
		{"PAR1\x15\x04\x15\xff", "Parquet", "as CSV"},
		{"SQLite format 3\x00\x10\x00", "SQLite", json},
		{"\x80\x04\x95\x01", "pickle", "as CSV"},
		{"\x1f\x8b\x08\x00", "gzip", "unpack it"},
		{"\x89PNG\r\n\x1a\n\x00", "binary file", "JSON, JSON Lines or CSV"},
		{"query,[echo] {{query}},Status,Score,Named Scores,Grader Reason\na,b,PASS,1,,\n", "promptfoo's CSV", json},
		{"query,[echo] {{query}}\na,\"[PASS] (1.00)\n\nb\"\n", "promptfoo's CSV", json},
		{"evalId: eval-1\nresults:\n  prompts:\n    - raw: |\n# Task\n", "promptfoo's YAML", json},
		{"<promptfoo>\n<evalId>1</evalId></promptfoo>", "promptfoo's XML", json},
		{"<!doctype html>\n<html><meta charset=utf-8>", "HTML report", json},
		{`<?xml version="1.0"?><coverage/>`, "is XML, but not JUnit's", "write JUnit XML"},
		{"metric,score\nfaithfulness,0.91\ncontext_recall,0.8\n", summary, "to_pandas"},
		{"Run 7\nMetric;Mean\nTone;0,5\n", summary, "to_pandas"},
		{",0\nfaithfulness,0.91\n", summary, "to_pandas"},
		{`{"faithfulness":0.91}`, summary, "to_pandas"},
		{`[{"metric":"faithfulness","score":0.91}]`, summary, "to_pandas"},
		{"question,metric,score\na,faithfulness,1\n", "a row for each score", "a column for each metric"},
	} {
		_, err := Read(strings.NewReader(c[0]))
		documenttest.WantError(t, err, c[1])
		documenttest.WantError(t, err, c[2])
		documenttest.WantEqual(t, c[1]+" mentions UTF-8", strings.Contains(err.Error(), "UTF-8"), false)
	}
}

func TestAFileThatOnlyLooksUnreadIsRead(t *testing.T) {
	wantFigures(t, map[string]string{
		"question,metric,score,faithfulness\na,b,1,0.5\n": "faithfulness=0.5/1/0",
		"question,answer,faithfulness\na,[PASS] ok,0.5\n": "faithfulness=0.5/1/0",

		"<!-- by a runner -->\n<testsuite><testcase name=\"a\"/><error/></testsuite>": "junit pass_rate=0.5/2/0",
	})
	const card = "---\nlicense: mit\n---\n# Card\n\n| Metric | Score |\n|---|---|\n| faithfulness | 0.9 |\n"
	f, err := Read(strings.NewReader(card))
	documenttest.WantError(t, err, "")
	documenttest.WantEqual(t, "a card with a table of results", f.Format, ModelCard)
}
