package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/record"
)

// Table is part of a report in words, for a terminal or a page. Cells are users' text.
type Table struct {
	Title string
	Head  []string
	Rows  [][]string
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Period words the report's period.
func (r *Report) Period() string {
	return cmp.Or(moment(r.Since), "the beginning") + " to " + moment(r.Until)
}

// Tables words the whole report. The first table has a row for each deployment.
func (r *Report) Tables() []*Table {
	summary := &Table{Title: "Deployments", Head: []string{"Agent", "Env", "Proved", "Failing", "Unproved", "Idle", "Runs", "Opening release"}}
	exceptions := &Table{Title: "Exceptions", Head: []string{"Agent", "Env", "Start", "End", "Lasted", "In period", "Cause", "Gates", "Ended by", "Record"}}
	gaps := &Table{Title: "Stretches with no fresh run", Head: []string{"Agent", "Env", "Start", "End", "Lasted", "In period", "Cause"}}
	releases := &Table{Title: "Releases", Head: []string{"Agent", "Env", "Time", "Release", "Contract", "Approver", "Submitter", "Delivered in", "Evaluation"}}
	changes := &Table{Title: "Capability changes", Head: []string{"Agent", "Env", "Release", "Effect", "Of", "Before", "After"}}
	revocations := &Table{Title: "Revocations", Head: []string{"Agent", "Env", "Time", "Action", "Of", "Reason", "Signer", "Submitter"}}
	rotations := &Table{Title: "Key rotations", Head: []string{"Agent", "Env", "Time", "Role", "Added", "Removed", "Submitter"}}
	rotations.addRotations(document.Deployment{AgentID: "(all)", Environment: "(all)"}, r.Rotations)
	for _, h := range r.Deployments {
		summary.add(h.AgentID, h.Environment, h.Percent(), h.Failing.String(), h.Unproved.String(), h.Idle.String(), h.runs(), h.opening())
		for _, e := range h.Exceptions {
			exceptions.add(append(e.cells(h), e.causes(), e.gates(), e.EndedBy, record.Short(e.Causes[0].RecordSHA256))...)
		}
		for _, g := range h.Gaps {
			gaps.add(append(g.cells(h), g.Cause)...)
		}
		for _, v := range h.Releases {
			releases.add(h.AgentID, h.Environment, moment(v.Time), v.ReleaseID, record.Short(v.ContractSHA256), v.Approver, v.Submitter, v.delivered(), v.evaluated())
			if v.Changes != nil {
				changes.addChanges(h, v, "widens", v.Changes.Widens)
				changes.addChanges(h, v, "narrows", v.Changes.Narrows)
			}
		}
		for _, v := range h.Revocations {
			revocations.add(h.AgentID, h.Environment, moment(v.Time), v.Action, v.subjects(), v.Reason, v.Signer, v.Submitter)
		}
		rotations.addRotations(h.Deployment, h.Rotations)
	}
	return []*Table{summary, exceptions, gaps, releases, changes, revocations, rotations}
}

func moment(t document.Time) string {
	if t == "" {
		return ""
	}
	return t.Instant().UTC().Format(time.RFC3339)
}

func joined[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return strings.Join(words, ", ")
}

func (h *History) runs() string {
	return joined(slices.Sorted(maps.Keys(h.Runs)), func(status string) string { return fmt.Sprint(h.Runs[status], " ", status) })
}

func (h *History) opening() string {
	return joined(h.Opening, func(held Holding) string { return held.ReleaseID })
}

func (s Stretch) cells(h *History) []string {
	return []string{h.AgentID, h.Environment, moment(s.Start), cmp.Or(moment(s.End), "still open"), s.Length.String(), s.InPeriod.String()}
}

func (e *Exception) causes() string {
	return joined(e.Causes, func(c *Cause) string { return fmt.Sprintf("%d %s (%s)", c.Runs, c.Status, c.Reason) })
}

func (e *Exception) gates() string {
	const shown = 10
	if e.GateCount > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(e.Gates[:shown], ", "), e.GateCount-shown)
	}
	return strings.Join(e.Gates, ", ")
}

func (r *Release) delivered() string {
	if r.Delivery == nil {
		return "not in full"
	}
	return r.Delivery.String()
}

func (r *Release) evaluated() string {
	if r.Evaluation == nil {
		return ""
	}
	return r.Evaluation.String()
}

func (r Revocation) subjects() string {
	contracts := joined(r.Contracts, func(digest string) string { return "contract " + record.Short(digest) })
	keys := joined(r.KeyIDs, func(kid string) string { return "key " + kid })
	if contracts != "" && keys != "" {
		contracts += ", "
	}
	return contracts + keys
}

func (t *Table) addChanges(h *History, r *Release, effect string, changes []contract.Change) {
	for _, c := range changes {
		t.add(h.AgentID, h.Environment, r.ReleaseID, effect, strings.TrimSpace(fmt.Sprint(c.Kind, " ", c.Name, " ", c.Detail)), c.Old, c.New)
	}
}

func (t *Table) addRotations(d document.Deployment, rotations []Rotation) {
	for _, r := range rotations {
		t.add(d.AgentID, d.Environment, moment(r.Time), r.Role, strings.Join(r.Added, ", "), strings.Join(r.Removed, ", "), r.Submitter)
	}
}
