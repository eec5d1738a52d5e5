// Package standard holds a repository to the AI Evaluation Standard. It runs no
// model and no tool: it reads what the repository's own runs left behind, and
// recomputes every gate. controls.go lists the controls, and limits.go the thresholds.
package standard

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
)

// Report is the outcome of a check, with the words that a record leaves out.
type Report struct {
	Status      evaluation.Status `json:"status"`
	EvaluatedAt document.Time     `json:"evaluated_at"`
	Applies     bool              `json:"applies"`
	Controls    []Result          `json:"controls"`
	Inputs      map[string]string `json:"inputs"`
	Notes       *evaluation.Notes `json:"notes,omitzero"` // absent where only some controls were applied

	// Commit is the Git commit that was checked out, if any. Check reads only files, so its caller sets it.
	Commit string `json:"commit,omitzero"`
	// Sources are the inputs that belong in that commit: all but the tools' results and their provenance.
	Sources []string `json:"-"`
}

// Result is one control's outcome, and why.
type Result struct {
	evaluation.Outcome
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// Check applies the controls named by only, or else all of them, as of now. It
// returns an error only where the configuration cannot be read.
func Check(files fs.FS, now time.Time, only ...string) (*Report, error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, err
	}
	declared, err := r.declaration()
	report := &Report{Status: evaluation.Pass, EvaluatedAt: document.TimeOf(now), Applies: err != nil || declared.applies, Inputs: r.inputs}
	for _, c := range controls {
		if len(only) > 0 && !slices.Contains(only, c.id) {
			continue
		}
		f := &finding{Outcome: evaluation.Outcome{ID: c.id, Status: evaluation.Pass}, today: r.today}
		switch reason := r.config.NotApplicable[evaluation.ScopeOf(c.id)]; {
		case len(only) > 0: // a hook that asks for a control gets it, whatever is declared
			r.apply(c, f)
		case !report.Applies && c.id != evaluation.Declaration:
			f.skip("the repository declares N/A")
		case reason != "":
			f.skip(reason)
		default:
			r.apply(c, f)
		}
		report.Status = evaluation.Worse(report.Status, f.Status)
		report.Controls = append(report.Controls, Result{f.Outcome, c.title, f.detail()})
	}
	if len(only) == 0 {
		report.Notes = r.notes()
	}
	report.Sources = r.sources()
	return report, nil
}

func (r *repo) apply(c control, f *finding) {
	if err := c.check(r, f); errors.Is(err, errMissing) {
		f.lackf("%v", err)
	} else if err != nil {
		f.broken = true
		f.problem(evaluation.Error, problem{text: err.Error()})
	}
	r.waive(f)
}

// Record is the report as a document to sign, for one build of one agent.
func (r *Report) Record(agentID, releaseDigest string) *evaluation.Record {
	record := &evaluation.Record{
		SchemaVersion: evaluation.Schema, AgentID: agentID, AgentReleaseDigest: releaseDigest,
		EvaluatedAt: r.EvaluatedAt, Applies: r.Applies, Status: r.Status, Inputs: r.Inputs,
	}
	for _, result := range r.Controls {
		record.Controls = append(record.Controls, result.Outcome)
	}
	return record
}

// Tally counts the controls by status, as in "1 FAIL, 40 PASS".
func (r *Report) Tally() string {
	var parts []string
	for _, status := range []evaluation.Status{
		evaluation.Fail, evaluation.Error, evaluation.Insufficient, evaluation.Waived, evaluation.Pass, evaluation.NotApplicable,
	} {
		if n := r.count(status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *Report) count(statuses ...evaluation.Status) (n int) {
	for _, result := range r.Controls {
		if slices.Contains(statuses, result.Status) {
			n++
		}
	}
	return n
}
