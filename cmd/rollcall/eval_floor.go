package main

import (
	"fmt"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/evaluation/standard"
	"github.com/rollcall/rollcall/lib/trust"
)

// floorFlags choose the floor that submit will hold the evaluation to.
type floorFlags struct {
	Policy string `placeholder:"FILE" xor:"floor" help:"A trust policy, signed or not, whose floor and environment to apply."`
	Env    string `xor:"floor" help:"The environment whose default floor to apply. In production, a repository may not declare that it has no production traffic."`
}

func (f floorFlags) hold(report *standard.Report) error {
	if f.Policy == "" {
		report.HoldTo(nil, f.Env)
		return nil
	}
	draft, err := author.ReadDraft(f.Policy)
	if err != nil {
		return err
	}
	policy, ok := draft.Body.(*trust.Policy)
	if !ok {
		return author.InFile(f.Policy, fmt.Errorf("is a %s; want a trust policy", draft.Type))
	}
	report.HoldTo(policy.EvaluationFloor, policy.Environment)
	return nil
}
