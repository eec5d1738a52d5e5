package main

import (
	"github.com/rollcall/rollcall/lib/port"
)

type deadLettersCmd struct {
	Action string     `arg:"" enum:"redrive,drop" help:"redrive or drop."`
	Queue  port.Topic `arg:"" enum:"materialize,verify,evidence" help:"materialize, verify or evidence."`
}

func (c *deadLettersCmd) Run(a *app) error {
	if a.Stack != "" {
		return usagef("a stack's dead letters are in SQS; use aws sqs start-message-move-task or aws sqs purge-queue")
	}
	if _, err := a.openWritable(); err != nil {
		return err
	}
	do, done := a.store.Redrive, "Queued again"
	if c.Action == "drop" {
		do, done = a.store.DropDeadLetters, "Dropped"
	}
	count, err := do(a.ctx, c.Queue)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(map[string]int64{"messages": count})
	}
	a.say("%s: %d.", done, count)
	a.next(a.command("doctor"))
	return nil
}
