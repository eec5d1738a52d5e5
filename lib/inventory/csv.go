package inventory

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// csv reads a table. Its header is the first line that, split at one of the usual
// separators, names an instance and an address. Whatever is above it is a title.
func (l Layout) csv(text []byte) ([]Member, error) {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		text = text[len(line):]
		for _, separator := range ",;\t|" {
			header, _ := newReader(line, separator).Read() // a title need not be CSV
			at, err := locate(header)
			if err == nil {
				return l.rows(newReader(text, separator), header, at, number)
			} else if !errors.Is(err, errNoHeader) {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	return nil, fmt.Errorf("has no header: one line %w, as in instance,address,release", errNoHeader)
}

// reformatted is a number with a decimal comma or an exponent: 1.10 as 1,1.
var reformatted = document.Pattern(`^\s*(\d+,\d+|\d([.,]\d+)?E\+\d+)\s*$`)

// repeatsHeader finds where a second file was joined to the first.
func repeatsHeader(cells []string, at map[string]int) bool {
	names := func(meaning string) bool { return at[meaning] < len(cells) && column(cells[at[meaning]]) == meaning }
	return names("instance") && names("address")
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func (l Layout) rows(reader *csv.Reader, header []string, at map[string]int, above int) ([]Member, error) {
	filled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	release, hasRelease := at["release"]
	var all roster
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return all.members, nil
		} else if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w", above+bad.StartLine, bad.Err)
		}
		switch {
		case !slices.ContainsFunc(cells, filled) || repeatsHeader(cells, at):
		case slices.ContainsFunc(cells[min(len(cells), len(header)):], filled):
			err = fmt.Errorf("has %d cells, but the header has %d; quote a cell that holds %q", len(cells), len(header), reader.Comma)
		case hasRelease && release < len(cells) && reformatted().MatchString(cells[release]):
			err = document.Invalid("release", "%s is a number as a spreadsheet writes it; format that column as text, and type it again", document.Quote(cells[release]))
		default:
			err = l.addRow(&all, at, cells)
		}
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", above+line, err)
		}
	}
}
