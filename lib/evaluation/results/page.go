package results

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/rollcall/rollcall/lib/document"
)

// The parser is slow on some inputs, and no card is near this size.
const maxPageBytes = 256 << 10

// Page is a Markdown file: a card, a report or a register.
type Page struct {
	Front  []byte // the YAML front matter, behind as many lines as precede it
	Blocks []Block
}

// Block is a heading, or a paragraph, table or piece of code. Comments are left out.
type Block struct {
	Level int // of a heading; 0 for the others
	Text  string
}

var frontMatter = document.Pattern(`(?sm)\A(\s*)---[ \t]*(\n.*?)^---[ \t]*$`)

// ReadPage reads Markdown, as document.TextReader gives it.
func ReadPage(from io.Reader) (*Page, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxPageBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxPageBytes {
		return nil, fmt.Errorf("is larger than the limit of %d KiB for Markdown", maxPageBytes>>10)
	}
	p, source := &Page{}, strings.ReplaceAll(string(data), "\u00a0", " ")
	if match := frontMatter().FindStringSubmatch(source); match != nil {
		p.Front, source = []byte(match[1]+match[2]), source[len(match[0]):]
	}
	body := []byte(source)
	return p, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(body)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		if html, ok := node.(*ast.HTMLBlock); ok && html.HTMLBlockType == ast.HTMLBlockType2 {
			return ast.WalkSkipChildren, nil
		}
		block := Block{Text: strings.TrimSpace(string(node.Lines().Value(body)))}
		if heading, ok := node.(*ast.Heading); ok {
			block.Level = heading.Level
		}
		p.Blocks = append(p.Blocks, block)
		return ast.WalkSkipChildren, nil
	})
}

// Section returns the answered text under every heading that title matches, with
// that under its subheadings. A nil title matches the whole page.
func (p *Page) Section(title *regexp.Regexp) string {
	var body strings.Builder
	within := 0
	for _, block := range p.Blocks {
		if block.Level > 0 && block.Level <= within {
			within = 0
		}
		switch {
		case block.Level > 0 && within == 0 && title != nil && title.MatchString(block.Text):
			within = block.Level
		case block.Level == 0 && (within > 0 || title == nil) && !marker().MatchString(block.Text) && Answer(block.Text) != "":
			body.WriteString(block.Text + "\n")
		}
	}
	return body.String()
}

// Topic is a section that a page must have, and the headings that count as it.
type Topic struct {
	Name    string
	heading func() *regexp.Regexp
}

// NewTopic matches headings without regard to case.
func NewTopic(name, heading string) Topic { return Topic{name, document.Pattern(`(?i)` + heading)} }

// Lacks names the topics whose sections are absent or unanswered.
func (p *Page) Lacks(topics []Topic) []string {
	var missing []string
	for _, topic := range topics {
		if p.Section(topic.heading()) == "" {
			missing = append(missing, topic.Name)
		}
	}
	return missing
}

// Under returns the answered text of a topic's sections.
func (p *Page) Under(topic Topic) string { return p.Section(topic.heading()) }

// Unfilled reports whether a template's placeholder is left anywhere.
func (p *Page) Unfilled() bool { return p.Marker() != "" }

// Marker returns the first placeholder that is left, if any.
func (p *Page) Marker() string {
	found := string(marker().Find(p.Front))
	for _, block := range p.Blocks {
		if found == "" {
			found = marker().FindString(block.Text)
		}
	}
	return found
}

// has reports whether a topic has a heading, whatever is under it.
func (p *Page) has(topic Topic) bool {
	return slices.ContainsFunc(p.Blocks, func(b Block) bool { return b.Level > 0 && topic.heading().MatchString(b.Text) })
}
