package main

import (
	"cmp"
	"fmt"

	"github.com/rollcall/rollcall/lib/query"
)

type evidenceHeldCmd struct {
	deploymentArgs
	Gate string `help:"One gate's instance id."`
	At   string `placeholder:"TIME" help:"An RFC 3339 time, 2h ago, or the end of a day. The default is now."`
}

func (c *evidenceHeldCmd) Run(a *app) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	h, err := query.HeldAt(a.ctx, p, c.deployment(), c.Gate, c.At)
	if err != nil {
		return a.asked(err)
	}
	if a.JSON {
		return a.printJSON(h)
	}
	a.facts(heldRows(h))
	if h.Run == nil {
		a.next(a.command("evidence", "list", "--agent="+c.Agent, "--env="+c.Env))
	} else {
		a.next(a.command("evidence", "show", number(h.Run.Index)))
	}
	return nil
}

func heldRows(h *query.Held) [][]string {
	holding := func(held query.Holding) string {
		return fmt.Sprintf("release %s, contract %s", held.ReleaseID, cmp.Or(held.ContractSHA256, "none"))
	}
	rows := [][]string{row("at", clock(h.At)), row("state", h.State), row("cause", h.Cause)}
	for _, held := range h.Releases {
		rows = append(rows, row("admitted", holding(held)))
	}
	if h.Run != nil {
		rows = append(rows, row("last run", h.Run.Status+" at "+clock(h.Run.Time)), row("gates by release", h.Proved.String()))
	}
	if h.Gate == nil {
		for _, state := range query.GateStates {
			if h.Gates[state] > 0 {
				rows = append(rows, row("gates "+query.GateWords(state), number(h.Gates[state])))
			}
		}
		return rows
	}
	if rows = append(rows, row("gate", h.Gate.Name+": "+query.GateWords(h.Gate.State))); !h.Gate.Expected {
		rows = append(rows, row("expected", "no: that run's inventory does not list it"))
	}
	if h.Attested != nil {
		rows = append(rows, row("attested", holding(*h.Attested)))
	}
	return rows
}
