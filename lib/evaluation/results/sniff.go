package results

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

var (
	comments  = document.Pattern(`\A(\s*#.*)*\s*`)
	markup    = document.Pattern(`(?is)\A(<!--.*?-->\s*)*<(\?xml|testsuite|promptfoo|!doctype html|html)`)
	opensPage = document.Pattern(`\A\s*(---\s|<!--|#{1,6}[ \t])`)
	markdown  = document.Pattern(`(?m)\A\s*---\s|^#{1,6}[ \t]|^(===|---)+\s*$`)

	errUnknownFormat = errors.New("is in no format that rollcall reads: RAGAS, DeepEval, promptfoo, Inspect AI, garak, lm-evaluation-harness, " +
		"FActScore, CodeCarbon, JUnit XML, a model card, a datasheet, or JSON Lines with id and scores")
)

// sniff sets the format from the start of a file, and returns its reader.
func (f *File) sniff(head []byte) (func(io.Reader) error, error) {
	body := head[len(comments().Find(head)):]
	starts := func(prefix string) bool { return bytes.HasPrefix(body, []byte(prefix)) }
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return nil, errors.New("is empty")
	case starts("{"):
		return f.sniffObject(body)
	case starts("[") && bytes.HasPrefix(bytes.TrimSpace(body[1:]), []byte("{")):
		if names, _ := leadingNames(body[1:]); names["/metric"] && !names["/user_input"] && !names["/question"] {
			return nil, errSummary
		}
		f.Format = RAGAS
		return f.readRAGASList, nil
	case markup().Match(body):
		return f.sniffMarkup(body)
	case promptfooYAML().Match(body):
		return nil, errPromptfooAs("YAML")
	case promptfooHeader().Match(head):
		return nil, errPromptfooAs("CSV")
	}
	// A card often has a table of results, which is not what the file is.
	page := opensPage().Match(head)
	if err := checkLayout(head); err != nil && page {
		return f.readCard, nil
	} else if err != nil {
		return nil, err
	}
	if t := findTable(head, isRAGASHeader); t != nil {
		f.Format = RAGAS
		return func(r io.Reader) error { return f.readRAGASTable(t, r) }, nil
	}
	if t := findTable(head, isCodeCarbonHeader); t != nil {
		f.Format = CodeCarbon
		return func(r io.Reader) error { return f.readCodeCarbon(t, r) }, nil
	}
	if promptfooCell().Match(head) && !page {
		return nil, errPromptfooAs("CSV")
	}
	if markdown().Match(head) {
		return f.readCard, nil
	}
	return nil, errUnknownFormat
}

// sniffMarkup takes XML for JUnit's if it has a suite or a case, or is too broken to tell.
func (f *File) sniffMarkup(head []byte) (func(io.Reader) error, error) {
	dec, root := newXMLDecoder(bytes.NewReader(head)), ""
	for {
		token, err := dec.RawToken()
		start, _ := token.(xml.StartElement)
		root = cmp.Or(root, start.Name.Local)
		if isSuite(start.Name) || start.Name.Local == "testcase" || err != nil && root == "" {
			f.Format = JUnit
			return f.readJUnit, nil
		} else if err != nil {
			return nil, errOtherMarkup(root)
		}
	}
}

func (f *File) sniffObject(head []byte) (func(io.Reader) error, error) {
	names, err := leadingNames(head)
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(wanted, func(name string) bool { return names[columnName(name)] })
	}
	for _, format := range []struct {
		name  string
		found bool
		read  func(io.Reader) error
	}{
		{Garak, has("/entry_type"), f.readGarak},
		{Inspect, has("/eval/task", "/eval/run_id", "/eval/dataset"), f.readInspect},
		{Rows, has("/scores"), f.readRows},
		{DeepEval, has("/testCases", "/testRunData", "/testRunLink"), f.readDeepEval},
		{Promptfoo, has("/evalId", "/results/results", "/results/prompts", "/results/version", "/results/0"), f.readPromptfoo},
		{Promptfoo, has("/testIdx", "/gradingResult"), f.readPromptfooLines},
		{LMEval, has("/results"), f.readLMEval},
		{FActScore, has("/decisions", "/respond_ratio"), f.readFActScore},
		{RAGAS, has("/user_input/0", "/question/0", "/query/0", "/faithfulness/0"), f.readRAGASColumns},
		{RAGAS, has("/user_input", "/question", "/query"), f.readRAGASLines},
	} {
		if format.found {
			f.Format = format.name
			return format.read, nil
		}
	}
	if err != nil && len(head) < sniffBytes/2 {
		return nil, err
	} else if has("/faithfulness", "/answer_relevancy", "/context_recall", "/context_precision", "/metric", "/metrics") {
		return nil, errSummary
	}
	return nil, errUnknownFormat
}

// leadingNames returns the JSON pointers of the first value's top two levels.
func leadingNames(head []byte) (map[string]bool, error) {
	names, dec := map[string]bool{}, newDecoder(bytes.NewReader(head))
	for {
		token, err := dec.ReadToken()
		if err != nil || dec.StackDepth() == 0 {
			return names, explain(err)
		}
		if depth := dec.StackDepth(); depth <= 2 || depth == 3 && token.Kind() == jsontext.KindBeginObject {
			names[columnName(string(dec.StackPointer()))] = true
		}
	}
}
