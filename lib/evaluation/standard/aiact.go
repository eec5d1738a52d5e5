package standard

import (
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

var (
	classifies = document.Pattern(`(?i)(not\s+(an?\s+)?)?Annex\s+III\s+high.risk(\W{1,5}no\b((?:[ \t*]+|-)\pL)?)?`)
	namesGPAI  = document.Pattern(`(?i)\bGPAI\b`)
	computes   = document.Pattern(`(?i)compute|FLOP`)
)

// classification is the register's lines on the EU AI Act, one for each feature.
// A feature is high-risk unless its line says that it is not.
func (r *repo) classification() (lines []string, highRisk bool, err error) {
	name, page, err := r.pageOf("risk_register")
	if err != nil {
		return nil, false, err
	}
	for _, block := range page.Blocks {
		matches := classifies().FindAllStringSubmatch(block.Text, -1)
		if block.Level > 0 || matches == nil || !results.Answered(block.Text) {
			continue
		}
		lines = append(lines, block.Text)
		for _, match := range matches {
			// In "high-risk; no GPAI", the "no" belongs to the next word.
			denied := match[1] != "" || match[3] != "" && match[4] == ""
			highRisk = highRisk || !denied
		}
	}
	if lines == nil {
		err = fmt.Errorf("%s: a line that says \"Annex III high-risk\" or \"Not Annex III high-risk\" %w", name, errMissing)
	}
	return lines, highRisk, err
}

func checkClassification(r *repo, f *finding) error {
	lines, _, err := r.classification()
	if err != nil {
		return err
	}
	for _, line := range lines {
		if !namesGPAI().MatchString(line) || !computes().MatchString(line) {
			f.failf("the classification must also answer GPAI and training compute")
		}
		checkReviewed(f, "the classification", line)
	}
	return checkReview(r, f)
}

func checkConformity(r *repo, f *finding) error {
	_, highRisk, err := r.classification()
	if err != nil {
		return err
	} else if !highRisk {
		f.skip("the register says that no feature is Annex III high-risk")
		return nil
	}
	return checkReview(r, f)
}
