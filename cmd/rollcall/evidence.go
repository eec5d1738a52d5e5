package main

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/query"
)

type evidenceCmd struct {
	List   evidenceListCmd   `cmd:"" help:"List the ledger's leaves, oldest first."`
	Show   evidenceShowCmd   `cmd:"" help:"Show one record."`
	Export evidenceExportCmd `cmd:"" help:"Write leaves to standard output."`
	Bundle evidenceBundleCmd `cmd:"" help:"Write a deployment's evidence to one file that can be audited offline."`
	Held   evidenceHeldCmd   `cmd:"" help:"Show what a deployment, or one gate, held at a moment."`
}

type evidenceListCmd struct {
	filterFlags
	Limit *int `placeholder:"N" help:"Only the newest N; 0 is all. The default is 50, or all with --json."`
}

func (c *evidenceListCmd) Run(a *app) error {
	limit := 50
	if c.Limit != nil {
		limit = *c.Limit
	} else if a.JSON {
		limit = 0
	}
	if limit < 0 {
		return usagef("--limit must not be negative")
	}
	leaves, more, err := c.newest(a, limit)
	if err != nil {
		return err
	}
	if a.JSON {
		return query.WriteJSONLines(a.stdout, leaves)
	}
	last, err := a.printLeaves(leaves)
	switch {
	case err != nil:
		return err
	case last == nil:
		a.say("No evidence matches.")
		a.next(a.command("status"))
		return nil
	case more:
		a.say("These are the newest %d; --limit 0 lists all.", limit)
	}
	a.next(a.command("evidence", "show", number(last.Index)))
	return nil
}

// newest yields the last limit leaves, or all for 0, and reports whether there are more.
func (f filterFlags) newest(a *app, limit int) (leaves iter.Seq2[ledger.Leaf, error], more bool, err error) {
	search, err := f.search(a)
	if err != nil {
		return nil, false, err
	}
	if limit == 0 {
		return search.All(a.ctx, query.Oldest), false, nil
	}
	var kept []ledger.Leaf
	for leaf, err := range search.All(a.ctx, query.Newest) {
		if err != nil {
			return nil, false, err
		}
		if more = len(kept) == limit; more {
			break
		}
		kept = append(kept, leaf)
	}
	return func(yield func(ledger.Leaf, error) bool) {
		for _, leaf := range slices.Backward(kept) {
			if !yield(leaf, nil) {
				return
			}
		}
	}, more, nil
}

// printLeaves prints a table for each thousand, so that memory stays bounded.
func (a *app) printLeaves(leaves iter.Seq2[ledger.Leaf, error]) (last *ledger.Leaf, err error) {
	rows := [][]string{row("INDEX", "TIME", "KIND", "AGENT", "ENV", "ADMITTED", "STATUS", "REASON")}
	for leaf, err := range leaves {
		if err != nil {
			return nil, err
		}
		if len(rows) > 1000 {
			a.table(rows...)
			rows = rows[:1]
		}
		last = &leaf
		rows = append(rows, row(number(leaf.Index), clock(leaf.Time), leaf.Kind, leaf.AgentID, leaf.Environment, leaf.ReleaseID, leaf.Status, leaf.Reason))
	}
	if last != nil {
		a.table(rows...)
	}
	return last, nil
}

type evidenceExportCmd struct {
	Format string `enum:"csv,jsonl,oscal,ocsf" default:"csv" help:"csv, jsonl, oscal (assessment results) or ocsf (compliance findings)."`
	filterFlags
}

func (c *evidenceExportCmd) Run(a *app) error {
	search, err := c.search(a)
	if err != nil {
		return err
	}
	if a.JSON && c.Format == "csv" {
		c.Format = "jsonl"
	}
	count, told := 0, time.Now()
	err = search.Export(a.ctx, a.stdout, c.Format, func(leaf ledger.Leaf) {
		if count++; time.Since(told) > 2*time.Second {
			a.warn("exported so far: %d, up to %s", count, clock(leaf.LoggedAt))
			told = time.Now()
		}
	})
	if err == nil {
		a.warn("exported: %d", count)
	} else if count > 0 {
		err = fmt.Errorf("the export is incomplete: %w", err)
	}
	return asFlag(err)
}
