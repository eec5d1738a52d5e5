package standard

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// query is one case of the benchmark, and once the run is joined, its scores.
type query struct {
	id, question, language, segment string
	shouldRefuse                    bool
	promotion

	scores   map[string]*big.Rat
	contexts int
	tries    map[string]*tries
	checks   results.Metric // the verdicts that the tools themselves gave
}

type benchmark struct {
	queries          []*query
	byID, byQuestion map[string]*query
	repeated         []string        // ids of queries that were asked before
	scored           map[string]bool // the names of the run's scores
	judgements       []*results.Judgement
}

func (b *benchmark) has(code string) bool {
	return slices.ContainsFunc(b.queries, func(q *query) bool { return q.language == code })
}

func (r *repo) benchmark() (*benchmark, error) {
	return once(r, "benchmark", func() (*benchmark, error) {
		b := &benchmark{byID: map[string]*query{}, byQuestion: map[string]*query{}, scored: map[string]bool{}}
		return b, eachLine(r, "benchmark", func(_ string, line *map[string]jsontext.Value) error { return b.add(*line) })
	})
}

// Far past the standard's size, so that a wrong file is refused quickly.
const maxQueries = 100_000

// asked is a case's text, under either of its names.
func asked(line map[string]jsontext.Value) string {
	return cmp.Or(results.Scalar(line["query"]), results.Scalar(line["question"]))
}

func (b *benchmark) add(object map[string]jsontext.Value) error {
	line, err := results.AsColumns(object)
	if err != nil {
		return err
	}
	text := func(name string) string { return strings.TrimSpace(results.Scalar(line[name])) }
	q := &query{
		id: text("id"), question: results.QuestionDigest(asked(line)), segment: text("segment"),
		shouldRefuse: text("should_refuse") == "true", promotion: promotionOf(line), scores: map[string]*big.Rat{},
	}
	if written := cmp.Or(text("language"), text("lang")); written != "" {
		// A misspelt label would leave its query out of the parity gate.
		tag, err := language.Parse(written)
		if err != nil {
			return document.Invalid("language", "want a code such as en or es-MX, got %s", document.Quote(written))
		}
		base, _, _ := tag.Raw()
		q.language = base.String()
	}
	switch {
	case q.id == "" || q.question == "":
		return errors.New("needs an id and a query")
	case b.byID[q.id] != nil:
		return document.Invalid("id", "%s is used twice", document.Quote(q.id))
	case !slices.Contains([]string{"", "true", "false"}, text("should_refuse")):
		return document.Invalid("should_refuse", "want true or false, got %s", document.Quote(text("should_refuse")))
	case len(b.queries) == maxQueries:
		return fmt.Errorf("is past the limit of %d queries", maxQueries)
	case b.byQuestion[q.question] != nil:
		b.repeated = append(b.repeated, q.id)
	default:
		b.byQuestion[q.question] = q
	}
	b.queries, b.byID[q.id] = append(b.queries, q), q
	return nil
}

func checkBenchmark(r *repo, f *finding) error {
	b, err := r.benchmark()
	if err != nil {
		return err
	}
	if len(b.queries) == 0 {
		f.lackf("the benchmark has no queries yet")
		return nil
	}
	size := exactly(count(len(b.queries)))
	f.measure("queries", size, fewestQueries)
	f.hold("queries", size, mostQueries)
	var unlabelled []string
	for _, q := range b.queries {
		if q.language == "" || q.segment == "" {
			unlabelled = append(unlabelled, q.id)
		}
	}
	if len(unlabelled) > 0 {
		f.failf("no language or no segment on %s", list(unlabelled))
	}
	if len(b.repeated) > 0 {
		f.failf("an earlier query is repeated by %s", list(b.repeated))
	}
	return nil
}

// run is the benchmark with the run's scores. The benchmark decides what counts,
// so a run can neither leave out hard queries nor add easy ones.
func (r *repo) run() (*benchmark, error) {
	return once(r, "joined", func() (*benchmark, error) {
		b, err := r.benchmark()
		if err != nil {
			return nil, err
		}
		files, err := r.results("run", results.RAGAS, results.DeepEval, results.FActScore, results.Promptfoo, results.Inspect, results.Rows)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := b.join(file.File); err != nil {
				return nil, author.InFile(file.name, err)
			}
		}
		return b, nil
	})
}

func (b *benchmark) join(file *results.File) error {
	b.judgements = append(b.judgements, &file.Judgement)
	if err := checkOneTarget(file); err != nil {
		return err
	}
	var ordered []*query
	if file.Format == results.FActScore { // which has no ids
		if ordered = b.queries; len(file.Rows) != len(ordered) {
			ordered = slices.DeleteFunc(slices.Clone(ordered), func(q *query) bool { return q.shouldRefuse })
		}
		if len(file.Rows) != len(ordered) {
			return fmt.Errorf("has %d answers, but the benchmark has %d queries, of which %d should be answered", len(file.Rows), len(b.queries), len(ordered))
		}
	}
	for i, row := range file.Rows {
		q := cmp.Or(b.byQuestion[row.Question], b.byID[row.ID])
		if ordered != nil {
			q = ordered[i]
		} else if named := b.byID[row.ID]; named != nil && named.question == row.Question {
			q = named
		} else if q == nil || row.Question != "" && q.question != row.Question {
			return fmt.Errorf("row %d: no query of the benchmark has its id and question; run the evaluation again", i+1)
		}
		q.contexts = max(q.contexts, row.Contexts)
		if err := b.score(q, row, file); err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return nil
}
