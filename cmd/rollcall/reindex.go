package main

import (
	"errors"

	"github.com/rollcall/rollcall/lib/ledger"
)

type reindexCmd struct {
	AcceptLoss bool `help:"Go on although the index has seen leaves that the log lacks. An audit then shows that only with a kept checkpoint."`
}

func (c *reindexCmd) Run(a *app) error {
	p, err := a.openWritable()
	if err != nil {
		return err
	}
	// The index is made from the tiles. Only a stack's functions may write those.
	if checkpoint, unreadable := p.Checkpoint(a.ctx); unreadable == nil && a.store != nil {
		if err := p.Ledger.RebuildTiles(a.ctx, checkpoint); err != nil {
			a.warn("missing tiles, if any, could not be rebuilt: %v", err)
		}
	}
	if err := p.Ledger.CheckNothingLost(a.ctx); errors.Is(err, ledger.ErrLost) {
		if !c.AcceptLoss {
			return refusef("%v; put the missing objects back, or keep the output of %s and add --accept-loss", err, a.command("audit"))
		}
	} else if err != nil {
		return err
	}
	done, err := p.Ledger.Reindex(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(done)
	}
	a.say("Indexed %d leaves again. Wrong rows removed: %d.", done.Leaves, done.Removed)
	a.next(a.command("audit"))
	return nil
}
