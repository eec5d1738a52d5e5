package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
)

type statusCmd struct{}

func (c *statusCmd) Run(a *app) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	standings, err := p.Status(a.ctx)
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(standings)
	}
	if len(standings) == 0 {
		a.say("No deployment has been submitted.")
		a.next(a.command("scaffold", "AGENT", "--env", "ENV"))
		return nil
	}
	rows := [][]string{row("AGENT", "ENV", "RELEASE", "CONTRACT", "STATUS", "REASON", "LAST RUN", "GATES PROVED")}
	for _, s := range standings {
		age := ""
		if s.LastRun != "" {
			age = document.Roughly(time.Since(s.LastRun.Instant()).Round(time.Second)) + " ago"
		}
		rows = append(rows, row(s.AgentID, s.Environment, s.ReleaseID, record.Short(s.ContractSHA256), s.Status, s.Reason, age, s.Releases.String()))
	}
	a.table(rows...)
	a.printCaveats(standings)
	if i := slices.IndexFunc(standings, pipeline.Standing.NeedsAttention); i >= 0 {
		a.next(a.stepFor(standings[i].Deployment))
	} else {
		a.next(a.command("evidence", "list"))
	}
	return nil
}

// printCaveats says what a row of the table would leave a reader to assume.
func (a *app) printCaveats(standings []pipeline.Standing) {
	var lines []string
	for _, s := range standings {
		for _, caveat := range s.Caveats() {
			lines = append(lines, s.String()+": "+caveat)
		}
	}
	if len(lines) > 0 {
		a.say("")
	}
	for _, line := range lines[:min(len(lines), problemsShown)] {
		a.say("%s", line)
	}
	if len(lines) > problemsShown {
		a.say("and %d more, which --json lists", len(lines)-problemsShown)
	}
}

// stepFor advises a run only once there is something to verify: an earlier one
// would be an ERROR, and stay in the ledger.
func (a *app) stepFor(d document.Deployment) string {
	switch newest, err := a.pipeline.Newest(a.ctx, d); {
	case err != nil: // the run will say what is wrong
	case newest == nil:
		return fmt.Sprintf("sign and submit the trust policy of %s", d)
	case len(newest.Releases) == 0:
		return fmt.Sprintf("sign the profile of %s, make its manifest with rollcall manifest, and submit them", d)
	case newest.Inventory == nil:
		return fmt.Sprintf("start the gates of %s, and list them with rollcall inventory", d)
	}
	return a.verifyCommand(d)
}
