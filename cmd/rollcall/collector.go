package main

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/inventory"
)

type collectorCmd struct {
	Gates       []string      `required:"" sep:";" env:"ROLLCALL_GATES" placeholder:"AGENT=WHERE" help:"Where an agent's gates are: HOST:PORT, dns://NAME:PORT, srv://NAME, file://LIST or ecs://CLUSTER/SERVICE, with commas between several. Repeat it for each agent."`
	Listen      string        `default:":8443" env:"ROLLCALL_LISTEN" placeholder:"ADDR" help:"Where the verifier calls, over mTLS (default: ${default})."`
	TokenFile   string        `env:"ROLLCALL_TOKEN_FILE" placeholder:"FILE" help:"The verifier's bearer token, in place of the folder's."`
	Deadline    time.Duration `env:"ROLLCALL_DEADLINE" help:"For all gates together; keep it below the policy's read_timeout_seconds (default: 4s and 2ms a gate, up to 25s)."`
	Concurrency int           `default:"512" env:"ROLLCALL_CONCURRENCY" help:"How many gates are asked at once (default: ${default})."`

	VerifierName []string `default:"verifier" env:"ROLLCALL_VERIFIER_NAME" help:"The names that may call (default: ${default})."`
	GateName     []string `default:"gate" env:"ROLLCALL_GATE_NAME" help:"The names in gates' certificates (default: ${default})."`
	tlsFlags
}

func (c *collectorCmd) Run(a *app) error {
	agents, err := c.agents(a)
	if err != nil {
		return err
	}
	endpoint, err := c.endpoint(a, author.CollectorName)
	if err != nil {
		return err
	}
	token, err := readToken(cmp.Or(c.TokenFile, filepath.Join(c.TLS, "token")))
	if err != nil {
		return err
	}
	handler, err := collector.New(collector.Config{
		Token: token, Agents: agents, TLS: endpoint.ClientConfig(c.GateName...),
		Deadline: c.Deadline, Concurrency: c.Concurrency, Logger: a.logger(),
	})
	if err != nil {
		return &exit{exitUsage, err}
	}
	return a.serveTLS(c.Listen, endpoint.ServerConfig(c.VerifierName...), handler)
}

func (c *collectorCmd) agents(a *app) (map[string]collector.Finder, error) {
	layout := inventory.Layout{Port: gatePort}
	kinds := map[string]func(string) (collector.Finder, error){
		"file": func(path string) (collector.Finder, error) { return inventory.File(path, layout.List(path), true), nil },
		"ecs":  func(service string) (collector.Finder, error) { return a.ecsSource(layout, service) },
	}
	agents := map[string]collector.Finder{}
	for _, flag := range c.Gates {
		at := strings.LastIndex(flag, "=")
		if at <= 0 || agents[flag[:at]] != nil {
			return nil, usagef("--gates: want AGENT=WHERE, once for each agent, got %s", document.Quote(flag))
		}
		var err error
		if agents[flag[:at]], err = collector.ParseFinder(flag[at+1:], kinds); err != nil {
			return nil, usagef("--gates: %w", err)
		}
	}
	return agents, nil
}
