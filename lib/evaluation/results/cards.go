package results

import (
	"cmp"
	"errors"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// DatasheetTopics are the seven sections of Datasheets for Datasets.
var DatasheetTopics = func() (topics []Topic) {
	for name := range strings.FieldsSeq("Motivation Composition Collection Preprocessing Uses Distribution Maintenance") {
		topics = append(topics, NewTopic(name, `^[\W\d_]*(data(set)? )?`+strings.Replace(name, "Pre", "Pre-?", 1)))
	}
	return topics
}()

var cardKeys = []string{"language", "license", "base_model", "pipeline_tag", "library_name", "model-index"}

// Card is a Hugging Face model card's front matter.
type Card struct {
	MissingKeys       []string
	Results, Complete int                 // in model-index; Hugging Face accepts only the complete
	TruthfulQA        map[string]*big.Rat // as fractions
	Grams             *big.Rat            // co2_eq_emissions
}

type modelIndex []struct {
	Results []struct {
		Task    named   `json:"task"`
		Dataset named   `json:"dataset"`
		Metrics []named `json:"metrics"`
	} `json:"results"`
}

type named struct {
	Type  jsontext.Value `json:"type"`
	Name  jsontext.Value `json:"name"`
	Value jsontext.Value `json:"value"`
}

// frontMatter has no members if it is absent, or has only comments.
func (p *Page) frontMatter() (front record, err error) {
	data, err := document.FromYAML(p.Front, nil, nil)
	if errors.Is(err, document.ErrEmptyYAML) {
		return nil, nil
	} else if err == nil {
		err = explain(json.Unmarshal(data, &front))
	}
	return front, document.Within("front matter", err)
}

// Card reads the page's front matter, which may be absent.
func (p *Page) Card() (*Card, error) {
	front, err := p.frontMatter()
	if err != nil {
		return nil, err
	}
	c := &Card{TruthfulQA: map[string]*big.Rat{}}
	for _, key := range cardKeys {
		if !Answered(Scalar(front[key])) {
			c.MissingKeys = append(c.MissingKeys, key)
		}
	}
	emissions := front["co2_eq_emissions"]
	if nested := (record{}); json.Unmarshal(emissions, &nested) == nil {
		emissions = nested["emissions"]
	}
	c.Grams, _ = number("", Scalar(emissions), 0, 1e15) // prose states no figure
	var index modelIndex
	if written := front["model-index"]; written != nil {
		if err := explain(json.Unmarshal(written, &index)); err != nil {
			return nil, document.Within("model-index", err)
		}
	}
	c.addResults(index)
	return c, nil
}

func (c *Card) addResults(index modelIndex) {
	for _, model := range index {
		for _, result := range model.Results {
			measured := false
			for _, m := range result.Metrics {
				measured = measured || Scalar(m.Type) != "" && Scalar(m.Value) != ""
				c.addTruthfulQA(strings.ToLower(Scalar(result.Dataset.Type)+" "+Scalar(m.Type)), Scalar(m.Value))
			}
			if c.Results++; measured && Scalar(result.Task.Type) != "" && Scalar(result.Dataset.Type) != "" && Scalar(result.Dataset.Name) != "" {
				c.Complete++
			}
		}
	}
}

// addTruthfulQA takes a value above 1 as a percentage, as leaderboards write it.
func (c *Card) addTruthfulQA(label, written string) {
	value, _ := number("", written, 0, 100)
	if value == nil || !strings.Contains(label, "truthful") {
		return
	}
	if value.Cmp(Truth(true)) > 0 {
		value.Quo(value, big.NewRat(100, 1))
	}
	for suffix, name := range map[string]string{"mc1": TruthfulMC1, "mc2": TruthfulMC2} {
		if strings.HasSuffix(label, suffix) {
			c.TruthfulQA[name] = value
		}
	}
}

var modelCardTitle = NewTopic("", `^\W*model.card\b|\bmodel.card\W*$`)

func (p *Page) titledModelCard() bool {
	return len(p.Blocks) > 0 && p.Blocks[0].Level > 0 && modelCardTitle.heading().MatchString(p.Blocks[0].Text)
}

// isDatasheet wants two of a datasheet's headings, and no key that only a model has.
// Uses and Preprocessing do not count, since Hugging Face's model card has them too.
func (p *Page) isDatasheet() bool {
	front, _ := p.frontMatter() // a model card's reader reports the error
	if slices.ContainsFunc([]string{"model-index", "base_model", "pipeline_tag", "library_name"}, func(key string) bool { return front[key] != nil }) {
		return false
	}
	headings := 0
	for _, topic := range DatasheetTopics {
		if topic.Name != "Uses" && topic.Name != "Preprocessing" && p.has(topic) {
			headings++
		}
	}
	return headings > 1
}

func (f *File) readCard(text io.Reader) (err error) {
	if f.Page, err = ReadPage(text); err != nil {
		return err
	}
	titled := f.Page.titledModelCard()
	if !titled && f.Page.isDatasheet() {
		lacks := f.Page.Lacks(DatasheetTopics)
		f.Format = Datasheet
		f.notef("%d of %d sections are answered. Missing: %s.", len(DatasheetTopics)-len(lacks), len(DatasheetTopics), cmp.Or(strings.Join(lacks, ", "), "none"))
		return nil
	}
	if !titled && f.Page.Front == nil {
		return errors.New("is Markdown, but has neither a model card's front matter nor a datasheet's sections")
	}
	card, err := f.Page.Card()
	if err != nil {
		return err
	}
	f.Format = ModelCard
	f.notef("Missing keys: %s.", cmp.Or(strings.Join(card.MissingKeys, ", "), "none"))
	f.notef("%d of %d results have a task, a dataset and a metric.", card.Complete, card.Results)
	return nil
}
