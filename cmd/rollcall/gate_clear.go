package main

import (
	"errors"

	"github.com/rollcall/rollcall/lib/sidecar"
)

type gateClearCmd struct {
	Dir string `required:"" env:"ROLLCALL_DIR" placeholder:"DIR" help:"The sidecar's own --dir. The sidecar may be running."`
}

func (c *gateClearCmd) Run(a *app) error {
	var count int
	err := sidecar.Clear(c.Dir, func(incidents []sidecar.Incident) error {
		if count = len(incidents); a.JSON {
			return a.printJSON(map[string]any{"incidents": incidents})
		}
		if count > 0 {
			rows := [][]string{row("TAMPERING FOUND", "THE ENGINE HELD CONTRACT")}
			for _, incident := range incidents {
				found := "before the upgrade"
				if incident.FoundAt != "" {
					found = clock(incident.FoundAt)
				}
				rows = append(rows, row(found, incident.ContractSHA256))
			}
			a.table(rows...)
		}
		return a.stdout.err // what nobody saw is not cleared
	})
	switch {
	case errors.Is(err, sidecar.ErrFoundAgain):
		return refusef("%w; run this again to see it", err)
	case err != nil || a.JSON:
	case count == 0:
		a.say("Nothing to clear: %s records no tampering.", c.Dir)
	default:
		a.say("Cleared.")
		a.say("The ledger has this tampering only if a run was made since it was found. If none was, keep the lines above.")
	}
	return err
}
