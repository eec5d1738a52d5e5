package main

import (
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/operate"
)

type revokeCmd struct {
	Agent      string   `arg:"" optional:"" help:"The agent's id."`
	Env        string   `help:"The environment."`
	Everywhere bool     `help:"In place of an agent: every deployment that has ever listed the key."`
	Current    bool     `help:"Revoke the contract of the current release. It exits 3 if another release is still active."`
	All        bool     `help:"Revoke the contracts of the current release and of every running overlap."`
	Release    []string `sep:"none" help:"A release whose contract to revoke, active or not."`
	Contract   []string `placeholder:"SHA256" help:"A contract to revoke: its digest, or the first 12 digits."`
	Kid        []string `sep:"none" help:"A key to revoke, by its id or thumbprint."`
	PublicKey  []string `placeholder:"FILE" sep:"none" help:"A key to revoke, whatever its id is."`
	Reason     string   `required:"" help:"Why. It is signed, and kept for good."`
	Key        []string `required:"" placeholder:"KEY" sep:"none" help:"A private key with the role revocation. Repeat it where deployments have their own."`
}

func (c *revokeCmd) Run(a *app) error {
	r, err := c.revocation(a)
	if err != nil {
		return err
	}
	var d document.Deployment
	if !c.Everywhere {
		if d, err = (deploymentArgs{c.Agent, c.Env}).checked(); err != nil {
			return err
		}
	}
	o, err := a.operator(c.Key...)
	if err != nil {
		return err
	}
	if !c.Everywhere {
		changes := o.Revoke(a.ctx, d, r)
		err := a.report(changes, nil, "see the gates let go with "+a.verifyCommand(d), "replace what was revoked, or roll back")
		return document.First(err, c.checkRemaining(changes[0].Remaining))
	}
	changes, err := o.RevokeEverywhere(a.ctx, r.Reason, r.Keys)
	if err != nil {
		return asExit(err)
	}
	return a.report(changes, nil, "replace the key in each of these deployments, and sign again what it signed")
}

// checkRemaining keeps --current and --all from succeeding while the agent runs on.
// Whoever names a release or a contract has chosen to leave the others.
func (c *revokeCmd) checkRemaining(r *operate.Remaining) error {
	switch {
	case r == nil:
		return nil
	case r.Unchecked != "":
		return fmt.Errorf("the revocation stands, but what still runs could not be worked out: %s", r.Unchecked)
	case len(r.Active) == 0 || !c.Current && !c.All:
		return nil
	}
	ids := make([]string, len(r.Active))
	for i, release := range r.Active {
		ids[i] = release.ReleaseID
	}
	return &exit{exitInsufficient, fmt.Errorf("still active: release %s; to stop the agent, repeat this with --all", strings.Join(ids, ", "))}
}

func (a *app) printRemaining(r *operate.Remaining) {
	if r == nil {
		return
	}
	for _, release := range r.Active {
		if release.Until == "" {
			a.printGates(release, "STILL ACTIVE  release %s, the current one", release.ReleaseID)
		} else {
			a.printGates(release, "STILL ACTIVE  release %s, until its overlap ends at %s", release.ReleaseID, clock(release.Until))
		}
	}
	if len(r.Active) == 0 && r.Unchecked == "" {
		a.say("")
		a.say("No release is active any more.")
	}
}

func (c *revokeCmd) revocation(a *app) (operate.Revocation, error) {
	r := operate.Revocation{Reason: c.Reason, Current: c.Current, All: c.All, Releases: c.Release, Keys: c.Kid}
	contracts := r.NamesContracts() || len(c.Contract) > 0
	switch {
	case c.Everywhere && (c.Agent != "" || c.Env != "" || contracts):
		return r, usagef("--everywhere revokes keys, and takes no agent, environment, release or contract")
	case !c.Everywhere && (c.Agent == "" || c.Env == ""):
		return r, usagef("give AGENT and --env, or --everywhere")
	case !contracts && len(c.Kid)+len(c.PublicKey) == 0:
		return r, usagef("say what to revoke: --current, --all, --release, --contract, --kid or --public-key")
	}
	if err := document.CheckIdentifier("--reason", c.Reason); err != nil {
		return r, &exit{exitUsage, err}
	}
	for _, typed := range c.Contract {
		digest, err := a.contractDigest(typed)
		if err != nil {
			return r, err
		}
		r.Contracts = append(r.Contracts, digest)
	}
	keys, err := readPublicKeys(c.PublicKey)
	for _, key := range keys {
		r.Keys = append(r.Keys, key.Thumbprint())
	}
	return r, err
}
