package results

import (
	"errors"
	"io"
	"maps"
	"math/big"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// rowLine is the form for any other tool: {"id": "q1", "scores": {"faithfulness": 0.9}}.
type rowLine struct {
	ID     jsontext.Value `json:"id"`
	Query  string         `json:"query"`
	K      uint16         `json:"k"`
	Scores record         `json:"scores"`
}

var metricName = document.Pattern(`^[a-z][a-z0-9_]{0,63}$`)

const maxMetrics = 100

func (f *File) readRows(text io.Reader) error {
	return EachLine(text, func(line *rowLine) error {
		row := Row{ID: Scalar(line.ID), Question: QuestionDigest(line.Query), Contexts: int(line.K), Scores: map[string]*big.Rat{}}
		if row.ID == "" && row.Question == "" {
			return errors.New("has neither an id nor a query")
		}
		for _, name := range slices.Sorted(maps.Keys(line.Scores)) {
			if !metricName().MatchString(name) {
				return document.Invalid("scores", "%s is not a name of lower-case letters, digits and underscores", document.Quote(name))
			}
			var err error
			if row.Scores[name], err = jsonScore(name, line.Scores[name]); err != nil {
				return err
			}
		}
		if err := f.addRow(row); err != nil || len(f.Metrics) <= maxMetrics {
			return err
		}
		return document.Invalid("scores", "the file is past the limit of %d metrics", maxMetrics)
	})
}
