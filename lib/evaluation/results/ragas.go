package results

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// ragasColumns are each metric's names across versions. The first that a file has is used.
var ragasColumns = map[string][]string{
	Faithfulness:    {"faithfulness", "faithfulness_with_hhem"},
	AnswerRelevancy: {"answer_relevancy"},
	ContextRecall:   {"context_recall", "non_llm_context_recall", "id_based_context_recall"},
	ContextPrecision: {
		"context_precision", "llm_context_precision_with_reference", "context_precision_with_reference",
		"llm_context_precision_without_reference", "context_precision_without_reference",
		"non_llm_context_precision_with_reference", "id_based_context_precision", "context_utilization",
	},
}

func isRAGASHeader(header []string) bool {
	for _, columns := range ragasColumns {
		if slices.ContainsFunc(columns, func(column string) bool { return slices.Contains(header, column) }) {
			return true
		}
	}
	return false
}

// Contexts are saved as a Python or JSON list of strings.
var listItem = document.Pattern(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

func (f *File) addRAGAS(cells map[string]string, decimal func(string) string) error {
	row := Row{
		ID: strings.TrimSpace(cells["id"]), Question: QuestionDigest(cmp.Or(cells["user_input"], cells["question"])),
		Contexts: len(listItem().FindAllStringIndex(cmp.Or(cells["retrieved_contexts"], cells["contexts"]), -1)),
		Scores:   map[string]*big.Rat{},
	}
	if row.ID == "" && row.Question == "" && strings.Trim(cells[""], "0123456789 ") != "" {
		return errors.New("is a summary of a run, not one question's scores; save result.to_pandas()")
	}
	for _, name := range slices.Sorted(maps.Keys(ragasColumns)) {
		for _, column := range ragasColumns[name] {
			if cell, ok := cells[column]; ok {
				var err error
				if row.Scores[name], err = score(name, decimal(cell)); err != nil {
					return err
				}
				break
			}
		}
	}
	return f.addRow(row)
}

func (f *File) readRAGASTable(t *table, text io.Reader) error {
	asks := slices.Contains(t.header, "user_input") || slices.Contains(t.header, "question")
	return t.each(text, func(cells map[string]string) error {
		if asks && strings.TrimSpace(cells["user_input"]+cells["question"]) == "" {
			return errors.New("has no question; remove any row of totals")
		}
		return f.addRAGAS(cells, t.decimal)
	})
}

type record = map[string]jsontext.Value

func (f *File) addRAGASRecord(r *record) error {
	columns, err := AsColumns(*r)
	if err != nil {
		return err
	}
	cells := make(map[string]string, len(columns))
	for name, value := range columns {
		cells[name] = Scalar(value)
	}
	return f.addRAGAS(cells, strings.TrimSpace)
}

func (f *File) readRAGASList(text io.Reader) error { return readWhole(text, eachRow(f.addRAGASRecord)) }

func (f *File) readRAGASLines(text io.Reader) error { return EachLine(text, f.addRAGASRecord) }

// readRAGASColumns reads pandas's default layout, which has no row until its last column.
func (f *File) readRAGASColumns(text io.Reader) error {
	var columns map[string]record
	w := &window{from: text, consumed: func() int64 { return 0 }}
	if err := readWhole(w, into(&columns)); err != nil {
		return err
	}
	rows := map[string]record{}
	for name, column := range columns {
		for index, value := range column {
			if rows[index] == nil {
				rows[index] = record{}
			}
			rows[index][name] = value
		}
	}
	numerically := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for i, index := range slices.SortedFunc(maps.Keys(rows), numerically) {
		if err := f.addRAGASRecord(new(rows[index])); err != nil {
			return at("row", i+1, err)
		}
	}
	return nil
}
