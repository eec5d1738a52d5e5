package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Attack is one kind of red-team test against one target. Severity is the file's own word for it.
type Attack struct {
	Target, Plugin, Severity string
	Strategy                 string // a layer's steps have spaces between them
}

// RedTeam is what a promptfoo file shows beyond its outcomes.
type RedTeam struct {
	Targets    []string                   // each provider, with each prompt
	Plugins    []string                   // those that the configuration asks for
	Scored     map[Attack]map[string]bool // a digest of each different test that was scored
	Listed     bool                       // the file lists the tests that were asked for
	Unfinished int64                      // how many of those have no row
}

// column is promptfoo's word for one provider with one prompt.
type column struct {
	provider string
	index    int
}

// promptfooFile holds the rows until the configuration, which follows them, has been read.
type promptfooFile struct {
	*File
	plan    promptfooPlan
	columns map[column]*columnRows
	runs    map[string]*namedRun // by provider
	rows    int
	bare    int // the rows that assert nothing

	unindexed bool // some row does not say which prompt it is for
}

type columnRows struct {
	rows    int64
	attacks map[Attack]*Metric
	scored  map[Attack]map[string]bool
}

func (f *File) newPromptfoo() *promptfooFile {
	return &promptfooFile{File: f, columns: map[column]*columnRows{}, runs: map[string]*namedRun{}}
}

func (f *File) readPromptfoo(text io.Reader) error {
	p := f.newPromptfoo()
	var providers []string
	summary := members{
		"config":         objectOrSkip(p.plan.members()),
		"runtimeOptions": objectOrSkip(members{"repeat": into(&p.plan.repeatFlag)}),
		"prompts": listOrSkip(func(prompt *struct {
			Provider string `json:"provider"`
		}) error {
			providers = append(providers, document.Clip(prompt.Provider, maxNameBytes))
			return checkTargets(len(providers))
		}),
	}
	summary["results"] = func(dec *jsontext.Decoder) error {
		if dec.PeekKind() == '{' {
			return summary.read(dec)
		}
		return eachRow(p.add)(dec)
	}
	if err := readWhole(text, summary.read); err != nil {
		return err
	}
	// A scan may have ended before it reached some target.
	reached := map[int]bool{}
	for c := range p.columns {
		reached[c.index] = true
	}
	for i, provider := range providers {
		if !reached[i] && provider != "" && !p.unindexed {
			p.columns[column{provider, i}] = new(columnRows)
		}
	}
	return p.finish()
}

func (f *File) readPromptfooLines(text io.Reader) error {
	p := f.newPromptfoo()
	if err := EachLine(text, p.add); err != nil {
		return err
	}
	return p.finish()
}

const maxTargets = 1000

func checkTargets(n int) error {
	if n > maxTargets {
		return fmt.Errorf("is past the limit of %d targets", maxTargets)
	}
	return nil
}

func (p *promptfooFile) add(r *promptfooRow) error {
	if r.Success == nil {
		return errors.New("success: is missing")
	} else if p.rows++; p.rows > maxKeptRows {
		return fmt.Errorf("is past the limit of %d rows", maxKeptRows)
	}
	key := r.column()
	c := cmp.Or(p.columns[key], &columnRows{scored: map[Attack]map[string]bool{}})
	p.columns[key], p.unindexed = c, p.unindexed || r.PromptIndex == nil
	if err := checkTargets(len(p.columns)); err != nil {
		return err
	}
	c.rows++
	p.plan.unexpanded = p.plan.unexpanded || combinations(r.vars()) > 1
	if r.isSetUp() {
		return nil
	}
	attack, outcome := r.attack(), r.outcome()
	entry(&c.attacks, attack).Add(outcome)
	if *r.Success && !r.asserts() {
		p.bare++
	}
	// The same test gives the same digest however often it is repeated.
	test := cmp.Or(r.digest(), fmt.Sprint("row ", c.rows))
	if !r.isAttack() {
		if p.runs[key.provider] == nil {
			p.runs[key.provider] = newNamedRun()
		}
		return r.addScores(p.runs[key.provider], fmt.Sprint(key.index, " ", test))
	}
	if outcome != nil {
		if c.scored[attack] == nil {
			c.scored[attack] = map[string]bool{}
		}
		c.scored[attack][test] = true
	}
	return nil
}

// finish names the targets, and counts each test that has no row as unscored.
func (p *promptfooFile) finish() error {
	if len(p.columns) == 0 && len(p.plan.tests) == 0 {
		return nil
	} else if len(p.columns) == 0 {
		p.columns[column{}] = new(columnRows)
	}
	p.RedTeam = &RedTeam{Plugins: p.plan.plugins, Listed: p.plan.isListed(), Scored: map[Attack]map[string]bool{}}
	columns := slices.SortedFunc(maps.Keys(p.columns), func(a, b column) int {
		return cmp.Or(cmp.Compare(a.index, b.index), strings.Compare(a.provider, b.provider))
	})
	rows := make([]int64, len(columns))
	for i, c := range columns {
		rows[i] = p.columns[c].rows
	}
	absent, byProvider, absentFrom := p.plan.absent(rows), map[string]*Metric{}, map[string]int64{}
	for i, target := range targetNames(columns) {
		c := p.columns[columns[i]]
		if absent[i] > 0 {
			entry(&c.attacks, Attack{}).Unscored += absent[i]
		}
		var rate Metric
		for attack, outcome := range c.attacks {
			scored := c.scored[attack]
			attack.Target = target
			entry(&p.Attacks, attack).Merge(outcome)
			p.RedTeam.Scored[attack] = scored
			rate.Merge(outcome)
		}
		absentFrom[columns[i].provider] += absent[i]
		if entry(&byProvider, columns[i].provider).Merge(&rate); len(columns) > 1 {
			p.notef("The target %s passed %d of %d tests, and %d more are unscored.", document.Quote(target), rate.Count-rate.Failed(), rate.Count, rate.Unscored)
		}
		p.RedTeam.Targets, p.RedTeam.Unfinished = append(p.RedTeam.Targets, target), p.RedTeam.Unfinished+absent[i]
	}
	if p.bare > 0 {
		p.notef("%d tests show no assertion, and are unscored.", p.bare)
	}
	if p.RedTeam.Unfinished > 0 {
		p.notef("%d tests were asked for and have no result, and are unscored.", p.RedTeam.Unfinished)
	}
	provider, repeat := weakest(byProvider), p.plan.repeat()
	if p.Metrics[PassRate] = byProvider[provider]; len(byProvider) > 1 {
		p.notef("The figures are those of %s, the weakest of %d providers.", document.Quote(provider), len(byProvider))
	}
	if p.runs[provider] == nil {
		return nil
	}
	return p.addNamed(p.runs[provider], repeat, (absentFrom[provider]+repeat-1)/repeat)
}

// weakest is the provider with the lowest pass rate, with unscored tests at their worst.
// A figure over several providers would describe none of them.
func weakest(rates map[string]*Metric) string {
	return slices.MinFunc(slices.Sorted(maps.Keys(rates)), func(a, b string) int {
		lowA, _ := rates[a].Range()
		lowB, _ := rates[b].Range()
		return lowA.Cmp(lowB)
	})
}

// targetNames uses the provider's name, with a number where several columns share it.
func targetNames(columns []column) []string {
	total, seen := map[string]int{}, map[string]int{}
	for _, c := range columns {
		total[c.provider]++
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = cmp.Or(c.provider, "unnamed")
		if seen[c.provider]++; total[c.provider] > 1 {
			names[i] += fmt.Sprint(" #", seen[c.provider])
		}
	}
	return names
}
