package standard

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// batch is a week's production evaluation. Its schema is closed, so it has no
// place for a prompt or an output.
type batch struct {
	Date    string   `json:"date"`
	Judge   string   `json:"judge"`
	Traffic int64    `json:"traffic"`
	Traces  []trace  `json:"traces"`
	Corpus  []source `json:"corpus,omitzero"`

	date time.Time
}

type trace struct {
	ID      string  `json:"trace_id"`
	Passed  *bool   `json:"passed,omitzero"` // absent where the judge failed
	Seconds float64 `json:"judge_seconds"`
	Input   string  `json:"input_sha256,omitzero"`
	Case    string  `json:"benchmark_case,omitzero"`
	Change  string  `json:"change,omitzero"`
	Waiver  string  `json:"waiver,omitzero"`
}

type source struct {
	ID      string `json:"id"`
	SHA256  string `json:"sha256"`
	Updated string `json:"updated"`

	date time.Time
}

func (b *batch) Check() (err error) {
	ids := make([]string, len(b.Traces))
	for i, t := range b.Traces {
		if ids[i] = t.ID; t.Seconds < 0 {
			return document.Invalid("traces"+document.At(i)+".judge_seconds", "must not be negative")
		}
	}
	for i := range b.Corpus {
		s := &b.Corpus[i]
		s.date, err = parseDate("updated", s.Updated)
		if err = document.First(err, document.CheckDigest("sha256", s.SHA256)); err != nil {
			return document.Within("corpus"+document.At(i), err)
		}
	}
	if b.Traffic < int64(len(ids)) {
		return document.Invalid("traffic", "is %d, but %d traces were sampled from it", b.Traffic, len(ids))
	}
	b.date, err = parseDate("date", b.Date)
	return document.First(err, document.CheckIdentifier("judge", b.Judge), document.CheckSet("traces", ids, document.CheckIdentifier))
}

func checkBatch(r *repo, f *finding) error {
	b, err := decodeOne[batch](r, "production")
	if err != nil {
		return err
	}
	f.fresh("the batch", b.date, weekly, "")
	sets, err := r.calibration()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(sets[len(sets)-1].labels, func(l *label) bool { return l.Judge != b.Judge }) {
		f.failf("the batch's judge, %s, is not the judge of the newest calibration set", document.Quote(b.Judge))
	}
	var seconds []float64
	for _, t := range b.Traces {
		if t.Passed != nil {
			seconds = append(seconds, t.Seconds)
		}
	}
	if len(seconds) == 0 {
		f.lackf("the batch has no scored trace")
		return nil
	}
	slices.Sort(seconds)
	f.measure("sample_rate", exactly(big.NewRat(int64(len(seconds)), b.Traffic)), sampleRate)
	f.measure("judge_seconds_p95", exactly(results.Exact(seconds[(len(seconds)*95+99)/100-1])), judgeLatency)
	return nil
}

func checkFeedback(r *repo, f *finding) error {
	b, err := decodeOne[batch](r, "production")
	if err != nil {
		return err
	}
	queries, err := r.benchmark()
	if err != nil {
		return err
	}
	failures := 0
	for _, t := range b.Traces {
		if t.Passed != nil && *t.Passed {
			continue
		}
		failures++
		switch w, q := r.traceWaiver(t.Waiver), queries.byID[t.Case]; {
		case q != nil && q.trace == t.ID || results.Answered(t.Change):
		case w != nil:
			f.lapses(evaluation.Waiver, w.expires)
		case t.Passed == nil:
			f.lackf("trace %s is unscored, and led to nothing", document.Quote(t.ID))
		default:
			f.failf("trace %s failed, and led to no benchmark case with its trace_id, no change and no waiver", document.Quote(t.ID))
		}
	}
	f.notef("%d of %d traces failed or are unscored", failures, len(b.Traces))
	return nil
}

func checkCorpus(r *repo, f *finding) error {
	if reason := r.config.NotApplicable[evaluation.ScopeRetrieval]; reason != "" {
		f.skip(reason)
		return nil
	}
	b, err := decodeOne[batch](r, "production")
	if err != nil {
		return err
	} else if len(b.Corpus) == 0 {
		return fmt.Errorf("the batch's corpus %w", errMissing)
	}
	days := corpusDays
	if r.config.CorpusDays > 0 {
		days = days.moved(count(r.config.CorpusDays))
	}
	f.fresh("the corpus's hashing", b.date, weekly, "")
	for _, s := range b.Corpus {
		f.fresh("source "+document.Quote(s.ID), s.date, days, "")
	}
	f.notef("%d sources are hashed", len(b.Corpus))
	return nil
}
