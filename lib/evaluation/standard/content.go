package standard

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// checkPage wants a page with no placeholder left, each topic answered, and more than a few words in all.
func checkPage(f *finding, name string, page *results.Page, topics []results.Topic) {
	switch lacks := page.Lacks(topics); {
	case page.Unfilled():
		f.lackf("%s is an unfilled template: it still says %s", name, page.Marker())
	case len(lacks) > 0:
		f.failf("%s says nothing under %s", name, strings.Join(lacks, ", "))
	case page.Section(nil) == "":
		f.failf("%s says nothing", name)
	default:
		checkLength(f, name, page.Section(nil))
	}
}

// checkLength cannot tell a good answer from a bad one, only that a few words are too few to be either.
func checkLength(f *finding, what, text string) {
	if n := len(results.Words(results.Answer(text))); !fewestWords.holds(count(n)) {
		f.lackf("%s is too short to be an answer: want %s different words, got %d", what, fewestWords, n)
	}
}

var impactTopics = []results.Topic{
	results.NewTopic("consequences for individuals", `individual|people|person|\busers?\b`),
	results.NewTopic("consequences for society", `societ|social|community|communities`),
}

func checkImpact(f *finding, name string, page *results.Page) {
	for _, topic := range impactTopics {
		checkLength(f, name+" on "+topic.Name, page.Under(topic))
	}
}

// ownGuidance matches what follows the placeholder in each of rollcall's templates.
var ownGuidance = sync.OnceValue(func() *regexp.Regexp {
	var phrases []string
	// The templates are embedded, and a test reads each, so there is no error to handle.
	_ = fs.WalkDir(templates, "templates", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := templates.ReadFile(name)
		for line := range bytes.Lines(data) {
			if rest, ok := strings.CutPrefix(string(line), results.Placeholder); ok && path.Ext(name) == ".md" {
				if words := strings.Fields(regexp.QuoteMeta(strings.TrimPrefix(rest, ":"))); len(words) > 0 {
					phrases = append(phrases, strings.Join(words, `\s+`))
				}
			}
		}
		return nil
	})
	return regexp.MustCompile(`(?i)^\W*(` + strings.Join(phrases, "|") + `)`)
})

// dropOwnGuidance removes the templates' words from a page, so that deleting the placeholder answers nothing.
func dropOwnGuidance(page *results.Page) {
	for i, block := range page.Blocks {
		page.Blocks[i].Text = ownGuidance().ReplaceAllString(block.Text, "")
	}
}
