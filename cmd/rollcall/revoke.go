package main

import (
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/operate"
)

type revokeCmd struct {
	Agent      string   `arg:"" optional:"" help:"The agent's id."`
	Env        string   `help:"The environment."`
	Everywhere bool     `help:"In place of an agent: every deployment that has ever listed the key."`
	Current    bool     `help:"Revoke the contract of the current release."`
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
		return a.report(o.Revoke(a.ctx, d, r), nil, "see the gates let go with "+a.verifyCommand(d), "replace what was revoked, or roll back")
	}
	changes, err := o.RevokeEverywhere(a.ctx, r.Reason, r.Keys)
	if err != nil {
		return asExit(err)
	}
	return a.report(changes, nil, "replace the key in each of these deployments, and sign again what it signed")
}

func (c *revokeCmd) revocation(a *app) (operate.Revocation, error) {
	r := operate.Revocation{Reason: c.Reason, Current: c.Current, Keys: c.Kid}
	contracts := c.Current || len(c.Contract) > 0
	switch {
	case c.Everywhere && (c.Agent != "" || c.Env != "" || contracts):
		return r, usagef("--everywhere revokes keys, and takes no agent, environment or contract")
	case !c.Everywhere && (c.Agent == "" || c.Env == ""):
		return r, usagef("give AGENT and --env, or --everywhere")
	case !contracts && len(c.Kid)+len(c.PublicKey) == 0:
		return r, usagef("say what to revoke: --current, --contract, --kid or --public-key")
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
