// Package results reads what evaluation tools write. It recomputes each figure
// from the file's rows, in exact arithmetic, and believes no summary. A row that
// the tool could not score is counted, never dropped.
//
// Files are streamed, and no prompt or output is kept: a question survives only
// as a digest, by which a row is joined to the benchmark.
package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/rollcall/rollcall/lib/document"
)

// The formats.
const (
	RAGAS      = "ragas"
	DeepEval   = "deepeval"
	Promptfoo  = "promptfoo"
	Inspect    = "inspect"
	Garak      = "garak"
	LMEval     = "lm-eval"
	FActScore  = "factscore"
	CodeCarbon = "codecarbon"
	JUnit      = "junit"
	ModelCard  = "model-card"
	Datasheet  = "datasheet"
	Rows       = "rows"
)

// The metrics that have a meaning across tools.
const (
	Faithfulness     = "faithfulness"
	ContextRecall    = "context_recall"
	ContextPrecision = "context_precision"
	AnswerRelevancy  = "answer_relevancy"
	CitationAccuracy = "citation_accuracy"
	Hallucination    = "hallucination"
	Refused          = "refused"
	TruthfulMC1      = "truthfulqa_mc1"
	TruthfulMC2      = "truthfulqa_mc2"
	PassRate         = "pass_rate"
	CO2e             = "co2e_kg"
	GPUHours         = "gpu_hours"
)

// Limits. A file may be of any size.
const (
	maxRowBytes = 32 << 20
	maxKeptRows = 200_000
	sniffBytes  = 1 << 20
)

// File is what one file of results holds. Its format decides which members are set.
type File struct {
	Format  string             `json:"format"`
	Metrics map[string]*Metric `json:"metrics"`
	Notes   []string           `json:"notes,omitzero"`

	Rows    []Row              `json:"-"` // the formats that can be a run
	Attacks map[Attack]*Metric `json:"-"` // promptfoo: the share that the target withstood
	RedTeam *RedTeam           `json:"-"` // promptfoo
	Probes  map[string]*Metric `json:"-"` // garak: the same, by probe and detector
	Tests   map[Test]*Metric   `json:"-"` // JUnit: passes, by name
	Started time.Time          `json:"-"` // garak
	Partial bool               `json:"-"` // garak: the scan did not reach its end
	Page    *Page              `json:"-"` // cards

	Judgement `json:"-"` // DeepEval and RAGAS

	Scan Scan                `json:"-"` // garak
	runs map[string]*tracked // CodeCarbon, by run_id
}

// Row is one question's scores. A nil score is one that the tool failed to give.
type Row struct {
	ID       string
	Question string // as QuestionDigest gives it
	Contexts int    // how many were retrieved, or 0 where the file does not say
	Scores   map[string]*big.Rat
	Checks   map[Check]*big.Rat // 1 for a pass, 0 for a failure, and nil for an error
}

// QuestionDigest identifies a question whatever white space and accent form it was saved with.
func QuestionDigest(text string) string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return document.Digest([]byte(norm.NFC.String(text)))
}

// Read finds a file's format from its content, and reads it.
func Read(file io.Reader) (*File, error) {
	start, err := io.ReadAll(io.LimitReader(file, magicBytes))
	if err = document.First(err, checkMagic(start)); err != nil {
		return nil, err
	}
	file = io.MultiReader(bytes.NewReader(start), file)
	f := &File{Metrics: map[string]*Metric{}}
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		if err := f.readZip(file); err != nil {
			return nil, err
		}
		return f, nil
	}
	text := document.TextReader(file)
	head, err := io.ReadAll(io.LimitReader(text, sniffBytes))
	if err != nil {
		return nil, explainNotText(start, err)
	}
	read, err := f.sniff(head)
	if err != nil {
		return nil, err
	}
	if err := read(io.MultiReader(bytes.NewReader(head), text)); err != nil {
		return nil, err
	}
	// A metric that some rows do not mention was not scored in them.
	for _, m := range f.Metrics {
		m.Unscored = max(m.Unscored, int64(len(f.Rows))-m.Count)
	}
	if len(f.Metrics) == 0 && f.Format == RAGAS && bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return nil, errors.New("is a JSON list with no score of RAGAS; other rows must be JSON Lines, with one object on each line")
	} else if len(f.Metrics) == 0 && f.Page == nil {
		why := strings.Join(append([]string{""}, f.Scan.Faults...), "; the scan ")
		return nil, fmt.Errorf("is in the format %s, but holds no result that rollcall reads%s", f.Format, why)
	}
	return f, nil
}

func (f *File) metric(name string) *Metric { return entry(&f.Metrics, name) }

func entry[K comparable](metrics *map[K]*Metric, key K) *Metric {
	if *metrics == nil {
		*metrics = map[K]*Metric{}
	}
	if (*metrics)[key] == nil {
		(*metrics)[key] = new(Metric)
	}
	return (*metrics)[key]
}

func (f *File) notef(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func (f *File) addRow(row Row) error {
	if len(f.Rows) == maxKeptRows {
		return fmt.Errorf("is past the limit of %d rows", maxKeptRows)
	}
	for name, score := range row.Scores {
		f.metric(name).Add(score)
	}
	f.Rows = append(f.Rows, row)
	return nil
}

// checkParts bounds what is kept by name.
func (f *File) checkParts() error {
	if len(f.Attacks)+len(f.Probes)+len(f.Tests)+len(f.Checks)+len(f.Unjudged) > maxKeptRows {
		return fmt.Errorf("is past the limit of %d different tests, probes or attacks", maxKeptRows)
	}
	return nil
}

var errRowTooLarge = errors.New("holds one value or line that is larger than the limit of 32 MiB")

// at says where in a file err is, as in "line 3".
func at(unit string, n int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %d: %w", unit, n, err)
}

// window fails once its consumer holds more than a row's worth of unparsed input.
type window struct {
	from     io.Reader
	read     int64
	consumed func() int64
}

func (w *window) Read(p []byte) (int, error) {
	if w.read-w.consumed() > maxRowBytes {
		return 0, errRowTooLarge
	}
	n, err := w.from.Read(p)
	w.read += int64(n)
	return n, err
}
