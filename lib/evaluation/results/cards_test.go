package results

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
)

func TestAModelCardIsNotADatasheet(t *testing.T) {
	const (
		shared = "## Uses\nChat.\n### Preprocessing\nTokenized.\n"
		own    = "## Motivation\nTo help.\n## Maintenance\nMonthly.\n"
	)
	for text, want := range map[string]string{
		"---\nlicense: mit\n---\n# Helper\n" + shared:        "model-card Missing keys: language, base_model,",
		"---\nbase_model: m\n---\n# Helper\n" + shared + own: "model-card Missing keys: language, license, pipeline_tag,",
		"# Model Card for Helper\n" + shared + own:           "model-card Missing keys: language, license, base_model,",
		"---\n# No metadata yet.\n---\n# Helper\n" + shared:  "model-card Missing keys: language, license, base_model,",
		"---\nlicense: mit\n---\n# Queries\n" + shared + own: "datasheet 4 of 7 sections",
		"# Motivation\nWhy?\n# Composition\nDescribe it.\n":  "datasheet 0 of 7 sections",
	} {
		documenttest.WantText(t, describe(t, strings.NewReader(text)), want)
	}
}
