package query

import (
	"context"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

const (
	passed = string(readback.Pass)
	failed = string(readback.Fail)

	maxGatesNamed = 100
)

// Exception lasts from a run that did not pass until one that does. Its causes and
// gates are those of its runs in the period, and of the last run before that.
type Exception struct {
	Stretch
	EndedBy   string   `json:"ended_by,omitzero"`      // pass, gate_removed, idle or retirement
	Removed   []string `json:"removed_gates,omitzero"` // the first hundred that left the inventory while at fault
	Causes    []*Cause `json:"causes"`
	Gates     []string `json:"gates"` // the first hundred by name
	GateCount int      `json:"gate_count"`

	runs []ledger.Leaf // with only what it takes to read their records

	lasts  []ledger.Leaf // under each admission, the last run that judged the gates, in the period or not
	ending *ledger.Leaf  // the pass that ended it
}

const (
	endedByPass    = "pass"
	endedByRemoval = "gate_removed"
)

// Cause is the runs that failed for one reason. It gives the first one's record.
type Cause struct {
	Status       string `json:"status"`
	Reason       string `json:"reason"`
	Runs         int    `json:"runs"`
	Detail       string `json:"detail,omitzero"`
	RecordSHA256 string `json:"record_sha256"`
}

func (e *Exception) add(run ledger.Leaf, w window) {
	if run.Status != string(readback.Error) {
		if n := len(e.lasts) - 1; n >= 0 && e.lasts[n].Admission == run.Admission {
			e.lasts = e.lasts[:n]
		}
		e.lasts = append(e.lasts, run)
	}
	if at := run.LoggedAt.Instant(); at.Before(w.since) {
		e.Causes, e.runs = nil, nil
	} else if !w.has(at) {
		return
	}
	i := slices.IndexFunc(e.Causes, func(c *Cause) bool { return c.Status == run.Status && c.Reason == run.Reason })
	if i < 0 {
		i, e.Causes = len(e.Causes), append(e.Causes, &Cause{Status: run.Status, Reason: run.Reason, RecordSHA256: run.RecordSHA256})
	}
	e.Causes[i].Runs++
	e.runs = append(e.runs, ledger.Leaf{Index: run.Index, Entry: ledger.Entry{RecordSHA256: run.RecordSHA256}})
}

func (e *Exception) nameGates(ctx context.Context, r record.Reader) error {
	runs := func(yield func(ledger.Leaf, error) bool) {
		for _, run := range e.runs {
			if !yield(run, nil) {
				return
			}
		}
	}
	names := map[string]bool{}
	for f, err := range streamed(ctx, runs, findingOf(r)) {
		if err != nil {
			return err
		}
		for _, name := range f.gates {
			names[name] = true
		}
		for _, c := range e.Causes {
			if c.RecordSHA256 == f.RecordSHA256 {
				c.Detail = f.detail
			}
		}
	}
	e.Gates, e.GateCount, e.runs = slices.Sorted(maps.Keys(names)), len(names), nil
	e.Gates = slices.Clone(e.Gates[:min(len(e.Gates), maxGatesNamed)])
	return nil
}

// findRemoved tells a pass that came of mending the gates from one that came of
// dropping them: a gate that was at fault in the last run to list it never proved its contract.
func (e *Exception) findRemoved(ctx context.Context, r record.Reader) error {
	lasts, ending := e.lasts, e.ending
	if e.lasts, e.ending = nil, nil; ending == nil || len(lasts) == 0 || lasts[0].Admission == ending.Admission {
		return nil
	}
	atFault := map[string]bool{}
	for _, run := range append(lasts, *ending) {
		whole, err := r.Record(ctx, run)
		if err != nil {
			return err
		}
		for _, g := range Gates(whole) {
			if g.Expected && g.atFault() {
				atFault[g.Name] = true
			} else if g.State == GateProved {
				delete(atFault, g.Name)
			}
		}
	}
	if len(atFault) > 0 {
		e.EndedBy, e.Removed = endedByRemoval, slices.Sorted(maps.Keys(atFault))[:min(len(atFault), maxGatesNamed)]
	}
	return nil
}

// finding is a run, with what its record says went wrong.
type finding struct {
	ledger.Leaf
	detail string
	gates  []string // at fault

	releases  record.Releases
	rolledOut bool
}

func (f finding) namedGates() []string { return f.gates[:min(len(f.gates), maxGatesNamed)] }

func findingOf(r record.Reader) func(context.Context, ledger.Leaf) (finding, error) {
	return func(ctx context.Context, run ledger.Leaf) (finding, error) {
		f := finding{Leaf: run}
		whole, err := r.Record(ctx, run)
		if err != nil {
			return f, err
		}
		if f.releases, f.rolledOut = whole.Releases(), whole.RolledOut(); run.Status == passed {
			return f, nil
		}
		for _, g := range Gates(whole) {
			if g.Name != "" && g.atFault() {
				f.gates = append(f.gates, g.Name)
			}
		}
		if run.Reason == pipeline.ReasonUnaccounted {
			for _, s := range whole.Run.Silent() {
				f.gates = append(f.gates, s.Address)
			}
		}
		f.detail = whole.Detail
		return f, nil
	}
}
