package main

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

type backupCmd struct {
	Dir string `arg:"" help:"A folder that is absent or empty, or that holds an earlier backup of this store. It will hold private keys."`
}

func (c *backupCmd) Run(a *app) error {
	if a.Stack != "" {
		return usagef("backup is for the embedded store: a stack's keys cannot leave KMS, and Object Lock keeps its evidence; replicate the evidence bucket to outlive the account")
	}
	if _, err := a.open(); err != nil {
		return err
	}
	copied, err := backup.Take(a.ctx, a.store, c.Dir)
	if _, damaged := errors.AsType[*ledger.Fault](err); damaged {
		err = fmt.Errorf("%w; the backup stays at its last checkpoint. If %s passes, remove the damaged file from %s and repeat", err, a.command("audit"), c.Dir)
	}
	if err != nil {
		return asCopyExit(err)
	}
	if a.JSON {
		return a.printJSON(copied)
	}
	a.say("OK  %s holds the store as of %d leaves, and has passed an audit. Objects written: %d.", c.Dir, copied.Size, copied.Written)
	a.next("keep it on another disk, and as safe as the store: it holds the private keys")
	return nil
}

// asCopyExit tells a copy that was refused, or found damage, from a disk that failed.
func asCopyExit(err error) error {
	if _, damaged := errors.AsType[*ledger.Fault](err); damaged || errors.Is(err, embedded.ErrUnsuitable) {
		return &exit{exitRefused, err}
	}
	return asExit(err)
}
