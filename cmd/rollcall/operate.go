package main

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/operate"
)

// operator reads the keys first, so that a mistyped file changes nothing.
func (a *app) operator(keyFiles ...string) (*operate.Operator, error) {
	o := &operate.Operator{Actor: actor()}
	for _, path := range keyFiles {
		key, err := a.signer(path, "")
		if err != nil {
			return nil, err
		}
		o.Keys = append(o.Keys, key)
	}
	var err error
	if o.Reader, err = a.open(); err == nil {
		o.Front, err = a.front()
	}
	return o, err
}

// asExit tells a change that was refused from a backend that failed.
func asExit(err error) error {
	if _, refused := errors.AsType[*operate.RefusedError](err); refused {
		return &exit{exitRefused, err}
	}
	return err
}

// report prints what became of each deployment, beside extra in JSON. The exit
// status says whether all were covered, and not how their runs went.
func (a *app) report(changes []operate.Change, extra map[string]any, next ...string) error {
	var missed []operate.Change
	rows := [][]string{row("AGENT", "ENV", "STATUS", "RUN", "DETAIL")}
	for _, c := range changes {
		verdict := ""
		if c.Result != nil {
			verdict = fmt.Sprintf("%s (%s)", c.Result.Status, c.Result.Reason)
		}
		if rows = append(rows, row(c.AgentID, c.Environment, c.Status, verdict, c.Detail)); c.Err != nil {
			missed = append(missed, c)
		}
	}
	var err error
	if len(missed) > 0 {
		err = asExit(fmt.Errorf("%d of %d deployments not covered; %s: %w", len(missed), len(changes), missed[0].Deployment, missed[0].Err))
		next = []string{"mend what is NOT_COVERED, and repeat the command"}
	}
	if len(changes) > 0 && !a.JSON {
		a.table(rows...)
	}
	for _, c := range changes {
		a.printEffect(c.Deployment, c.Effect)
	}
	if a.JSON {
		if extra == nil {
			extra = map[string]any{}
		}
		extra["changes"] = changes
		return errors.Join(err, a.printJSON(extra))
	}
	for _, c := range changes {
		a.printRemaining(c.Remaining)
	}
	if len(changes) == 1 && changes[0].Result != nil {
		a.say("")
		a.printResult(changes[0].Result)
	}
	a.next(next...)
	return err
}
