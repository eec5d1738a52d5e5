package results

import (
	"cmp"
	"errors"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Names match exactly: "Faithfulness [GEval]" is somebody's own rubric.
var deepEvalNames = map[string]string{
	"Faithfulness": Faithfulness, "Contextual Recall": ContextRecall, "Contextual Precision": ContextPrecision,
	"Answer Relevancy": AnswerRelevancy, "Hallucination": Hallucination,
}

// For these metrics 0 was the best score until DeepEval 4.2, and 1 has been since.
// A file does not say which version wrote it.
var deepEvalReversed = []string{"Hallucination", "Bias", "Toxicity", "Misuse"}

type deepEvalCase struct {
	Name         string                `json:"name"`
	Input        jsontext.Value        `json:"input"`
	Success      *bool                 `json:"success"`
	Contexts     []jsontext.Value      `json:"retrievalContext"`
	Metrics      []deepEvalMetric      `json:"metricsData"`
	OldMetrics   []deepEvalMetric      `json:"metricsMetadata"`
	Expectations *deepEvalExpectations `json:"expectationsData"`
	Trace        deepEvalTrace         `json:"trace"`
}

type deepEvalTrace struct {
	Metrics    []deepEvalMetric `json:"metricsData"`
	Base       []deepEvalSpan   `json:"baseSpans"`
	Agents     []deepEvalSpan   `json:"agentSpans"`
	Models     []deepEvalSpan   `json:"llmSpans"`
	Retrievers []deepEvalSpan   `json:"retrieverSpans"`
	Tools      []deepEvalSpan   `json:"toolSpans"`
}

type deepEvalSpan struct {
	Metrics []deepEvalMetric `json:"metricsData"`
}

type deepEvalExpectations struct {
	Success  *bool  `json:"success"`
	Error    string `json:"error"`
	Verdicts []struct {
		Status string `json:"status"`
	} `json:"verdicts"`
}

type deepEvalMetric struct {
	Name      string         `json:"name"`
	OldName   string         `json:"metric"`
	Score     jsontext.Value `json:"score"`
	Threshold *float64       `json:"threshold"`
	Success   *bool          `json:"success"`
	Strict    bool           `json:"strictMode"`
	Error     string         `json:"error"`
}

// deepEvalRun gathers a file's cases.
type deepEvalRun struct {
	*File
	undirected int // scores of Hallucination that do not show which way is better
}

func (f *File) readDeepEval(text io.Reader) error {
	run := &deepEvalRun{File: f}
	parts := members{"testCases": eachRow(run.addCase), "conversationalTestCases": eachRow(run.addCase)}
	parts["testRunData"] = parts.read
	if err := readWhole(text, parts.read); err != nil {
		return err
	} else if len(f.Rows) == 0 {
		return errors.New("holds no test case; after an upload DeepEval keeps only a link, so set DEEPEVAL_RESULTS_FOLDER")
	}
	if run.undirected > 0 {
		f.Doubt = "DeepEval 4.2 reversed Hallucination, and some scores do not show which way is better; " +
			"set strict_mode, or a threshold that no score equals"
		f.notef("%s.", f.Doubt)
	}
	f.noteOthers()
	return nil
}

func (r *deepEvalRun) addCase(c *deepEvalCase) error {
	row := Row{
		ID: c.Name, Question: QuestionDigest(Scalar(c.Input)), Contexts: len(c.Contexts),
		Scores: map[string]*big.Rat{}, Checks: map[Check]*big.Rat{},
	}
	for _, m := range slices.Concat(c.Metrics, c.OldMetrics) {
		if _, twice := row.Scores[deepEvalNames[m.title()]]; twice {
			return document.Invalid(m.title(), "is scored twice")
		} else if err := r.addMetric(&row, &m, Check{m.title(), deepEvalNames[m.title()]}); err != nil {
			return err
		}
	}
	// The trace's own metrics score the whole answer, and the case usually repeats them.
	for _, m := range c.Trace.Metrics {
		if err := r.addMetric(&row, &m, Check{m.title(), deepEvalNames[m.title()]}); err != nil {
			return err
		}
	}
	// A span's metrics score one step, so they decide the case but join no mean over answers.
	for _, span := range slices.Concat(c.Trace.Base, c.Trace.Agents, c.Trace.Models, c.Trace.Retrievers, c.Trace.Tools) {
		for _, m := range span.Metrics {
			if err := r.addMetric(&row, &m, Check{Title: m.title() + " of a span"}); err != nil {
				return err
			}
		}
	}
	if c.Expectations != nil {
		row.addCheck(Check{Title: "Expectations"}, c.Expectations.verdict())
	}
	// DeepEval also fails a case whose metric had an error, which is unscored here. Any
	// other failure that nothing above explains is still a failure.
	if met := row.verdicts(); c.Success != nil && !*c.Success && met.Failed()+met.Unscored == 0 {
		row.addCheck(Check{Title: "The case as a whole"}, Truth(false))
	}
	for check, verdict := range row.Checks {
		entry(&r.Checks, check).Add(verdict)
	}
	r.metric(PassRate).Add(row.verdicts().All())
	return document.First(r.addRow(row), r.checkParts())
}

func (r *deepEvalRun) addMetric(row *Row, m *deepEvalMetric, check Check) error {
	value, err := number(document.Quote(m.title()), Scalar(m.Score), -1e9, 1e9)
	if check.Score != "" {
		value, err = jsonScore(check.Score, m.Score)
	}
	if err != nil {
		return err
	} else if m.Error != "" {
		value = nil
	}
	// A metric with no threshold only measures, and DeepEval gives it no verdict.
	if value == nil || m.Success != nil || m.Threshold != nil {
		row.addCheck(check, m.verdict(value))
	} else if check.Score == "" {
		entry(&r.Unjudged, check.Title).Add(value)
	}
	if _, scored := row.Scores[check.Score]; scored || check.Score == "" {
		return nil
	}
	if check.Score == Hallucination && value != nil {
		if value = m.hallucinated(value); value == nil {
			r.undirected++
		}
	} else if check.Score != Hallucination && m.Threshold != nil {
		r.noteThreshold(check.Score, *m.Threshold)
	}
	row.Scores[check.Score] = value
	return nil
}

func (m *deepEvalMetric) title() string {
	return strings.Join(strings.Fields(cmp.Or(m.Name, m.OldName)), " ")
}

// verdict is whether a score met the team's own threshold, or nil if that is unknown.
func (m *deepEvalMetric) verdict(value *big.Rat) *big.Rat {
	reversed := slices.Contains(deepEvalReversed, m.title())
	higherIsBetter := !reversed && deepEvalNames[m.title()] != ""
	switch {
	case value == nil, reversed && m.Success == nil:
		return nil
	case m.Success != nil && (!*m.Success || m.Threshold == nil || !higherIsBetter):
		return Truth(*m.Success)
	default:
		return Truth(value.Cmp(Exact(*m.Threshold)) >= 0)
	}
}

// hallucinated is 1 where any context is contradicted, since the standard's rate is over
// answers and DeepEval's score is over contexts. It is nil where the direction is unknown.
func (m *deepEvalMetric) hallucinated(value *big.Rat) *big.Rat {
	if m.Success == nil || m.Threshold == nil {
		return nil
	}
	switch side := value.Cmp(Exact(*m.Threshold)); {
	case side == 0 && m.Strict && *m.Success: // strict mode puts the threshold at the best score
		return Truth(false)
	case side == 0:
		return nil
	case (side > 0) == *m.Success: // 1 is the best score
		return Truth(value.Cmp(Truth(true)) < 0)
	default:
		return Truth(value.Sign() > 0)
	}
}

func (e *deepEvalExpectations) verdict() *big.Rat {
	var met Metric
	for _, v := range e.Verdicts {
		if v.Status == "pass" || v.Status == "fail" {
			met.Add(Truth(v.Status == "pass"))
		} else {
			met.Add(nil)
		}
	}
	if e.Error != "" {
		met.Add(nil)
	} else if e.Success != nil && met.Unscored == 0 {
		met.Add(Truth(*e.Success))
	}
	return met.All()
}
