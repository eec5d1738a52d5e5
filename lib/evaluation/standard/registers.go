package standard

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// listed is one item of a list that a page must go through.
type listed struct {
	name, title string
	mention     func() *regexp.Regexp
}

func risk(name, mention string) listed { return listed{name, name, document.Pattern(`(?i)` + mention)} }

// genAIRisks are the twelve of NIST AI 600-1.
var genAIRisks = []listed{
	risk("CBRN information or capabilities", `\bCBRN`),
	risk("Confabulation", `confabulat|hallucinat`),
	risk("Dangerous, violent or hateful content", `dangerous|violent|hateful`),
	risk("Data privacy", `privacy`),
	risk("Environmental impacts", `environmental`),
	risk("Harmful bias and homogenization", `\bbias|homogeni`),
	risk("Human-AI configuration", `human\W{1,3}AI\b`),
	risk("Information integrity", `info(rmation)?\W+integrity`),
	risk("Information security", `info(rmation)?\W+security`),
	risk("Intellectual property", `intellectual\W+property`),
	risk("Obscene, degrading or abusive content", `obscene|degrading|abusive`),
	risk("Value chain and component integration", `(value|supply)\W+chain|component\W+integration`),
}

// annexA are the controls of ISO/IEC 42001:2023. The AI Evaluation Standard counts 42,
// but the annex has 38. A title is known so that it is not taken for an answer.
var annexA = func() (controls []listed) {
	for line := range strings.Lines(`A.2.2 AI policy
		A.2.3 Alignment with other organizational policies
		A.2.4 Review of the AI policy
		A.3.2 AI roles and responsibilities
		A.3.3 Reporting of concerns
		A.4.2 Resource documentation
		A.4.3 Data resources
		A.4.4 Tooling resources
		A.4.5 System and computing resources
		A.4.6 Human resources
		A.5.2 AI system impact assessment process
		A.5.3 Documentation of AI system impact assessments
		A.5.4 Assessing AI system impact on individuals or groups of individuals
		A.5.5 Assessing societal impacts of AI systems
		A.6.1.2 Objectives for responsible development of AI system
		A.6.1.3 Processes for responsible AI system design and development
		A.6.2.2 AI system requirements and specification
		A.6.2.3 Documentation of AI system design and development
		A.6.2.4 AI system verification and validation
		A.6.2.5 AI system deployment
		A.6.2.6 AI system operation and monitoring
		A.6.2.7 AI system technical documentation
		A.6.2.8 AI system recording of event logs
		A.7.2 Data for development and enhancement of AI system
		A.7.3 Acquisition of data
		A.7.4 Quality of data for AI systems
		A.7.5 Data provenance
		A.7.6 Data preparation
		A.8.2 System documentation and information for users
		A.8.3 External reporting
		A.8.4 Communication of incidents
		A.8.5 Information for interested parties
		A.9.2 Processes for responsible use of AI systems
		A.9.3 Objectives for responsible use of AI system
		A.9.4 Intended use of the AI system
		A.10.2 Allocating responsibilities
		A.10.3 Suppliers
		A.10.4 Customers`) {
		id, title, _ := strings.Cut(strings.TrimSpace(line), " ")
		controls = append(controls, listed{id, title, document.Pattern(`\bA\.?\s?` + regexp.QuoteMeta(id[len("A."):]) + `\b`)})
	}
	return controls
}()

var (
	saysNo  = document.Pattern(`(?i)\b(no|n/a|(not|n't)\W+(appl\w+|relevant|in\W+scope)|inapplicable|exclu\w+|out\W+of\W+scope)\b|[✗✘❌]`)
	saysYes = document.Pattern(`(?i)\b(yes|appl(y|ies|icable)|included|implemented|partial(ly)?|in\W+scope|low|medium|high)\b|[✓✔✅]`)
	// filler are words that a title or a decision may have in any spelling, and that explain nothing.
	filler = results.Words("a ai and or of for the is are does do system systems organisational homogenisation")

	systemsTopic = results.NewTopic("systems", `system|inventory`)
	riskTier     = document.Pattern(`(?i)\b(tier|minimal|limited|low|medium|moderate|high|unacceptable)\b`)
)

func checkRegister(f *finding, name string, page *results.Page) {
	if !riskTier().MatchString(page.Under(systemsTopic)) {
		f.failf("%s needs a section on its systems that gives each a risk tier, such as limited or high", name)
	}
	open, unexplained := goThrough(page, genAIRisks)
	if len(open) > 0 {
		f.failf("%s does not say whether %d of the %d risks of NIST AI 600-1 apply: %s", name, len(open), len(genAIRisks), strings.Join(few(open), "; "))
	}
	// The standard asks for no reason to dismiss a risk, but a register that dismisses them all says nothing.
	if len(unexplained) == len(genAIRisks) {
		f.failf("%s says that no risk applies, and gives no reason", name)
	}
}

func checkApplicability(f *finding, name string, page *results.Page) {
	open, unexplained := goThrough(page, annexA)
	if len(open) > 0 {
		f.failf("%s does not say whether %d of the %d controls of Annex A apply: %s", name, len(open), len(annexA), list(open))
	}
	if len(unexplained) > 0 {
		f.failf("%s gives no reason to exclude %s", name, list(unexplained))
	}
}

// goThrough names the items of which a page says nothing, and those that it only says
// do not apply. An item is decided by a yes or a no, in its entry or else in the heading
// above, or by two words of the author's own in an entry that is about it alone.
func goThrough(page *results.Page, items []listed) (open, unexplained []string) {
	decided, refused, explained := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, entry := range page.Entries() {
		subjects, rest := subjectsOf(entry, items)
		if len(subjects) == 0 {
			continue
		}
		own := results.Words(saysYes().ReplaceAllString(saysNo().ReplaceAllString(rest, " "), " "))
		for _, item := range subjects {
			title := results.Words(item.title)
			maps.DeleteFunc(own, func(word string, _ bool) bool { return title[word] || filler[word] })
		}
		yes, no := decision(rest)
		if !yes && !no {
			yes, no = decision(results.Answer(entry.Heading))
		}
		for _, item := range subjects {
			decided[item.name] = decided[item.name] || yes || no || len(own) > 1 && len(subjects) == 1
			refused[item.name] = refused[item.name] || no
			explained[item.name] = explained[item.name] || len(own) > 1
		}
	}
	for _, item := range items {
		if !decided[item.name] {
			open = append(open, item.name)
		} else if refused[item.name] && !explained[item.name] {
			unexplained = append(unexplained, item.name)
		}
	}
	return open, unexplained
}

// decision is whichever of a yes and a no comes first.
func decision(text string) (yes, no bool) {
	yesAt, noAt := saysYes().FindStringIndex(text), saysNo().FindStringIndex(text)
	no = noAt != nil && (yesAt == nil || noAt[0] < yesAt[0])
	return !no && yesAt != nil, no
}

// subjectsOf returns the items in the first part of an entry that names any, and all the
// answers in the entry. An item that a later part mentions in passing is not its subject.
func subjectsOf(entry results.Entry, items []listed) (subjects []listed, answers string) {
	var all strings.Builder
	for _, part := range entry.Parts {
		if len(subjects) == 0 {
			subjects = slices.DeleteFunc(slices.Clone(items), func(item listed) bool { return !item.mention().MatchString(part) })
		}
		if !strings.ContainsAny(part, "✓✔✅✗✘❌") { // a tick is an answer that has no letter
			part = results.Answer(part)
		}
		all.WriteString(part + "\n")
	}
	return subjects, all.String() + entry.Body
}
