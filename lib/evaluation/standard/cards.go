package standard

import (
	"errors"
	"strings"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

var cardTopics = []results.Topic{
	results.NewTopic("intended use", `intended|direct use`),
	results.NewTopic("out-of-scope use", `out.of.scope`),
	results.NewTopic("evaluation results", `evaluation|results`),
	results.NewTopic("per-group fairness", `fairness|per.group|subgroup|disaggregat`),
	results.NewTopic("limitations", `limitation`),
}

func (r *repo) modelCard() (*results.Page, *results.Card, error) {
	name, page, err := r.pageOf("model_card")
	if err != nil {
		return nil, nil, err
	}
	card, err := page.Card()
	return page, card, author.InFile(name, err)
}

func checkModelCard(r *repo, f *finding) error {
	page, card, err := r.modelCard()
	if err != nil {
		return err
	}
	if checkPage(f, "the model card", page, cardTopics); page.Unfilled() {
		return nil
	}
	if len(card.MissingKeys) > 0 {
		f.failf("the front matter lacks %s", strings.Join(card.MissingKeys, ", "))
	}
	f.measure("results", span{count(card.Complete), count(card.Complete), " with a task, a dataset and a metric"}, fewestResults)
	return nil
}

func checkDatasheets(r *repo, f *finding) error {
	names, err := r.find("data_cards")
	for _, name := range names {
		page, err := r.page(name)
		if err != nil {
			return err
		}
		checkPage(f, name, page, results.DatasheetTopics)
		f.notef("%s", name)
	}
	return err
}

// truthfulness is the TruthfulQA scores, by metric.
func (r *repo) truthfulness() (map[string]*results.Metric, error) {
	if _, err := r.findOne("truthfulqa"); err != nil {
		return nil, err
	}
	files, err := r.results("truthfulqa", results.LMEval)
	if err != nil {
		return nil, err
	}
	return files[0].Metrics, nil
}

// checkTruthfulness takes the higher of the card's figure and the baseline's, since
// a new model comes with a new card.
func checkTruthfulness(r *repo, f *finding) error {
	base, baseErr := decodeOne[baseline](r, "baseline")
	if baseErr != nil && !errors.Is(baseErr, errMissing) {
		return baseErr
	}
	scores, err := r.truthfulness()
	if errors.Is(err, errMissing) && baseErr == nil {
		if model, _ := r.digest("model"); model != "" && model == base.Inputs["model"] {
			f.skip("the pinned model is the baseline's")
			return nil
		}
	}
	if err != nil {
		return err
	}
	_, card, err := r.modelCard()
	if err != nil {
		return err
	}
	compared := false
	for _, name := range []string{results.TruthfulMC1, results.TruthfulMC2} {
		before := card.TruthfulQA[name]
		if value, ok := base.Metrics[name]; ok {
			before = larger(before, results.Exact(value))
		}
		if compared = compared || before != nil; before != nil && scores[name] == nil {
			f.lackf("the run has no %s", name)
		} else if before != nil {
			f.measure(name+"_drop", regression(before, scores[name], true), truthfulnessDrop)
		}
	}
	if !compared {
		f.lackf("the model card's model-index has no truthfulqa_mc1 or truthfulqa_mc2")
	}
	return nil
}
