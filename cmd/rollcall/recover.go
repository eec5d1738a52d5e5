package main

import (
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
)

type recoverCmd struct {
	Reason string `required:"" help:"What happened, for the ledger."`
}

func (c *recoverCmd) Run(a *app) error {
	if err := document.CheckIdentifier("--reason", c.Reason); err != nil {
		return &exit{exitUsage, err}
	}
	p, err := a.openWritable()
	if err == nil && a.store != nil {
		err = a.store.RemakeDatabase()
	}
	if err != nil {
		return err
	}
	loss, err := p.Recover(a.ctx, actor(), c.Reason)
	if err != nil {
		return fmt.Errorf("%w; nothing was recovered, and rollcall doctor says what to mend first", err)
	}
	// Also with no loss, so that a repeat finishes what a crash cut short.
	if a.store != nil {
		err = document.First(p.Ledger.Sync(a.ctx), p.Sweep(a.ctx))
	} else {
		err = a.stackClient().AwaitRecoveries(a.ctx)
	}
	if err != nil {
		return fmt.Errorf("logging the recovery: %w", err)
	}
	if a.JSON {
		return a.printJSON(map[string]bool{"recovered": loss != nil})
	}
	if loss == nil {
		a.say("The replay store needs no recovery.")
	} else {
		a.say("Recovered the replay store: %s. The ledger has a record of this.", loss.Cause)
	}
	a.next(a.command("audit"))
	return nil
}
