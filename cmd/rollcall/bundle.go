package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/aws"
)

type evidenceBundleCmd struct {
	Agent []string `required:"" sep:"none" help:"The agent's id. Repeat it for several agents in the one environment."`
	Env   string   `required:"" help:"The environment."`
	Out   string   `required:"" placeholder:"FILE" help:"Where to write the bundle."`
	periodFlags
	Checkpoint string `placeholder:"FILE" help:"A checkpoint that the auditor saved earlier. The bundle will prove that the log only grew since."`
}

func (c *evidenceBundleCmd) Run(a *app) error {
	selection, err := c.selection(a)
	if err != nil {
		return err
	}
	p := a.pipeline
	keys, err := pipeline.PublicKeys(a.ctx, p.LedgerKeys)
	if err != nil {
		return err
	}
	write := func() error {
		return author.ReplaceFile(c.Out, func(w io.Writer) error {
			return audit.WriteBundle(a.ctx, w, p.Ledger, p.Objects, keys, selection)
		})
	}
	// A past period usually has a later leaf to end it, and needs no right to write.
	if err = audit.ErrUnsealed; c.Until != "" && selection.Until.Before(time.Now()) {
		err = write()
	}
	if errors.Is(err, audit.ErrUnsealed) {
		if err := a.seal(selection.Deployments); err != nil {
			return err
		}
		err = write()
	}
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(map[string]string{"file": c.Out})
	}
	a.say("Wrote %s.", c.Out)
	check := []string{"audit", c.Out, "--root-key", "root.pub", "--ledger-key", "ledger.pub"}
	if c.Checkpoint != "" {
		check = append(check, "--checkpoint", c.Checkpoint)
	}
	a.next("send the root and ledger keys by another way: "+a.command("keys", "root")+"; "+a.command("keys", "ledger"),
		"the auditor runs: "+a.command(check...))
	return nil
}

func (a *app) seal(deployments []document.Deployment) error {
	front, err := a.front()
	for _, d := range deployments {
		if err == nil {
			err = front.Seal(a.ctx, d, actor())
		}
	}
	if aws.IsDenied(err) {
		return fmt.Errorf("a bundle up to now needs the right to ask for a seal; give an --until before the deployment's last record: %w", err)
	}
	return err
}

func (c *evidenceBundleCmd) selection(a *app) (s audit.Selection, err error) {
	if s.Since, s.Until, err = c.period(); err != nil {
		return s, err
	}
	if s.Saved, err = readCheckpoint(c.Checkpoint); err != nil {
		return s, err
	}
	p, err := a.open()
	if err != nil {
		return s, err
	}
	for _, agent := range c.Agent {
		d := document.Deployment{AgentID: agent, Environment: c.Env}
		// Sealing a mistyped name would put it in the ledger for good.
		if _, known, err := p.Ledger.LatestOf(a.ctx, d, ""); err != nil {
			return s, err
		} else if !known {
			return s, refusef("the ledger has no evidence of %s; see %s", d, a.command("status"))
		}
		s.Deployments = append(s.Deployments, d)
	}
	return s, nil
}

// readCheckpoint returns nil where no file is named.
func readCheckpoint(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	return author.ReadCheckpoint(path)
}
