package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// problemsShown keeps a fleet-wide fault readable. The record has them all.
const problemsShown = 20

func (a *app) printResult(r *pipeline.Result) {
	title := fmt.Sprintf("%s  %s in %s", r.Status, r.AgentID, r.Environment)
	switch {
	case r.Status == readback.Pass && !r.RolledOut:
		title += ", but the rollout of " + r.ReleaseID + " is incomplete"
	case r.ReleaseID != "":
		title += ", release " + r.ReleaseID
	}
	a.say("%s", title)
	switch {
	case r.RolledOut:
		a.say("%d of %d gates proved that they hold the exact, active contract.", len(r.Checked), len(r.Checked))
	case r.Status == readback.Pass:
		a.say("%d of %d gates proved that they hold the exact contract of an active release.", len(r.Checked), len(r.Checked))
	default:
		a.say("%s: %s", r.Reason, r.Detail)
	}
	if r.Releases.Overlapping() {
		a.say("Gates by release: %s.", r.Releases)
	}
	for _, warning := range r.Warnings {
		a.say("%s", warning)
	}
	for _, holders := range r.Revoked {
		a.printHolders(holders)
	}
	rows := problemRows(&r.Problems)
	if len(rows) == 0 {
		return
	}
	a.say("")
	a.table(append([][]string{row("GATE", "PROBLEM", "DETAIL")}, rows[:min(len(rows), problemsShown)]...)...)
	if len(rows) > problemsShown {
		a.say("and %d more, which --json lists", len(rows)-problemsShown)
	}
}

func (a *app) printHolders(h record.Holders) {
	for _, sentence := range h.Sentences(problemsShown) {
		a.say("%s", sentence)
	}
}

func problemRows(p *readback.Problems) [][]string {
	var rows [][]string
	for _, d := range p.Differences {
		if len(d.Expected) == 64 && len(d.Observed) == 64 && record.Short(d.Expected) != record.Short(d.Observed) {
			d.Expected, d.Observed = record.Short(d.Expected)+"…", record.Short(d.Observed)+"…"
		}
		rows = append(rows, row(d.Instance, d.Field, fmt.Sprintf("expected %q, observed %q", d.Expected, d.Observed)))
	}
	refuted := map[string]bool{}
	for _, token := range p.Invalid {
		refuted[token.Instance] = true
		rows = append(rows, row(token.Instance, token.Reason, token.Detail))
	}
	for _, name := range p.Missing {
		if !refuted[name] {
			rows = append(rows, row(name, "missing", "gave no readback"))
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	// In an overlap each gate answers several challenges, and may fail each in the same way.
	return slices.CompactFunc(rows, slices.Equal)
}

var advice = map[string]string{
	readback.ReasonMismatched:        "mend or replace the gates above, or list new ones in the inventory",
	readback.ReasonMissing:           "start the missing gates, or submit an inventory without them",
	readback.ReasonReplay:            "find out why a jti was used twice: a gate's generator is broken, or its key has leaked",
	pipeline.ReasonUnknownDeployment: "check the names against rollcall status, or submit the deployment's documents",
	pipeline.ReasonIdle:              "submit an inventory once the deployment has gates again",
	pipeline.ReasonIdleUnchecked:     "let the collector answer while there are no gates, so that a forgotten gate is found",
	pipeline.ReasonUnaccounted:       "stop what runs at that address, or mend its sidecar and list it in the inventory",
	pipeline.ReasonStalled:           "make sure that nothing suspends the verifier",
	pipeline.ReasonCredentials:       "store the collector's credentials with rollcall credentials set",
	pipeline.ReasonReplayStore:       "see what the replay store needs with rollcall doctor",
	pipeline.ReasonTrustUnavailable:  "check the store with rollcall audit",
	pipeline.ReasonSuperseded:        "let the newer documents reach the gates",
	challenge.Unreachable:            "check that the collector is up, and that it trusts the client certificate",
	challenge.Untrusted:              "put the collector's CA in the trust policy's ca_bundle_pem",
	string(trust.Missing):            "submit the missing document",
	string(trust.OutsidePeriod):      "sign and submit a newer version of that document",
	string(trust.UnauthorizedSigner): "sign that document again with a key that holds its role",
	string(trust.ContractExpired):    "release a new profile",
	string(trust.ContractRevoked):    "release a new profile, or roll back",
	string(trust.RootRemoved):        "review the trust policy, sign it with a current root and submit it",
	string(trust.Retired):            "to bring it back, submit a higher policy version without retired",
	string(trust.KeyRevoked):         "replace the key, and submit what it signed or attested again",
	string(trust.ReleaseNotActive):   "move those gates to the current release, and submit a new inventory",
}

func (a *app) advise(r *pipeline.Result) {
	var steps []string
	if slices.ContainsFunc(r.Differences, func(d readback.Difference) bool { return d.Observed == readback.EngineAltered }) {
		steps = append(steps, "find out who changed the engine, and run rollcall gate clear at that gate")
	}
	if r.Status != readback.Pass {
		steps = append(steps, cmp.Or(advice[r.Reason], "mend the cause above")+"; then "+a.verifyCommand(r.Deployment))
	} else if !r.RolledOut {
		steps = append(steps, "move the other gates to "+r.ReleaseID+" before their overlap ends, and submit an inventory that says so")
	}
	if r.RecordSHA256 != "" {
		steps = append(steps, "see the evidence with "+a.command("evidence", "show", record.Short(r.RecordSHA256)))
	}
	a.next(steps...)
}
