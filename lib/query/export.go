package query

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
)

// Formats lists what Export writes. The last two hold runs only.
var Formats = []string{"csv", "jsonl", "oscal", "ocsf"}

// Export streams every match to w, oldest first. progress, unless nil, is told of
// each leaf. After an error the output is incomplete.
func (s *Search) Export(ctx context.Context, w io.Writer, format string, progress func(ledger.Leaf)) error {
	if err := document.OneOf(Formats...)("", format); err != nil {
		return BadInput("format", err)
	}
	search := *s
	if format == "oscal" || format == "ocsf" {
		if s.filter.Kind != "" && s.filter.Kind != record.KindVerification {
			return BadInput("kind", fmt.Errorf("%s holds only the kind %s", format, record.KindVerification))
		}
		search.filter.Kind = record.KindVerification
	}
	leaves := func(yield func(ledger.Leaf, error) bool) {
		for leaf, err := range search.All(ctx, Oldest) {
			if err == nil && progress != nil {
				progress(leaf)
			}
			if !yield(leaf, err) {
				return
			}
		}
	}
	switch findings, origin := streamed(ctx, leaves, findingOf(s.p.Reader())), s.p.Ledger.Origin(); format {
	case "oscal":
		return writeOSCAL(w, findings, origin, s.p.Clock())
	case "ocsf":
		return writeLines(w, findings, func(f finding) any { return ocsfOf(f, origin) })
	case "jsonl":
		return WriteJSONLines(w, leaves)
	default:
		return writeCSV(w, leaves)
	}
}

// WriteJSONLines streams leaves, one object a line.
func WriteJSONLines(w io.Writer, leaves Leaves) error {
	return writeLines(w, leaves, func(leaf ledger.Leaf) any { return RowOf(leaf) })
}

func writeLines[T any](w io.Writer, items iter.Seq2[T, error], as func(T) any) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for item, err := range items {
		if err == nil {
			err = json.MarshalWrite(out, as(item), json.Deterministic(true))
		}
		if err == nil {
			err = out.WriteByte('\n')
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeCSV streams leaves as RFC 4180 rows under a header.
func writeCSV(w io.Writer, leaves Leaves) error {
	out := csv.NewWriter(w)
	if err := out.Write([]string{
		"index", "time", "logged_at", "kind", "agent_id", "environment", "release_id", "status", "reason", "seq", "record_sha256",
	}); err != nil {
		return err
	}
	for leaf, err := range leaves {
		if err == nil {
			err = out.Write([]string{
				strconv.FormatInt(leaf.Index, 10), string(leaf.Time), string(leaf.LoggedAt), leaf.Kind,
				cell(leaf.AgentID), cell(leaf.Environment), cell(leaf.ReleaseID), cell(leaf.Status), cell(leaf.Reason),
				strconv.FormatInt(leaf.Seq, 10), leaf.RecordSHA256,
			})
		}
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Spreadsheets in many locales split on semicolons and tabs, quoted or not.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s\pZ"]*[=+\-@＝＋－＠])`)

// cell keeps a spreadsheet from running someone's text as a formula.
func cell(text string) string {
	if !strings.ContainsAny(text, "=+-@＝＋－＠") {
		return text
	}
	return formula.ReplaceAllString(text, "$1'$2")
}
