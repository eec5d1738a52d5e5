package main

import (
	"slices"
	"sync"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

type submitCmd struct {
	Files []string `arg:"" name:"file" help:"Signed documents and an authority envelope, in any order."`
	Wait  bool     `help:"Then verify each deployment until it passes or its settle window ends, and exit with the worst verdict."`
	Force bool     `help:"Admit a document even if a running gate may be too old to read it. Such a gate hears of nothing more, and fails closed within a head's lifetime."`
}

func (c *submitCmd) Run(a *app) error {
	var files []pipeline.File
	for _, path := range author.WithNotes(c.Files) {
		data, err := author.ReadFile(path)
		if err != nil {
			return err
		}
		files = append(files, pipeline.File{Name: path, Data: data, Force: c.Force})
	}
	front, err := a.front()
	if err != nil {
		return err
	}
	outcomes, err := front.Submit(a.ctx, files, actor())
	if !a.JSON {
		a.printOutcomes(outcomes)
	}
	var deployments []document.Deployment
	for _, outcome := range outcomes {
		a.printEffect(outcome.Deployment, outcome.Effect)
		switch {
		case outcome.Status == record.Refused:
			a.warn("%s: %s", outcome.File, outcome.Detail)
			err = document.First(err, &exit{status: exitRefused})
		case outcome.Status == pipeline.Skipped && outcome.Detail != "":
			a.warn("%s: %s", outcome.File, outcome.Detail)
			err = document.First(err, &exit{status: exitError})
		case outcome.AgentID != "" && !slices.Contains(deployments, outcome.Deployment):
			deployments = append(deployments, outcome.Deployment)
		}
	}
	var results []*pipeline.Result
	if err == nil && c.Wait {
		results = make([]*pipeline.Result, len(deployments))
		var waiting sync.WaitGroup
		for i, d := range deployments {
			waiting.Go(func() { results[i] = a.verify(front, d, true, nil) })
		}
		waiting.Wait()
		err = exitFor(results...)
	}
	a.sweep()
	if a.JSON {
		return document.First(a.printJSON(map[string]any{"outcomes": outcomes, "results": results}), err)
	}
	for _, result := range results {
		a.say("")
		a.printResult(result)
		a.advise(result)
	}
	if err == nil && !c.Wait && len(deployments) > 0 {
		steps := make([]string, len(deployments))
		for i, d := range deployments {
			steps[i] = a.stepFor(d)
		}
		a.next(steps...)
	}
	return err
}

func (a *app) printOutcomes(outcomes []pipeline.Outcome) {
	if len(outcomes) == 0 {
		return
	}
	rows := [][]string{row("FILE", "TYPE", "STATUS", "NOTE")}
	for _, o := range outcomes {
		note := o.Reason
		switch {
		case o.ContractSHA256 != "":
			note = "contract " + o.ContractSHA256
		case o.Type == trust.TypeRoot && o.AgentID != "":
			note = o.String()
		case o.Status == record.Admitted && o.Admission > 0:
			note = "admission " + number(o.Admission)
		}
		rows = append(rows, row(o.File, string(o.Type), o.Status, note))
	}
	a.table(rows...)
}
