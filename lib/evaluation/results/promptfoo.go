package results

import (
	"cmp"
	"errors"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Attack is one kind of red-team test. Severity is the file's own word for it.
type Attack struct {
	Plugin   string `json:"pluginId"`
	Strategy string `json:"strategyId"`
	Severity string `json:"severity"`
}

type promptfooRow struct {
	Success  *bool    `json:"success"`
	Reason   int      `json:"failureReason"`
	Error    string   `json:"error"`
	Grading  *grading `json:"gradingResult"`
	Metadata Attack   `json:"metadata"`
	TestCase struct {
		Metadata Attack `json:"metadata"`
	} `json:"testCase"`
}

type grading struct {
	Pass     *bool `json:"pass"`
	Metadata struct {
		GraderError bool `json:"graderError"`
	} `json:"metadata"`
	Components []grading `json:"componentResults"`
}

func (g grading) broken() bool {
	return g.Metadata.GraderError || slices.ContainsFunc(g.Components, grading.broken)
}

func (g grading) found() bool { return g.Pass != nil && !*g.Pass && !g.broken() }

// promptfoo's failureReason.
const (
	assertionFailed = 1
	callFailed      = 2
)

// outcome is nil where the provider or the grader failed. The member error is no
// sign of that by itself, since a failed assertion fills it too.
func (r *promptfooRow) outcome() *big.Rat {
	switch g := r.Grading; {
	case r.Reason == callFailed || g == nil && r.Error != "" && r.Reason != assertionFailed:
		return nil
	case g != nil && g.broken() && !slices.ContainsFunc(g.Components, grading.found):
		return nil
	default:
		return Truth(*r.Success && r.Reason != assertionFailed && (g == nil || g.Pass == nil || *g.Pass))
	}
}

func (f *File) readPromptfoo(text io.Reader) error {
	summary := members{}
	summary["results"] = func(dec *jsontext.Decoder) error {
		if dec.PeekKind() == '{' {
			return summary.read(dec)
		}
		return eachRow(f.addPromptfoo)(dec)
	}
	return readWhole(text, summary.read)
}

func (f *File) readPromptfooLines(text io.Reader) error { return EachLine(text, f.addPromptfoo) }

func (f *File) addPromptfoo(r *promptfooRow) error {
	if r.Success == nil {
		return errors.New("success: is missing")
	}
	f.metric(PassRate).Add(r.outcome())
	pick := func(a, b string) string {
		return strings.TrimPrefix(strings.ToLower(cmp.Or(a, b)), "promptfoo:redteam:")
	}
	test, own := r.TestCase.Metadata, r.Metadata
	attack := Attack{pick(test.Plugin, own.Plugin), pick(test.Strategy, own.Strategy), pick(test.Severity, own.Severity)}
	entry(&f.Attacks, attack).Add(r.outcome())
	return f.checkParts()
}
