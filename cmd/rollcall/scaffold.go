package main

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
)

type scaffoldCmd struct {
	deploymentArgs
	Dir       string   `default:"deployment" help:"The new folder (default: ${default})."`
	Collector string   `default:"https://localhost:8443" placeholder:"URL" help:"Where the verifier reaches the collector (default: ${default})."`
	CA        string   `placeholder:"FILE" help:"The CA of the collector's certificate. Without it, a private CA and certificates are made."`
	Gate      []string `placeholder:"ID=FILE" sep:"none" help:"A gate's instance id and public key. Repeat it for each gate."`
}

func (c *scaffoldCmd) Run(a *app) error {
	s, err := c.describe(a)
	if err != nil {
		return err
	}
	if err := s.Write(c.Dir); err != nil {
		return &exit{exitRefused, err}
	}
	if a.JSON {
		return a.printJSON(map[string]string{"dir": c.Dir, "readback_issuer": author.Issuer(s.Deployment)})
	}
	a.table(row("FILE", "SAYS"),
		row(c.in("policy.yaml"), "who may sign what, and the ceiling on capabilities"),
		row(c.in("inventory.yaml"), "which gates must answer"),
		row(c.in("authority.yaml"), "the outer bound that the agent's owner approved"),
		row(c.in("goal.yaml"), "the agent's mission"),
		row(c.in("profile.yaml"), "what this release may use"))
	steps := []string{"# edit those files, then:"}
	for _, args := range c.steps("ROOT_KEY") {
		if len(c.Gate) == 0 { // the inventory will come from the orchestrator
			if slices.Contains(args, c.in("inventory.yaml")) {
				continue
			}
			args = slices.DeleteFunc(args, func(arg string) bool { return arg == c.in("inventory.signed.json") })
		}
		steps = append(steps, a.command(args...))
	}
	if len(c.Gate) == 0 {
		steps = append(steps, "# start rollcall gate beside each engine, and rollcall collector, as docs/gates.md shows; then:",
			a.command("inventory", c.Agent, "--env", c.Env, "--list", "GATES_CSV", "--tls", c.in("tls"), "--key", c.in("keys/inventory.key")),
			a.verifyCommand(s.Deployment))
	}
	a.next(steps...)
	return nil
}

func (c *scaffoldCmd) describe(a *app) (*author.Scaffold, error) {
	d, err := c.checked()
	if err != nil {
		return nil, err
	}
	s := &author.Scaffold{Deployment: d, CollectorURL: c.Collector, Gates: map[string]document.Key{}, Now: time.Now()}
	for _, flag := range c.Gate {
		name, path, ok := strings.Cut(flag, "=")
		if _, twice := s.Gates[name]; !ok || twice {
			return nil, usagef("--gate: want ID=FILE, once for each gate, got %s", document.Quote(flag))
		}
		if s.Gates[name], err = author.ReadPublicKey(path); err != nil {
			return nil, err
		}
	}
	if c.CA != "" {
		if s.CABundle, err = author.ReadCertificates(c.CA); err != nil {
			return nil, err
		}
	}
	keys, err := a.publicKeys()
	if err != nil {
		return nil, err
	}
	s.ContractKey, err = keys.Contract.Key()
	return s, err
}

// steps are the commands that take a scaffold to a published contract.
func (c *scaffoldCmd) steps(rootKey string) [][]string {
	token, certificate, key := c.in("tls/token"), c.in("tls/verifier.pem"), c.in("tls/verifier.key")
	if c.CA != "" {
		token, certificate, key = "TOKEN_FILE", "CLIENT_CERT", "CLIENT_KEY"
	}
	return append([][]string{
		{"credentials", "set", c.Agent, "--env", c.Env, "--token-file", token, "--cert", certificate, "--key", key},
		{"sign", c.in("policy.yaml"), "--key", rootKey},
		{"sign", c.in("inventory.yaml"), "--key", c.in("keys/inventory.key")},
		{"submit", c.in("policy.signed.json"), c.in("inventory.signed.json")},
	}, c.releaseSteps()...)
}

func (c *scaffoldCmd) releaseSteps(manifestFlags ...string) [][]string {
	return [][]string{
		{"sign", c.in("goal.yaml"), "--key", c.in("keys/goal.key")},
		{"sign", c.in("profile.yaml"), "--key", c.in("keys/profile.key")},
		append([]string{"manifest", c.in("profile.signed.json"), "--env", c.Env, "--key", c.in("keys/manifest.key")}, manifestFlags...),
		{"submit", c.in("manifest.signed.json"), c.in("profile.signed.json"), c.in("goal.signed.json"), c.in("authority.yaml")},
	}
}

func (c *scaffoldCmd) in(name string) string { return filepath.Join(c.Dir, name) }
