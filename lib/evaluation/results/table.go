package results

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// How far down a header is looked for. Whatever is above it is a title.
const maxTitleLines = 20

// table is where a CSV file's rows start, and how they are laid out.
type table struct {
	header      []string
	separator   rune
	line, start int // the header's line, and the offset after it

	// By mark: the first number that has it, and the first in which it may group thousands.
	marked, grouped map[rune]string
}

func findTable(head []byte, isHeader func([]string) bool) *table {
	t := &table{marked: map[rune]string{}, grouped: map[rune]string{}}
	for line := range bytes.Lines(head) {
		if t.line, t.start = t.line+1, t.start+len(line); t.line > maxTitleLines {
			break
		}
		for _, t.separator = range ",;\t|" {
			cells, _ := t.reader(bytes.NewReader(line)).Read() // a title need not be CSV
			if t.header = columnNames(cells); len(cells) > 1 && isHeader(t.header) {
				return t
			}
		}
	}
	return nil
}

func columnName(cell string) string { return strings.Join(strings.Fields(strings.ToLower(cell)), "_") }

func columnNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = columnName(cell)
	}
	return names
}

// AsColumns names an object's members as a table's columns are named.
func AsColumns(object map[string]jsontext.Value) (map[string]jsontext.Value, error) {
	cells := make(map[string]jsontext.Value, len(object))
	for name, value := range object {
		if name = columnName(name); cells[name] != nil {
			return nil, fmt.Errorf("has the member %s twice, in some spelling", document.Quote(name))
		}
		cells[name] = value
	}
	return cells, nil
}

func (t *table) reader(text io.Reader) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	return reader
}

// each calls use with every row's cells, by column name.
func (t *table) each(text io.Reader, use func(cells map[string]string) error) error {
	for i, name := range t.header {
		if name != "" && slices.Index(t.header, name) != i {
			return at("line", t.line, fmt.Errorf("has the column %s twice", document.Quote(name)))
		}
	}
	if _, err := io.CopyN(io.Discard, text, int64(t.start)); err != nil {
		return err
	}
	w := &window{from: text}
	reader, done := t.reader(w), int64(0)
	w.consumed = func() int64 { return done }
	for ; ; done = reader.InputOffset() {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return at("line", t.line+bad.StartLine, bad.Err)
		} else if err != nil {
			return err
		}
		if err := t.row(cells, use); err != nil {
			line, _ := reader.FieldPos(0)
			return at("line", t.line+line, err)
		}
	}
}

func (t *table) row(cells []string, use func(map[string]string) error) error {
	filled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	if !slices.ContainsFunc(cells, filled) || len(cells[0]) < 100 && slices.Equal(columnNames(cells), t.header) {
		return nil
	}
	// With a cell too few or too many, a score could be read from its neighbour's column.
	named := len(t.header)
	for t.header[named-1] == "" {
		named--
	}
	if len(cells) < named || slices.ContainsFunc(cells[named:], filled) {
		return fmt.Errorf("has %d cells, but the header has %d", len(cells), named)
	}
	byName := make(map[string]string, named)
	for i, name := range t.header[:named] {
		byName[name] = cells[i]
	}
	err := use(byName)
	return document.First(t.checkMarks(), err)
}

// decimal undoes the decimal comma of a spreadsheet that separates cells otherwise.
func (t *table) decimal(cell string) string {
	if t.separator == ',' {
		return cell
	}
	if i := strings.IndexAny(cell, ".,"); i >= 0 {
		mark := rune(cell[i])
		t.marked[mark] = cmp.Or(t.marked[mark], cell)
		if t.grouped[mark] == "" && mayBeThousands().MatchString(cell) {
			t.grouped[mark] = cell
		}
	}
	return strings.Replace(cell, ",", ".", 1)
}

var mayBeThousands = document.Pattern(`^\s*[1-9]\d{0,2}[.,]\d{3}\s*$`)

// checkMarks refuses 3.600 in a file that also has 0,2.
func (t *table) checkMarks() error {
	for _, marks := range [][2]rune{{'.', ','}, {',', '.'}} {
		if grouped, other := t.grouped[marks[0]], t.marked[marks[1]]; grouped != "" && other != "" {
			return fmt.Errorf("%s may count thousands, since %s has another decimal mark; save it with no separator of thousands",
				document.Quote(grouped), document.Quote(other))
		}
	}
	return nil
}
