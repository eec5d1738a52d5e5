package main

import (
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/query"
)

type rollbackCmd struct {
	deploymentArgs
	Key     string `required:"" placeholder:"KEY" help:"A private key with the role manifest."`
	To      string `placeholder:"RELEASE" help:"The release to go back to. The default is the one before the current, and a repeat then changes nothing."`
	Overlap string `default:"1h" placeholder:"DURATION" help:"How long the current release stays valid, unless its gates have stopped (default: ${default})."`
}

func (c *rollbackCmd) Run(a *app) error {
	d, err := c.checked()
	if err != nil {
		return err
	}
	overlap, ok := query.ParseDuration(c.Overlap)
	if !ok {
		return usagef("--overlap: want a length of time such as 0s, 30m or 2h, got %s", document.Quote(c.Overlap))
	}
	o, err := a.operator(c.Key)
	if err != nil {
		return err
	}
	changes := o.Rollback(a.ctx, d, c.To, overlap)
	next := []string{"move the gates back, submit an inventory that says so, and run " + a.verifyCommand(d)}
	if changes[0].Status == pipeline.Unchanged {
		next = append(next, "to go further back, name the release with --to")
	}
	return a.report(changes, nil, next...)
}
