package results

import (
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// ragasColumns are each metric's names across versions.
var ragasColumns = map[string][]string{
	Faithfulness:    {"faithfulness", "faithfulness_with_hhem"},
	AnswerRelevancy: {"answer_relevancy", "answer_relevance", "response_relevancy"},
	ContextRecall:   {"context_recall", "llm_context_recall", "non_llm_context_recall", "id_based_context_recall"},
	ContextPrecision: {
		"context_precision", "llm_context_precision_with_reference", "context_precision_with_reference",
		"llm_context_precision_without_reference", "context_precision_without_reference",
		"non_llm_context_precision_with_reference", "id_based_context_precision", "context_utilization",
	},
}

// RAGAS has no metric of these names, but a team can add its own to the table.
var addedColumns = []string{Hallucination, CitationAccuracy, Refused}

var questionColumns = []string{"user_input", "question", "query"}

// ragasLabel matches the columns that hold no score, even where every cell is a number or empty.
var ragasLabel = document.Pattern(`^(|id|.*_ids?|index|unnamed:.*|user_input|question|query|response|answer|` +
	`reference|ground_truths?|(retrieved_|reference_)?contexts|multi_responses|rubrics)$`)

// ragasMetric is the metric that a column holds, or "" for any other column.
func ragasMetric(column string) string {
	column = strings.TrimPrefix(strings.TrimSuffix(column, "_score"), "ragas_")
	if slices.Contains(addedColumns, column) {
		return column
	}
	for name, columns := range ragasColumns {
		if slices.Contains(columns, column) {
			return name
		}
	}
	return ""
}

func isRAGASHeader(header []string) bool {
	return slices.ContainsFunc(header, func(column string) bool {
		name := ragasMetric(column)
		return ragasColumns[name] != nil || name != "" && hasQuestion(header)
	})
}

func hasQuestion(header []string) bool {
	return slices.ContainsFunc(questionColumns, func(column string) bool { return slices.Contains(header, column) })
}

func ragasQuestion(cells map[string]string) string {
	for _, column := range questionColumns {
		if cells[column] != "" {
			return cells[column]
		}
	}
	return ""
}

// Contexts are saved as a list of strings, by Python, NumPy or JSON. Their ids may also be numbers.
const quotedItem = `(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	contextItem = document.Pattern(quotedItem)
	idItem      = document.Pattern(quotedItem + `|\b\d+(?:\.\d+)?\b`)
)

// ragasDepth is how many contexts a row retrieved, or 0 where it does not say.
func ragasDepth(cells map[string]string) (k int) {
	for _, column := range []string{"retrieved_contexts", "contexts"} {
		k = max(k, len(contextItem().FindAllStringIndex(cells[column], -1)))
	}
	if ids := strings.TrimSpace(cells["retrieved_context_ids"]); strings.HasPrefix(ids, "[") {
		k = max(k, len(idItem().FindAllStringIndex(ids, -1)))
	}
	return k
}
