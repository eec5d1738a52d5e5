package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/service"
)

type verifyCmd struct {
	deploymentArgs
	Wait    bool    `help:"Try again until every gate has proved the current release, or the policy's settle window ends."`
	Release *string `placeholder:"RELEASE" help:"Exit 3 unless every gate holds this release. With --wait the default is the current one; any accepts a rollout that is under way."`
}

func (c *verifyCmd) Run(a *app) error {
	d, err := c.checked()
	if err != nil {
		return err
	}
	if c.Release != nil {
		// An unset variable in a script must not turn the check off.
		if err := document.CheckIdentifier("--release", *c.Release); err != nil {
			return &exit{exitUsage, err}
		}
	}
	var result *pipeline.Result
	if front, err := a.front(); err != nil {
		result = &pipeline.Result{Status: readback.Error, Reason: "store_unavailable", Detail: err.Error(), Deployment: d}
	} else if result = a.verify(front, d, c.Wait, c.checkRollout); result.RecordSHA256 != "" {
		defer a.sweep()
	}
	ending := exitFor(result)
	if incomplete := c.checkRollout(result); incomplete != nil {
		ending = &exit{exitInsufficient, incomplete}
	}
	if a.JSON {
		return document.First(a.printJSON(result), ending)
	}
	a.printResult(result)
	a.advise(result)
	return ending
}

const anyRelease = "any"

// checkRollout refuses a pass in which some gate holds another release than the one wanted.
func (c *verifyCmd) checkRollout(r *pipeline.Result) error {
	wanted := anyRelease
	if c.Release != nil {
		wanted = *c.Release
	} else if c.Wait {
		wanted = r.ReleaseID
	}
	if r.Status != readback.Pass || wanted == anyRelease || r.Releases.On(wanted) == len(r.Checked) {
		return nil
	}
	return fmt.Errorf("the rollout is incomplete: %d of %d gates hold release %s (%s)", r.Releases.On(wanted), len(r.Checked), wanted, r.Releases)
}

// verify makes one run or, to wait, as many as the settle window allows.
// check, unless nil, says what a pass still lacks.
func (a *app) verify(front service.Front, d document.Deployment, wait bool, check func(*pipeline.Result) error) *pipeline.Result {
	run := func() *pipeline.Result {
		return front.Reconcile(a.ctx, pipeline.Request{Deployment: d, Trigger: actor()})
	}
	if !wait {
		return run()
	}
	// Where the policy cannot be read, the one run says why.
	var window time.Duration
	if newest, err := a.pipeline.Newest(a.ctx, d); err == nil && newest != nil {
		if policy, err := a.pipeline.OpenPolicy(a.ctx, newest); err == nil && !policy.Retired {
			window = policy.Schedule.SettleFor()
		}
	}
	return service.Settle(a.ctx, window, run, check, func(last *pipeline.Result, lack string, pause time.Duration) {
		a.warn("%s: %s (%s); trying again in %s", d, last.Status, lack, document.Roughly(pause))
	})
}

// exitFor ends the program with the worst of the verdicts.
func exitFor(results ...*pipeline.Result) error {
	worstFirst := []int{exitRefused, exitError, exitInsufficient, 0}
	worst := 0
	for _, result := range results {
		status, known := map[readback.Status]int{readback.Pass: 0, readback.Fail: exitRefused, readback.Insufficient: exitInsufficient}[result.Status]
		if !known {
			status = exitError
		}
		if slices.Index(worstFirst, status) < slices.Index(worstFirst, worst) {
			worst = status
		}
	}
	if worst == 0 {
		return nil
	}
	return &exit{status: worst}
}
