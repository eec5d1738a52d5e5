package results

import (
	"strings"
	"unicode"

	"github.com/rollcall/rollcall/lib/document"
)

// Placeholder marks what a template leaves for a person to write.
const Placeholder = "FILL-IN"

var (
	// marker is Placeholder, or what public templates have in its place.
	marker     = document.Pattern(Placeholder + `|(?i:your (answer|response|text) here|lorem ipsum)`)
	unanswered = document.Pattern(`(?i)` + Placeholder + `|^\W*(todo|tbd|tbc|more information needed)\b|\?[\s*_)]*$`)

	// guidance is a sentence that tells the author what to write, or is only a slot in brackets.
	guidance = document.Pattern(`(?i)^[\W\d_]*(if\b[^,]*,\s*)?(then\s+)?(please\s+)?(briefly\s+)?(describe|provide|explain|specify|(list|state|enter) (the|any|all|each|your))\b|` +
		`\bplease (describe|provide|explain|specify|list|enumerate)\b|\b(these|the (following|remaining)) questions\b|\bquestions (in this section|here|below)\b|` +
		`\bmore information needed\b|^\W*(\[[^\]]*\]|<[^>:@]*>|\{\{.*\}\})\W*$`)
	abbreviation = document.Pattern(`(?i)\b(e\.g|i\.e|vs)\.`)
	sentence     = document.Pattern(`(?s).+?([.?!][*_)"”]*(\s+|$)|\|[ \t]*\n|$)`)
	inItalics    = document.Pattern(`^(\*[^*]+\*|_[^_]+_)$`)
	word         = document.Pattern(`[\p{Han}\p{Hiragana}\p{Katakana}]|([^\PL\p{Han}\p{Hiragana}\p{Katakana}]\pM*)+`)
)

// Answered reports whether text is more than a placeholder or a template's question.
func Answered(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !unanswered().MatchString(text) && !marker().MatchString(text)
}

// Answer is a paragraph less its questions, instructions and placeholders. Templates put
// guidance in italics, so such a paragraph with any of these has no answer at all. Others
// put a question in bold, and there an instruction goes on to the end of its line.
func Answer(text string) string {
	var answer strings.Builder
	italic, asks := inItalics().MatchString(text), strings.HasPrefix(text, "**") && strings.Contains(text, "?**")
	instructing := false
	for _, s := range sentence().FindAllString(abbreviation().ReplaceAllString(text, "$1"), -1) {
		plain := strings.ReplaceAll(s, "_", "*") // to a pattern, an underscore is part of a word
		instructs := instructing || guidance().MatchString(plain)
		switch {
		case !strings.ContainsFunc(s, unicode.IsLetter):
		case Answered(plain) && !instructs:
			answer.WriteString(s)
		case italic:
			return ""
		}
		instructing = asks && instructs && !strings.Contains(s, "\n")
	}
	return answer.String()
}

// Words returns the different words of a text, in lower case. In Chinese and Japanese, a character counts as one.
func Words(text string) map[string]bool {
	words := map[string]bool{}
	for _, w := range word().FindAllString(strings.ToLower(text), -1) {
		words[w] = true
	}
	return words
}
