package standard

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

const datePattern = `\d{4}-\d\d-\d\d`

var (
	declares     = document.Pattern(`(?i)AI[- ]Evaluation[- ]Standard[^\pL\d]*(APPLIES|N/A)\b`)
	tierList     = document.Pattern(`(?is)tiers?\s*:([^)|]*)`)
	isoDate      = document.Pattern(datePattern)
	reviewed     = document.Pattern(`(?i)reviewed\W*(?:on\s+)?(` + datePattern + `)`)
	examplesOnly = document.Pattern(`(?s)^\W*such as .*`) // the template, less its placeholder
	namesRAG     = document.Pattern(`(?i)\bRAG\b`)

	dependencyFile = document.Pattern(`^(.*requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|package\.json|` +
		`deno\.jsonc?|go\.mod|Cargo\.toml|Gemfile|.*\.gemspec|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|.*\.csproj|composer\.json)$`)
	modelSDK = document.Pattern(`(?i)(?:^|[^a-z0-9])(anthropics?|openai|claude-agent-sdk|langchain\w*|langgraph|llama[-_]?index|litellm|cohere|mistralai|` +
		`groq|ollama|vllm|transformers|google[-_]generativeai|generative-ai|genai|vertexai|bedrock-?runtime|ai-sdk|semantic[-_]?kernel|spring-ai|` +
		`pydantic[-_]ai|dspy|crewai|autogen|haystack-ai|llama[-_]cpp|strands-agents)(?:$|[^a-z0-9])`)
	commented = document.Pattern(`(?m)(^|\s)(#|//).*$`)
)

type declaration struct {
	applies bool
	rest    string // what follows APPLIES or N/A
}

func (r *repo) declaration() (*declaration, error) {
	name, page, err := r.pageOf("roadmap")
	if err != nil {
		return nil, err
	}
	var found *declaration
	for _, block := range page.Blocks {
		for _, at := range declares().FindAllStringSubmatchIndex(block.Text, 2) {
			rest, _, _ := strings.Cut(block.Text[at[1]:], "|\n") // a table's row ends it
			next := &declaration{strings.EqualFold(block.Text[at[2]:at[3]], "APPLIES"), rest}
			if found == nil {
				found = next
			} else if found.applies != next.applies {
				return nil, author.InFile(name, errors.New("declares both APPLIES and N/A"))
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%s: the line \"AI-Evaluation-Standard: APPLIES\" or \"N/A\" %w", name, errMissing)
	}
	return found, nil
}

// signsOfScopes are kinds of file that a repository has only where a scope applies.
var signsOfScopes = []struct{ kind, scope, what string }{
	{"emissions", evaluation.ScopeTraining, "an emissions file"},
	{"retrieval", evaluation.ScopeRetrieval, "a retrieval file"},
	{"production", evaluation.ScopeProduction, "a production batch"},
}

func checkDeclaration(r *repo, f *finding) error {
	d, err := r.declaration()
	if err != nil {
		return err
	}
	if !d.applies {
		return checkExemption(r, f, d)
	}
	tiers := tierList().FindStringSubmatch(d.rest)
	if tiers != nil && strings.Contains(tiers[1], results.Placeholder) {
		f.lackf("the declaration is an unfilled template: it still says %s", results.Placeholder)
		return nil
	}
	if tiers == nil || !results.Answered(examplesOnly().ReplaceAllString(tiers[1], "")) {
		f.failf("APPLIES names no tiers")
		return nil
	}
	f.notef("APPLIES: %s", strings.Join(strings.Fields(tiers[1]), " "))
	exempt := func(scope string) bool { return r.config.NotApplicable[scope] != "" }
	if exempt(evaluation.ScopeRetrieval) && namesRAG().MatchString(tiers[1]) {
		f.failf("the tiers name RAG, but %s says that retrieval does not apply", ConfigFile)
	}
	if exempt(evaluation.ScopeJudge) && (!exempt(evaluation.ScopeRetrieval) || !exempt(evaluation.ScopeProduction)) {
		f.failf("retrieval and the production loop need a calibrated judge, but %s says that there is none", ConfigFile)
	}
	for _, sign := range signsOfScopes {
		if names, err := r.find(sign.kind); err == nil && exempt(sign.scope) {
			f.failf("there is %s, %s, but %s says that %s does not apply", sign.what, names[0], ConfigFile, sign.scope)
		}
	}
	if _, highRisk, err := r.classification(); err == nil && highRisk && exempt(evaluation.ScopeImpact) {
		f.failf("a feature is Annex III high-risk, but %s says that impact does not apply", ConfigFile)
	}
	if b, err := r.benchmark(); err == nil && exempt(evaluation.ScopeBilingual) && b.has("en") && b.has("es") {
		f.failf("the benchmark has English and Spanish, but %s says that bilingual does not apply", ConfigFile)
	}
	return nil
}

func checkExemption(r *repo, f *finding, d *declaration) error {
	if !results.Answered(reviewed().ReplaceAllString(d.rest, "")) {
		f.failf("N/A gives no reason")
	}
	checkReviewed(f, "N/A", d.rest)
	return r.walk(".", func(name string) error {
		if !dependencyFile().MatchString(path.Base(name)) && path.Base(path.Dir(name)) != "requirements" {
			return nil
		}
		text, err := r.text(name)
		if sdk := modelSDK().FindSubmatch(commented().ReplaceAll(text, nil)); sdk != nil {
			f.failf("N/A is contradicted: %s depends on %s", name, sdk[1])
		}
		return err
	})
}

// checkReviewed wants "Reviewed" and a date that has come.
func checkReviewed(f *finding, what, text string) {
	match := reviewed().FindStringSubmatch(text)
	if match == nil {
		f.failf("%s has no date, as in \"Reviewed 2027-01-31\"", what)
	} else if date, err := parseDate(what, match[1]); err != nil {
		f.failf("%v", err)
	} else {
		f.age(what, date)
		f.notef("%s was reviewed on %s", what, match[1])
	}
}
