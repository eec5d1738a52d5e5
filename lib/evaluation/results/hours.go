package results

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Statement is a figure of GPU-hours in a card's prose.
type Statement struct {
	Words string
	Hours *big.Rat // nil where the number is a range, or could be read in two ways
}

func (s Statement) String() string {
	if s.Hours == nil {
		return document.Quote(s.Words) + " (not one plain number)"
	}
	hours, _ := s.Hours.Float64()
	return fmt.Sprintf("%s (read as %.6g)", document.Quote(s.Words), hours)
}

const (
	// figure takes in all that is joined to a number, so that no part of "3-4" or "1,5" is read alone.
	figure = `(\.?\d(?:[.,'/-]?\d|–\d| \d{3}\b|\s*[x×]\s*\d+\b| to \d|e[+-]?\d)*(?:[km]\b| thousand| million)?)`

	// gpuName is one word of a name such as "NVIDIA A100 80 GB". Only a name can stand between a figure and its unit.
	gpuName = `(?:(?:rtx|gtx|rx|quadro|radeon|gaudi|tesla)[ -]?[a-z]?\d\w*|\d+ ?gb|[a-wyz][a-z]*\d[\w-]*|[a-z]-\d+|` +
		`nvidia|amd|intel|tesla|geforce|quadro|rtx|instinct|ti|super|ada|sxm|pcie|nvl|total)`
	gpuNames = `(?:\(?` + gpuName + `\)?[\s/-]+)*`
	gpuUnit  = `gpu[\s‑-]?(?:hours?|hrs?)\b`
	label    = `(?: used)?(?: ?\([^()\n]*\))?[ \t]*[:=|][ \t|]*(?:about |approx\.? |[~≈] ?)?` + figure + `(?:[^\w.,]|[.,]\B|$)`
)

var (
	// The last two choices use up names and other words whole, so that the digits
	// in "T4 GPU-hours" and "RTX 4090 GPU-hours" are never taken for hours.
	statesHours = document.Pattern(`(?i)` + figure + `[\s-]*` + gpuNames + gpuUnit + `|` + gpuUnit + label + `|` + gpuName + `\b|\w+`)
	// A line such as "GPU-hours: 4" has nothing to do with a number that ends the line above.
	labelledLine = document.Pattern(`(?im)^[ \t]*` + gpuNames + gpuUnit + label)
	// Hugging Face's template has only this line.
	usedHours   = document.Pattern(`(?i)hours used` + label)
	plainFigure = document.Pattern(`^(\d*\.?\d+(?:e[+-]?\d{1,2})?|[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?:\.\d+)?)(k|m| thousand| million)?$`)
)

var withoutEmphasis = strings.NewReplacer("*", "", "_", " ", "`", "", "\u202f", " ", "\u2009", " ")

// GPUHours returns each figure that the page's prose gives in GPU-hours.
func (p *Page) GPUHours() []Statement {
	var stated, used []Statement
	for _, block := range p.Blocks {
		if block.Level == 0 {
			text := withoutEmphasis.Replace(block.Text)
			stated = appendStatements(stated, statesHours().FindAllStringSubmatch(labelledLine().ReplaceAllString(text, ";$0"), -1))
			used = appendStatements(used, usedHours().FindAllStringSubmatch(text, -1))
		}
	}
	if stated == nil {
		return used
	}
	return stated
}

func appendStatements(stated []Statement, matches [][]string) []Statement {
	for _, match := range matches {
		if written := strings.Join(match[1:], ""); written != "" {
			words := strings.Trim(strings.Join(strings.Fields(match[0]), " "), " |,;")
			stated = append(stated, Statement{strings.TrimSuffix(words, "."), hoursOf(strings.ToLower(written))})
		}
	}
	return stated
}

func hoursOf(written string) *big.Rat {
	match := plainFigure().FindStringSubmatch(written)
	if match == nil {
		return nil
	}
	hours, _ := number("", strings.NewReplacer(",", "", " ", "").Replace(match[1]), 0, 1e15)
	if times := map[string]int64{"k": 1e3, " thousand": 1e3, "m": 1e6, " million": 1e6}[match[2]]; hours != nil && times > 0 {
		hours.Mul(hours, big.NewRat(times, 1))
	}
	return hours
}
