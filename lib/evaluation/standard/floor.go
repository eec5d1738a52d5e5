package standard

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/evaluation"
)

// HoldTo fails the control WAIVERS if the repository excuses more than a floor allows
// in an environment. It adds that control to a report of only some others.
func (r *Report) HoldTo(floor *evaluation.Floor, environment string) {
	if !r.Applies {
		return
	}
	breach := floor.Admits(r.Record("", "").Controls, environment)
	if breach == nil {
		return
	}
	i := slices.IndexFunc(r.Controls, func(c Result) bool { return c.ID == evaluation.Waivers })
	if i < 0 {
		i, r.Controls = len(r.Controls), append(r.Controls, Result{Outcome: evaluation.Outcome{ID: evaluation.Waivers}, Title: controls[len(controls)-1].title})
	}
	c := &r.Controls[i]
	c.Detail = strings.TrimSuffix(breach.Error()+"; "+c.Detail, "; ")
	c.Status, r.Status = evaluation.Fail, evaluation.Fail
}

// notes leaves out what cannot be read, since the controls report that.
func (r *repo) notes() *evaluation.Notes {
	notes := &evaluation.Notes{SchemaVersion: evaluation.NotesSchema, Classification: evaluation.Unclassified}
	if _, highRisk, err := r.classification(); err == nil && highRisk {
		notes.Classification = evaluation.HighRisk
	} else if err == nil {
		notes.Classification = evaluation.NotHighRisk
	}
	waivers, _ := r.waivers()
	for _, w := range waivers {
		if w.fault == nil {
			notes.Waivers = append(notes.Waivers, evaluation.WaiverNote{ID: w.ID, Control: w.Control, Expires: w.expires.Format(time.DateOnly)})
		}
	}
	origins, _ := r.origins()
	programs := map[string]bool{}
	for name, origin := range origins {
		if r.sums[name] == origin.SHA256 {
			programs[origin.Program] = true
		}
	}
	notes.NotApplicable, notes.Programs = slices.Sorted(maps.Keys(r.config.NotApplicable)), slices.Sorted(maps.Keys(programs))
	return notes
}
