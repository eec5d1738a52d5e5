package main

import (
	"slices"

	"github.com/rollcall/rollcall/lib/doctor"
	"github.com/rollcall/rollcall/lib/document"
)

type doctorCmd struct{}

func (c *doctorCmd) Run(a *app) error {
	findings, err := c.examine(a)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(findings, doctor.Finding.Failed); i >= 0 {
		err = refusef("%s: %s", findings[i].Check, findings[i].Detail)
	}
	if a.JSON {
		return document.First(a.printJSON(findings), err)
	}
	rows := [][]string{row("CHECK", "STATUS", "DETAIL")}
	var steps []string
	for _, f := range findings {
		if rows = append(rows, row(f.Check, f.Status, f.Detail)); f.Mend != "" {
			steps = append(steps, f.Check+": "+f.Mend)
		}
	}
	a.table(rows...)
	if err == nil {
		steps = append(steps, a.command("status"))
	}
	a.next(steps...)
	return err
}

func (c *doctorCmd) examine(a *app) ([]doctor.Finding, error) {
	p, err := a.openWritable()
	if err != nil {
		return nil, err
	}
	if a.stack == nil {
		return doctor.WithStopped(doctor.Embedded(a.ctx, p), a.store.StoppedHolders()), nil
	}
	return doctor.Stack(a.ctx, p, a.stack), nil
}
