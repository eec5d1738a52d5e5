package standard

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"

	"github.com/rollcall/rollcall/lib/evaluation"
)

// ConfigFile is optional, and lies at the repository's root.
const ConfigFile = "rollcall-eval.yaml"

// defaultPaths are the standard's, where it gives one. A folder stands for all beneath it.
var defaultPaths = map[string][]string{
	"roadmap":        {"docs/ROADMAP.md", "docs/roadmap.md"},
	"benchmark":      {"tests/eval/benchmark/*.jsonl"},
	"calibration":    {"tests/eval/calibration/*.jsonl"},
	"run":            {"docs/audits/eval-run*"},
	"baseline":       {"docs/audits/eval-baseline.json"},
	"provenance":     {"docs/audits/eval-provenance.jsonl"},
	"truthfulqa":     {"docs/audits/truthfulqa*.json"},
	"tests":          {"docs/audits/junit*.xml"},
	"promptfoo":      {"docs/audits/promptfoo*.json", "docs/audits/promptfoo*.jsonl"},
	"garak":          {"docs/audits/garak.report.jsonl"},
	"garak_baseline": {"docs/audits/garak-baseline.report.jsonl"},
	"red_team":       {"docs/audits/red-team-*.md"},
	"judge_drift":    {"docs/audits/judge-drift.md"},
	"emissions":      {"docs/audits/emissions*.csv"},
	"risk_register":  {"docs/audits/ai-risk-register.md"},
	"impact":         {"docs/audits/ai-impact-assessment-*.md"},
	"soa":            {"docs/audits/iso42001-soa.md"},
	"conformity":     {"docs/audits/eu-conformity.md"},
	"production":     {"docs/audits/production-eval.json"},
	"sign_offs":      {"docs/audits/sign-offs.jsonl"},
	"model_card":     {"docs/cards/model-card.md"},
	"data_cards":     {"docs/cards/data-card-*.md"},
	"workflow":       {".github/workflows/eval.yml", ".github/workflows/eval.yaml"},
	"waivers":        {"waivers.yml", "waivers.yaml"},
	"prompt":         {"prompts"},
	"retrieval":      {"retrieval*"},
	"model":          {"model.*"},
}

type config struct {
	Paths         map[string][]string `json:"paths,omitzero"`
	NotApplicable map[string]string   `json:"not_applicable,omitzero"`
	RetrievalK    int                 `json:"retrieval_k,omitzero"`
	CorpusDays    int                 `json:"corpus_max_age_days,omitzero"`
	Tests         struct {
		CitationGuard []string `json:"citation_guard,omitzero"`
		NoInference   []string `json:"no_inference,omitzero"`
		Injection     []string `json:"injection,omitzero"`
	} `json:"tests,omitzero"`
}

func (c *config) Check() error {
	for _, kind := range slices.Sorted(maps.Keys(c.Paths)) {
		if err := document.First(
			document.OneOf(slices.Sorted(maps.Keys(defaultPaths))...)("paths", kind),
			document.CheckFilled("paths."+kind, c.Paths[kind]),
			document.CheckSet("paths."+kind, c.Paths[kind], checkPattern),
		); err != nil {
			return err
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(c.NotApplicable)) {
		if err := document.OneOf(evaluation.Scopes...)("not_applicable", scope); err != nil {
			return err
		}
		if !results.Answered(c.NotApplicable[scope]) {
			return document.Invalid("not_applicable."+scope, "needs a reason")
		}
	}
	if c.RetrievalK < 0 || c.CorpusDays < 0 {
		return document.Invalid("", "retrieval_k and corpus_max_age_days must not be negative")
	}
	return document.CheckSet("tests", slices.Concat(c.Tests.CitationGuard, c.Tests.NoInference, c.Tests.Injection), func(member, name string) error {
		return document.CheckIdentifier(member, letters(name))
	})
}

func checkPattern(member, pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || !fs.ValidPath(path.Clean(pattern)) || strings.Contains(pattern, "**") {
		return document.Invalid(member, "want a path inside the repository, with / between folders and no **, got %s", document.Quote(pattern))
	}
	return nil
}

func (c *config) patterns(kind string) []string {
	patterns, ok := c.Paths[kind]
	if !ok {
		patterns = defaultPaths[kind]
	}
	if kind == "emissions" {
		return withBackups(patterns)
	}
	return patterns
}
