package results

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Metric is one figure over many rows.
type Metric struct {
	Sum      big.Rat
	Count    int64 // scored rows
	Unscored int64
	total    bool // the figure is the sum, not the mean
}

// Add counts one row, as unscored if score is nil.
func (m *Metric) Add(score *big.Rat) {
	if score == nil {
		m.Unscored++
		return
	}
	m.Sum.Add(&m.Sum, score)
	m.Count++
}

// Merge adds the rows of other.
func (m *Metric) Merge(other *Metric) {
	m.Sum.Add(&m.Sum, &other.Sum)
	m.Count, m.Unscored = m.Count+other.Count, m.Unscored+other.Unscored
}

// Value is the figure over the scored rows, or nil if there are none.
func (m *Metric) Value() *big.Rat {
	switch {
	case m.Count == 0:
		return nil
	case m.total:
		return &m.Sum
	default:
		return new(big.Rat).Quo(&m.Sum, big.NewRat(m.Count, 1))
	}
}

// Range is the mean with every unscored row at 0, and at 1.
func (m *Metric) Range() (low, high *big.Rat) {
	if m.Count+m.Unscored == 0 {
		return new(big.Rat), big.NewRat(1, 1)
	}
	rows := big.NewRat(m.Count+m.Unscored, 1)
	high = new(big.Rat).Add(&m.Sum, big.NewRat(m.Unscored, 1))
	return new(big.Rat).Quo(&m.Sum, rows), high.Quo(high, rows)
}

// Failed is how many scored rows of a pass rate did not pass.
func (m *Metric) Failed() int64 { return m.Count - m.Sum.Num().Int64() }

// MarshalJSON gives a null value where nothing was scored.
func (m *Metric) MarshalJSON() ([]byte, error) {
	out := struct {
		Value    *float64 `json:"value"`
		Count    int64    `json:"count"`
		Unscored int64    `json:"unscored"`
	}{nil, m.Count, m.Unscored}
	if value := m.Value(); value != nil {
		nearest, _ := value.Float64()
		out.Value = &nearest
	}
	return json.Marshal(out)
}

// Exact is the decimal that a finite x was written as, and not its binary neighbour.
func Exact(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return exact
}

// Truth is 1 for true and 0 for false.
func Truth(yes bool) *big.Rat {
	if yes {
		return big.NewRat(1, 1)
	}
	return new(big.Rat)
}

// number reads a cell or a JSON value. It is nil for the ways of writing "no score".
func number(name, text string, low, high float64) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "", "null", "nan", "none", "na", "n/a", "#n/a", "<na>":
		return nil, nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	x, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || math.IsInf(x, 0) || math.IsNaN(x) {
		return nil, document.Invalid(name, "want a number, got %s", document.Quote(text))
	}
	value := Exact(x)
	if percent {
		x, value = x/100, value.Quo(value, big.NewRat(100, 1))
	}
	switch {
	case x < low-1e-6 || x > high+1e-6:
		return nil, document.Invalid(name, "want a number from %g to %g, got %s", low, high, document.Clip(text, 40))
	case x <= low || x >= high: // a cosine can overshoot by a rounding error
		return Exact(min(max(x, low), high)), nil
	}
	return value, nil
}

func score(name, text string) (*big.Rat, error) {
	if name == AnswerRelevancy {
		return number(name, text, -1, 1)
	}
	return number(name, text, 0, 1)
}

func jsonScore(name string, value jsontext.Value) (*big.Rat, error) {
	if kind := value.Kind(); kind == 't' || kind == 'f' {
		return Truth(kind == 't'), nil
	}
	return score(name, Scalar(value))
}

// Scalar is a JSON string's text, or any other value as it was written. Null is "".
func Scalar(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // a lone surrogate becomes U+FFFD
		return string(text)
	case 'n':
		return ""
	default:
		return string(value)
	}
}

func (m *Metric) String() string {
	if m.Count == 0 {
		return "no score"
	}
	nearest, _ := m.Value().Float64()
	return fmt.Sprintf("%.6g", nearest)
}

// All reads a pass rate as one outcome: 0 if any row failed, 1 if all passed, else nil.
func (m *Metric) All() *big.Rat {
	if m.Failed() == 0 && (m.Unscored > 0 || m.Count == 0) {
		return nil
	}
	return Truth(m.Failed() == 0)
}
