package main

import (
	"errors"
	"time"
	"unicode/utf8"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/query"
)

// deploymentArgs name one deployment.
type deploymentArgs struct {
	Agent string `arg:"" help:"The agent's id."`
	Env   string `required:"" help:"The environment."`
}

func (d deploymentArgs) deployment() document.Deployment {
	return document.Deployment{AgentID: d.Agent, Environment: d.Env}
}

func (d deploymentArgs) checked() (document.Deployment, error) {
	err := d.deployment().Check()
	if err == nil && !utf8.ValidString(d.Agent+"/"+d.Env) {
		err = errors.New("the agent and the environment must be UTF-8")
	}
	if err != nil {
		return document.Deployment{}, &exit{exitUsage, err}
	}
	return d.deployment(), nil
}

// periodFlags select by the time of logging.
type periodFlags struct {
	Since string `placeholder:"TIME" help:"From the start of 2026-10-01, 2026-10 or 2026-Q4 (UTC), from 30d ago, or from an RFC 3339 time."`
	Until string `placeholder:"TIME" help:"To the end of such a day, month or quarter, or to just before such a time."`
}

func (f periodFlags) period() (since, until time.Time, err error) {
	since, until, err = query.ParsePeriod(f.Since, f.Until, time.Now())
	return since, until, asFlag(err)
}

// asFlag makes a usage error of a fault in a question.
func asFlag(err error) error {
	if bad, ok := errors.AsType[*query.InputError](err); ok {
		return usagef("--%w", bad)
	}
	return err
}

// asked is asFlag for a question that may be about nothing that the ledger has.
func (a *app) asked(err error) error {
	if errors.Is(err, port.ErrNotFound) {
		return refusef("%w; see %s", err, a.command("status"))
	}
	return asFlag(err)
}

// filterFlags select leaves.
type filterFlags struct {
	Agent    string `help:"Only this agent."`
	Env      string `help:"Only this environment."`
	Release  string `help:"Only while this release was admitted, or a gate was seen to hold it."`
	Contract string `placeholder:"SHA256" help:"The same for a contract: its digest, or the first 12 digits."`
	Gate     string `help:"Only while the inventory listed this gate, or a token claimed to be from it."`
	Signer   string `placeholder:"KEY" help:"Only the admitted documents and valid readbacks that this kid or thumbprint signed."`
	Kind     string `help:"Only admission, revocation, publication, refusal, verification, rotation, seal or recovery."`
	Status   string `help:"Only this status, such as PASS, FAIL or REFUSED."`
	periodFlags
}

func (f filterFlags) search(a *app) (*query.Search, error) {
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	search, err := query.NewSearch(p, query.Terms{
		Agent: f.Agent, Env: f.Env, Release: f.Release, Contract: f.Contract, Gate: f.Gate, Signer: f.Signer,
		Kind: f.Kind, Status: f.Status, Since: f.Since, Until: f.Until,
	})
	if err != nil || f.Agent+f.Env == "" {
		return search, asFlag(err)
	}
	// An empty answer to a mistyped name would look like a clean record.
	known, err := query.Known(a.ctx, p, f.Agent, f.Env)
	if err == nil && !known {
		a.warn("the ledger has nothing of that agent and environment; see %s", a.command("status"))
	}
	return search, err
}
