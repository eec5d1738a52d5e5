package results

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// This file knows the kinds of file that rollcall does not read, so that it can say how to save one that it does.

const (
	saveTable     = "save the table as CSV or JSON Lines, as with pandas's to_csv"
	savePromptfoo = "save the results as JSON, with promptfoo eval -o FILE.json or promptfoo export eval ID -o FILE.json"
)

var (
	errWorkbook = errors.New("is an Excel workbook, which rollcall does not read; save the sheet as CSV")
	errBinary   = errors.New("is a binary file of a kind that rollcall does not read; have the tool write JSON, JSON Lines or CSV")
	errSummary  = errors.New("is a summary, with one figure for each metric; rollcall recomputes each figure, so save a row for each question, " +
		"as RAGAS's result.to_pandas() gives them")
)

// binaryKinds are known by the bytes that they start with.
var binaryKinds = []struct {
	magic string
	err   error
}{
	{"PAR1", errors.New("is a Parquet file, which rollcall does not read; " + saveTable)},
	{"ARROW1\x00", errors.New("is an Arrow file, which rollcall does not read; " + saveTable)},
	{"\x80\x04\x95", errors.New("is a Python pickle, which rollcall does not read; " + saveTable)},
	{"\x80\x05\x95", errors.New("is a Python pickle, which rollcall does not read; " + saveTable)},
	{"SQLite format 3\x00", errors.New("is a SQLite database, which rollcall does not read; if it is promptfoo's, " + savePromptfoo + "; otherwise " + saveTable)},
	{"\xd0\xcf\x11\xe0", errWorkbook},
	{"\x1f\x8b", errors.New("is compressed with gzip; unpack it first")},
	{"\x28\xb5\x2f\xfd", errors.New("is compressed with zstd; unpack it first")},
	{"%PDF-", errors.New("is a PDF, which rollcall does not read; name the tool's own file of results, or the Markdown of a card")},
}

// magicBytes is how much of a file is looked at to tell a binary file from text.
const magicBytes = 512

func checkMagic(start []byte) error {
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(start, []byte(kind.magic)) {
			return kind.err
		}
	}
	return nil
}

// explainNotText keeps the advice to save a file as UTF-8 for text in another encoding.
// Such text has no control characters, though UTF-16 has NULs.
func explainNotText(start []byte, err error) error {
	control := func(c byte) bool { return c > 0 && c < '\t' || c > '\r' && c < ' ' }
	marked := bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
	if errors.Is(err, document.ErrNotText) && !marked && (slices.ContainsFunc(start, control) || bytes.Contains(start, []byte("\x00\x00\x00\x00"))) {
		return errBinary
	}
	return err
}

var (
	promptfooYAML   = document.Pattern(`\A(---\s+)?(evalId: |results:\s+version: )`)
	promptfooHeader = document.Pattern(`(?m)[,;\t]"?Status"?[,;\t]"?Score"?[,;\t]"?Named Scores\b`)
	promptfooCell   = document.Pattern(`[,;\t]"?\[(PASS|FAIL|ERROR)\] `) // older versions put the verdict in the output's cell
)

func errPromptfooAs(form string) error {
	return errors.New("is promptfoo's " + form + ", which rollcall does not read; " + savePromptfoo)
}

// errOtherMarkup is for XML or HTML whose outermost element is not JUnit's.
func errOtherMarkup(root string) error {
	switch strings.ToLower(root) {
	case "promptfoo":
		return errPromptfooAs("XML")
	case "html":
		return errors.New("is an HTML report, which rollcall does not read; name the JSON or JSON Lines that the tool wrote; for promptfoo, " + savePromptfoo)
	default:
		return errors.New("is XML, but not JUnit's, since it has no testsuite; have the test runner write JUnit XML")
	}
}

// checkLayout refuses a table that has its metrics down a column, such as "faithfulness,0.91".
// That line looks like a header of RAGAS, so it has to be ruled out first.
func checkLayout(head []byte) (err error) {
	findTable(head, func(cells []string) bool {
		has := func(names ...string) bool {
			return slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(names, cell) })
		}
		metric := slices.IndexFunc(cells, func(cell string) bool { return isRAGASHeader([]string{cell}) })
		switch labelled := has("metric", "metric_name", "metrics") && has("score", "value", "mean"); {
		case metric >= 0 && metric+1 < len(cells) && plainNumber().MatchString(cells[metric+1]):
			err = errSummary
		case isRAGASHeader(cells) || isCodeCarbonHeader(cells):
			return true
		case labelled && (hasQuestion(cells) || has("id")):
			err = errors.New("has a row for each score; save it with a row for each question, and a column for each metric")
		case labelled:
			err = errSummary
		}
		return err != nil
	})
	return err
}

var plainNumber = document.Pattern(`^-?\d*[.,]?\d+%?$`)
