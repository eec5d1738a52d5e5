package standard

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// review is a gate that a person decides: artifacts, and how long a sign-off on them lasts.
type review struct {
	kinds     []string
	days      limit
	topics    []results.Topic
	content   func(f *finding, name string, page *results.Page) // what else a page with its topics must hold
	perSystem bool                                              // a new prompt, retrieval or model needs a new sign-off
	perModel  bool                                              // a new model does, and the sign-off names its model
}

var reviews = map[string]review{
	"AIEV-17": {kinds: []string{"red_team"}, days: quarterly, perModel: true, topics: []results.Topic{
		results.NewTopic("findings", `finding`), results.NewTopic("remediation", `remediation`),
	}},
	"AIEV-21": {kinds: []string{"judge_drift"}, days: monthly},
	"AIEV-25": {kinds: []string{"model_card", "data_cards"}, days: yearly, perSystem: true, perModel: true},
	"AIEV-27": {kinds: []string{"baseline", "garak_baseline"}, days: yearly},
	"RTF-09":  {kinds: []string{"risk_register"}, days: quarterly, content: checkRegister},
	"RTF-10":  {kinds: []string{"impact"}, days: yearly, topics: impactTopics, content: checkImpact},
	"RTF-11":  {kinds: []string{"soa"}, days: yearly, content: checkApplicability},
	"RTF-12":  {kinds: []string{"risk_register"}, days: quarterly},
	"ANNEX-III": {kinds: []string{"conformity"}, days: yearly, topics: []results.Topic{
		results.NewTopic("technical documentation", `technical doc`), results.NewTopic("quality management", `quality management|QMS`),
		results.NewTopic("declaration of conformity", `declaration of conformity`),
	}},
}

// signOff is an owner's approval of one artifact's exact content.
type signOff struct {
	Control  string `json:"control"`
	Artifact string `json:"artifact"`
	SHA256   string `json:"sha256"`
	System   string `json:"system_sha256,omitzero"`
	Model    string `json:"model_sha256,omitzero"`
	Words    string `json:"words_sha256,omitzero"` // of a model card, to tell a new one from one with a blank line more
	Owner    string `json:"owner"`
	Date     string `json:"date"`

	date time.Time
}

// toSign returns the sign-offs that a review needs, less their owner and date.
func (r *repo) toSign(id string, f *finding) (needed []signOff, err error) {
	v, system, model := reviews[id], "", ""
	if v.perSystem {
		if system, err = r.digest(systemKinds...); err != nil {
			return nil, err
		}
	}
	if v.perModel {
		if model, err = r.digest("model"); err != nil {
			return nil, err
		}
	}
	for i, kind := range v.kinds {
		names, err := r.find(kind)
		if i > 0 && errors.Is(err, errMissing) {
			continue // another control asks for it
		} else if err != nil {
			return nil, err
		}
		if kind == "red_team" {
			names = []string{newestReport(names)}
		}
		for _, name := range names {
			// The baselines are data. All else is a page, whatever its name ends in.
			if !strings.HasSuffix(kind, "baseline") {
				page, err := r.page(name)
				if err != nil {
					return nil, err
				}
				before := len(f.problems)
				if checkPage(f, name, page, v.topics); v.content != nil && len(f.problems) == before {
					v.content(f, name, page)
				}
			}
			sum, err := r.sum(name)
			if err != nil {
				return nil, err
			}
			need := signOff{Control: id, Artifact: name, SHA256: sum, System: system, Model: model}
			if kind == "model_card" {
				if need.Words, err = r.wordsDigest(name); err != nil {
					return nil, err
				}
			}
			needed = append(needed, need)
		}
	}
	return needed, nil
}

func (r *repo) signOffs() ([]*signOff, error) {
	return once(r, "sign_offs", func() (all []*signOff, err error) {
		err = eachLine(r, "sign_offs", func(_ string, s *signOff) (err error) {
			if s.date, err = parseDate("date", s.Date); err == nil && !results.Answered(s.Owner) {
				err = document.Invalid("owner", "is missing")
			}
			all = append(all, s)
			return err
		})
		if errors.Is(err, errMissing) {
			err = nil
		}
		return all, err
	})
}

// signedOff checks the finding's review, and returns the date of its last sign-off.
func (r *repo) signedOff(f *finding) (date time.Time, err error) {
	needed, err := r.toSign(f.ID, f)
	if err != nil {
		return date, err
	}
	given, err := r.signOffs()
	if err != nil {
		return date, err
	}
	for _, need := range needed {
		var newest, outdated *signOff
		for _, s := range given {
			switch {
			case s.Control != need.Control || s.Artifact != need.Artifact:
			case s.SHA256 != need.SHA256 || s.System != need.System || s.Model != need.Model:
				outdated = s
			case newest == nil || s.date.After(newest.date):
				newest = s
			}
		}
		switch {
		case newest != nil:
			f.fresh("the sign-off of "+need.Artifact, newest.date, reviews[f.ID].days, evaluation.Review)
			f.notef("%s was signed off on %s", path.Base(need.Artifact), newest.date.Format(time.DateOnly))
			date = newest.date
		case outdated == nil:
			f.lackf("%s has no sign-off", need.Artifact)
		case outdated.SHA256 != need.SHA256:
			f.failf("%s has changed since it was signed off", need.Artifact)
		case outdated.Model == "" && need.Model != "":
			f.lackf("the sign-off of %s names no model; sign it off again", need.Artifact)
		case outdated.Model != need.Model:
			f.failf("the model has changed since %s was signed off", need.Artifact)
		default:
			f.failf("the prompt or retrieval has changed since %s was signed off", need.Artifact)
		}
	}
	return date, nil
}

func checkReview(r *repo, f *finding) error {
	_, err := r.signedOff(f)
	return err
}

func newestReport(names []string) string {
	return slices.MaxFunc(names, func(a, b string) int { return strings.Compare(isoDate().FindString(a), isoDate().FindString(b)) })
}

// checkRedTeam also dates the exercise, which a new sign-off does not repeat.
func checkRedTeam(r *repo, f *finding) error {
	names, err := r.find("red_team")
	if err != nil {
		return err
	}
	name := newestReport(names)
	if date, err := parseDate("", isoDate().FindString(name)); err != nil {
		f.lackf("%s has no date in its name, as in red-team-2027-01-31.md", name)
	} else {
		f.fresh(name, date, quarterly, evaluation.Review)
	}
	return checkReview(r, f)
}
