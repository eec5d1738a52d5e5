package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// ragasRun gathers a table's rows. Until finish, their scores are kept by column,
// since only the whole table shows which of two columns for one metric is the worse.
type ragasRun struct {
	*File
	columns map[string]*Metric
	textual map[string]bool // other columns that hold something besides numbers
}

func (r *ragasRun) add(cells map[string]string, decimal func(string) string) error {
	row := Row{
		ID: strings.TrimSpace(cells["id"]), Question: QuestionDigest(ragasQuestion(cells)),
		Contexts: ragasDepth(cells), Scores: map[string]*big.Rat{},
	}
	if row.ID == "" && row.Question == "" && strings.Trim(cells[""], "0123456789 ") != "" {
		return errors.New("is a summary of a run, not one question's scores; save result.to_pandas()")
	} else if len(r.Rows) == maxKeptRows {
		return fmt.Errorf("is past the limit of %d rows", maxKeptRows)
	}
	for _, column := range slices.Sorted(maps.Keys(cells)) {
		name := ragasMetric(column)
		if name == "" {
			r.addOther(column, cells[column])
			continue
		}
		value, err := score(name, asDigit(decimal(cells[column]), "true", "false"))
		if err != nil {
			return err
		}
		row.Scores[column] = value
		entry(&r.columns, column).Add(value)
	}
	if r.Rows = append(r.Rows, row); len(r.columns)+len(r.Unjudged)+len(r.textual) > maxColumns {
		return fmt.Errorf("is past the limit of %d columns", maxColumns)
	}
	return nil
}

const maxColumns = 1000

// addOther keeps the mean of a column of numbers that the standard does not name.
func (r *ragasRun) addOther(column, cell string) {
	if r.textual[column] || ragasLabel().MatchString(column) {
		return
	}
	cell = asDigit(asDigit(cell, "true", "false"), "pass", "fail")
	value, err := number(column, strings.Replace(cell, ",", ".", 1), -1e18, 1e18)
	if err == nil {
		entry(&r.Unjudged, column).Add(value)
		return
	}
	if r.textual == nil {
		r.textual = map[string]bool{}
	}
	r.textual[column] = true
	delete(r.Unjudged, column)
}

// asDigit reads two words as 1 and 0.
func asDigit(cell, one, zero string) string {
	switch word := strings.TrimSpace(cell); {
	case strings.EqualFold(word, one):
		return "1"
	case strings.EqualFold(word, zero):
		return "0"
	default:
		return cell
	}
}

// finish gives each metric its worst column, unless reading ended with an error.
func (r *ragasRun) finish(err error) error {
	if err != nil {
		return err
	}
	columns, chosen := slices.Sorted(maps.Keys(r.columns)), map[string]string{}
	for _, column := range columns {
		m, name := r.columns[column], ragasMetric(column)
		m.Unscored = int64(len(r.Rows)) - m.Count
		if name == Refused && chosen[name] != "" { // whether a refusal is good depends on the query
			return fmt.Errorf("has two columns for refusals, %s and %s; keep one", document.Quote(chosen[name]), document.Quote(column))
		} else if chosen[name] == "" || isWorse(name, m, r.columns[chosen[name]]) {
			chosen[name], r.Metrics[name] = column, m
		}
	}
	for _, column := range columns {
		if name := ragasMetric(column); chosen[name] != column {
			r.notef("%s is read from %s, since %s is no worse, at %s.", name, document.Quote(chosen[name]), document.Quote(column), r.columns[column])
		}
	}
	for i, row := range r.Rows {
		r.Rows[i].Scores = make(map[string]*big.Rat, len(chosen))
		for name, column := range chosen {
			if value, ok := row.Scores[column]; ok {
				r.Rows[i].Scores[name] = value
			}
		}
	}
	r.noteOthers()
	return nil
}

// isWorse compares two columns of one metric, with unscored rows at their worst.
func isWorse(name string, a, b *Metric) bool {
	aLow, aHigh := a.Range()
	bLow, bHigh := b.Range()
	if name == Hallucination {
		return aHigh.Cmp(bHigh) > 0
	}
	return aLow.Cmp(bLow) < 0
}

// noQuestion is what the first cell of a spreadsheet's last row holds.
var noQuestion = document.Pattern(`(?i)^\s*((grand |sub)?totals?|averages?|avg|means?|sum)?:?\s*$`)

func (f *File) readRAGASTable(t *table, text io.Reader) error {
	run, asks := &ragasRun{File: f}, hasQuestion(t.header)
	return run.finish(t.each(text, func(cells map[string]string) error {
		if asks && noQuestion().MatchString(ragasQuestion(cells)) {
			return errors.New("has no question; remove any row of totals")
		}
		return run.add(cells, t.decimal)
	}))
}

type record = map[string]jsontext.Value

func (r *ragasRun) addRecord(object *record) error {
	columns, err := AsColumns(*object)
	if err != nil {
		return err
	}
	cells := make(map[string]string, len(columns))
	for name, value := range columns {
		cells[name] = Scalar(value)
	}
	return r.add(cells, strings.TrimSpace)
}

func (f *File) readRAGASList(text io.Reader) error {
	run := &ragasRun{File: f}
	return run.finish(readWhole(text, eachRow(run.addRecord)))
}

func (f *File) readRAGASLines(text io.Reader) error {
	run := &ragasRun{File: f}
	return run.finish(EachLine(text, run.addRecord))
}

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
	run := &ragasRun{File: f}
	for i, index := range slices.SortedFunc(maps.Keys(rows), numerically) {
		if err := run.addRecord(new(rows[index])); err != nil {
			return at("row", i+1, err)
		}
	}
	return run.finish(nil)
}
