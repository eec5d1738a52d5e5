package results

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// standardNames are the names that teams give to the standard's metrics, in letters alone.
var standardNames = map[string]string{
	"faithfulness": Faithfulness, "contextfaithfulness": Faithfulness,
	"contextrecall": ContextRecall, "contextualrecall": ContextRecall,
	"contextprecision": ContextPrecision, "contextualprecision": ContextPrecision,
	"answerrelevancy": AnswerRelevancy, "answerrelevance": AnswerRelevancy,
	"citationaccuracy": CitationAccuracy, "hallucination": Hallucination, "refused": Refused,
}

var notInName = document.Pattern(`[^\pL\d]+`)

// scoreName turns a team's title for a score into a metric's name, as "Context Recall" into context_recall.
func scoreName(title string) (name string, standard bool) {
	name = strings.Trim(notInName().ReplaceAllString(strings.ToLower(document.Clip(title, 100)), "_"), "_")
	if known, ok := standardNames[strings.ReplaceAll(name, "_", "")]; ok {
		return known, true
	}
	if name == PassRate { // which rollcall computes itself
		return "own_" + name, false
	}
	return cmp.Or(name, "unnamed"), false
}

// namedRun gathers the scores of a tool that lets the team name them: promptfoo or
// Inspect AI. Both can try a query several times, and the query then has the mean.
type namedRun struct {
	queries []*triedQuery
	byKey   map[string]*triedQuery
	names   map[string]bool
	doubts  map[string]string // by name: why some of its scores could not be used
}

type triedQuery struct {
	id, question string
	finished     int64 // the tries that ended with no error
	faulted      bool
	scores       map[string]*Metric
	verdicts     map[Check]*Metric // the tool's own
}

func newNamedRun() *namedRun {
	return &namedRun{byKey: map[string]*triedQuery{}, names: map[string]bool{}, doubts: map[string]string{}}
}

// query finds or adds the query that all tries with this key belong to.
func (n *namedRun) query(key, id, question string) (*triedQuery, error) {
	if n.byKey[key] == nil {
		if len(n.queries) == maxKeptRows {
			return nil, fmt.Errorf("is past the limit of %d rows", maxKeptRows)
		}
		n.byKey[key] = &triedQuery{id: document.Clip(id, 1000), question: QuestionDigest(question)}
		n.queries = append(n.queries, n.byKey[key])
	}
	return n.byKey[key], nil
}

// add counts one try's score. Where there is a doubt, which says why, the try is unscored.
func (n *namedRun) add(q *triedQuery, name string, value *big.Rat, doubt string) error {
	if n.names[name] = true; len(n.names) > maxMetrics {
		return fmt.Errorf("the file is past the limit of %d metrics", maxMetrics)
	}
	if doubt != "" {
		value, n.doubts[name] = nil, cmp.Or(n.doubts[name], doubt)
	}
	entry(&q.scores, name).Add(value)
	return nil
}

// fraction reads a score. A team may also name a cost or a count, which is no fault of the file.
func fraction(name string, written []byte) (value *big.Rat, doubt string) {
	value, err := jsonScore(name, written)
	if err != nil {
		return nil, "it is not a number from 0 to 1"
	}
	return value, ""
}

// completion is unscored for a query that the tool was asked to run and did not finish.
var completion = Check{Title: "completion"}

// addNamed makes a row of each query. One that has fewer than the tries that were asked
// for is unscored, and so are the absent queries, of which the file has no try at all.
func (f *File) addNamed(n *namedRun, tries, absent int64) error {
	for _, q := range n.queries {
		whole := !q.faulted && q.finished >= tries
		row := Row{ID: q.id, Question: q.question, Scores: map[string]*big.Rat{}, Checks: map[Check]*big.Rat{}}
		for name, m := range q.scores {
			if row.Scores[name] = nil; whole && m.Unscored == 0 {
				row.Scores[name] = m.Value()
			}
		}
		for check, verdicts := range q.verdicts {
			row.Checks[check] = verdicts.All()
			entry(&f.Checks, check).Add(verdicts.All())
		}
		if whole {
			entry(&f.Checks, completion).Add(Truth(true))
		} else {
			row.Checks[completion] = nil
			entry(&f.Checks, completion).Add(nil)
		}
		if err := f.addRow(row); err != nil {
			return err
		}
	}
	entry(&f.Checks, completion).Unscored += absent
	for name := range n.names {
		m := f.metric(name)
		m.Unscored = int64(len(f.Rows)) + absent - m.Count
	}
	for _, name := range slices.Sorted(maps.Keys(n.doubts)) {
		f.notef("%s is unscored where %s.", name, n.doubts[name])
	}
	return nil
}
