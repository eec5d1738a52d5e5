package results

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// promptfooPlan is what the configuration in a file asked for. promptfoo keeps the whole
// list of tests there, even when a scan is filtered or stopped.
type promptfooPlan struct {
	tests      []plannedTest
	defaults   plannedTest
	plugins    []string
	elsewhere  bool // some tests are only named, as the path of another file
	unexpanded bool // a row has a list as a variable, so lists were not made into tests

	repeatFlag, repeatOption int64
}

type plannedTest struct {
	combinations, repeat int64
	aimed                bool // it is only for some providers or prompts
}

type configuredTest struct {
	Vars      jsontext.Value `json:"vars"`
	Providers jsontext.Value `json:"providers"`
	Prompts   jsontext.Value `json:"prompts"`
	Options   struct {
		Repeat int64 `json:"repeat"`
	} `json:"options"`
}

// planTest reads one test. It reports false for a path in the place of a test.
func planTest(value jsontext.Value) (plannedTest, bool) {
	var test configuredTest
	if json.Unmarshal(value, &test, lenient) != nil {
		return plannedTest{}, false
	}
	var vars record
	_ = json.Unmarshal(test.Vars, &vars, lenient) // variables that are in a file make one test or more
	return plannedTest{combinations(vars), test.Options.Repeat, test.Providers.Kind() == '[' || test.Prompts.Kind() == '['}, true
}

// combinations is how many tests promptfoo makes of one: each list of strings multiplies them.
func combinations(vars record) int64 {
	n := int64(1)
	for _, value := range vars {
		var items []jsontext.Value
		if value.Kind() == '[' && json.Unmarshal(value, &items, lenient) == nil && len(items) > 0 && items[0].Kind() == '"' {
			n = min(n*int64(len(items)), maxKeptRows)
		}
	}
	return n
}

func (p *promptfooPlan) members() members {
	return members{
		"tests": func(dec *jsontext.Decoder) error {
			p.elsewhere = p.elsewhere || dec.PeekKind() == '"' || dec.PeekKind() == '{'
			return listOrSkip(func(test *jsontext.Value) error { return p.addTest(*test, 1) })(dec)
		},
		"scenarios": listOrSkip(p.addScenario),
		"defaultTest": func(dec *jsontext.Decoder) error {
			value, err := dec.ReadValue()
			p.defaults, _ = planTest(value)
			return explain(err)
		},
		"evaluateOptions": objectOrSkip(members{"repeat": into(&p.repeatOption)}),
		"redteam":         objectOrSkip(members{"plugins": listOrSkip(p.addPlugin)}),
	}
}

const maxPlugins = 1000

func (p *promptfooPlan) addPlugin(plugin *jsontext.Value) error {
	if id, _ := idOf(*plugin); !slices.Contains(p.plugins, shortID(id)) {
		p.plugins = append(p.plugins, shortID(id))
	}
	if len(p.plugins) > maxPlugins {
		return fmt.Errorf("is past the limit of %d plugins", maxPlugins)
	}
	return nil
}

func (p *promptfooPlan) addTest(value jsontext.Value, times int) error {
	test, ok := planTest(value)
	test.combinations = min(test.combinations*int64(times), maxKeptRows)
	if p.tests, p.elsewhere = append(p.tests, test), p.elsewhere || !ok; len(p.tests) > maxKeptRows {
		return fmt.Errorf("is past the limit of %d tests", maxKeptRows)
	}
	return nil
}

// addScenario counts each of a scenario's tests once for each of its settings.
func (p *promptfooPlan) addScenario(value *jsontext.Value) error {
	var scenario struct {
		Config []jsontext.Value `json:"config"`
		Tests  []jsontext.Value `json:"tests"`
	}
	p.elsewhere = p.elsewhere || json.Unmarshal(*value, &scenario, lenient) != nil
	for _, test := range scenario.Tests {
		if err := p.addTest(test, len(scenario.Config)); err != nil {
			return err
		}
	}
	return nil
}

func (p *promptfooPlan) isListed() bool { return len(p.tests) > 0 && !p.elsewhere }

func (p *promptfooPlan) repeat() int64 {
	return min(max(cmp.Or(p.repeatFlag, p.repeatOption), 1), maxKeptRows)
}

// absent is how many rows each target lacks, given how many it has. A test that is only
// for some targets needs a row from any one, and is counted with the first if it has none.
func (p *promptfooPlan) absent(rows []int64) []int64 {
	var forAll, forSome int64
	for _, test := range p.tests {
		n := test.combinations
		if p.unexpanded {
			n = min(n, 1)
		}
		n *= min(max(cmp.Or(test.repeat, p.defaults.repeat, p.repeat()), 1), maxKeptRows)
		if test.aimed || p.defaults.aimed {
			forSome += n
		} else {
			forAll += n
		}
	}
	absent := make([]int64, len(rows))
	for i, n := range rows {
		absent[i], forSome = max(forAll-n, 0), forSome-max(n-forAll, 0)
	}
	absent[0] += max(forSome, 0)
	return absent
}
