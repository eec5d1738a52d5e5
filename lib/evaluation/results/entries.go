package results

import (
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Entry is one thing that a register says: a table's row, a list's item, a paragraph, or a heading with its text.
type Entry struct {
	Heading string   // the nearest above it, less the page's title
	Parts   []string // a row's cells, or else a label and what follows it
	Body    string   // of a heading: the answers beneath it, up to the next
}

var (
	labelEnd        = document.Pattern(`:|\s[-–—]\s|—`)
	startsWithLabel = document.Pattern(`^[^:]{1,80}:`)
)

// Entries splits a page into its entries.
func (p *Page) Entries() (entries []Entry) {
	heading := ""
	for i, block := range p.Blocks {
		if block.Level > 0 {
			var body strings.Builder
			for _, next := range p.Blocks[i+1:] {
				if next.Level > 0 {
					break
				}
				body.WriteString(Answer(next.Text) + "\n")
			}
			entries = append(entries, Entry{Parts: labelEnd().Split(block.Text, 2), Body: body.String()})
			if heading = block.Text; i == 0 {
				heading = ""
			}
			continue
		}
		// A line goes on the entry before it, unless it is a row or has a label of its own.
		lines, start := strings.Split(block.Text, "\n"), 0
		for end := 1; end <= len(lines); end++ {
			if end < len(lines) && !strings.Contains(lines[end], "|") && !startsWithLabel().MatchString(lines[end]) {
				continue
			}
			text := strings.Join(lines[start:end], " ")
			parts := strings.Split(text, "|")
			if len(parts) == 1 {
				parts = labelEnd().Split(text, 2)
			}
			entries, start = append(entries, Entry{Heading: heading, Parts: parts}), end
		}
	}
	return entries
}
