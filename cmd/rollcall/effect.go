package main

import (
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
)

// printEffect names the gates that a change stops, now or when an overlap ends. A
// failure to find them goes to standard error, with --json too.
func (a *app) printEffect(d document.Deployment, e pipeline.Effect) {
	if e.Unknown != "" {
		a.warn("%s: the change stands, but which gates it stops could not be worked out: %s", d, e.Unknown)
	}
	if a.JSON {
		return
	}
	for _, r := range e.Stops {
		a.printGates(r, "STOPS  %s in %s, release %s: its gates fail closed (%s): %s", d.AgentID, d.Environment, r.ReleaseID, r.State, r.Detail)
	}
	for _, r := range e.Ends {
		a.printGates(r, "OVERLAP  %s in %s, release %s: gates that have not moved by %s stop then", d.AgentID, d.Environment, r.ReleaseID, clock(r.Until))
	}
}

// printGates prints a heading, and under it what the inventory says of a release's gates.
func (a *app) printGates(r pipeline.ReleaseGates, heading string, args ...any) {
	a.say("")
	a.say(heading, args...)
	switch {
	case r.Gates == nil:
		a.say("  No inventory could be read to name its gates.")
	case r.Gates.Count > 0:
		a.say("  On it, by the inventory: %s", someGates(r.Gates))
	case r.Unstated == nil:
		a.say("  The inventory lists no gate on it.")
	}
	if r.HeldTo {
		a.say("  Held to it before this, since the inventory states no release: %s", someGates(r.Unstated))
	} else if r.Unstated != nil {
		a.say("  Possibly on it, since the inventory states no release: %s", someGates(r.Unstated))
	}
}

func someGates(g *pipeline.Gates) string {
	names := strings.Join(g.Names, ", ")
	if more := g.Count - len(g.Names); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}
