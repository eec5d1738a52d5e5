package sidecar_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/trust"
)

func (r *rig) restartEngine(opa *fakeOPA) { opa.put(""); r.sync() }

func (r *rig) attestsAfter(d time.Duration, want gate.State) {
	r.T.Helper()
	r.after(d)
	r.sync()
	r.attests(want)
}

func TestOneRestartSettlesAndASecondDoesNot(t *testing.T) {
	const interval = 5 * time.Minute
	for _, seconds := range []int{0, 1, 120, 1800} {
		t.Run(fmt.Sprint("settle_seconds ", seconds), func(t *testing.T) {
			r, opa, _ := withOPA(t)
			r.Apply(r.Admitter().Policy(r.Policy(2, func(p *trust.Policy) { p.Schedule.Settle = new(trust.Seconds(seconds)) })))
			settle := time.Duration(seconds) * time.Second
			once := func() {
				r.restartEngine(opa)
				r.attestsAfter(interval, gate.EngineEmptied)
				r.restart()
				r.attestsAfter(settle/4, gate.EngineEmptied)
				if settle == 0 {
					r.attestsAfter(10*time.Second, gate.Active) // the shortest interval
				} else {
					r.attestsAfter(settle/4, gate.Active)
				}
			}
			r.after(0)
			once()

			r.restart()
			r.sync()
			r.restartEngine(opa)
			r.attestsAfter(0, gate.EngineEmptied)
			r.attestsAfter(interval+settle+time.Second, gate.EngineEmptied)
			r.attestsAfter(time.Minute, gate.Active)

			r.attestsAfter(time.Hour, gate.Active)
			once()
		})
	}
}

func TestALaterRestartDoesNotCutARepeatShort(t *testing.T) {
	r, opa, _ := withOPA(t)
	r.restartEngine(opa)
	r.restartEngine(opa)
	r.after(2 * time.Hour)
	r.restartEngine(opa)
	r.attests(gate.EngineEmptied)
	r.attestsAfter(7*time.Minute, gate.EngineEmptied)
}

func TestATrialDoesNotUseUpARestart(t *testing.T) {
	r, opa, _ := withOPA(t)
	r.restartEngine(opa)
	r.answers(gate.TrialPrefix+"n", gate.EngineEmptied)
	r.after(4 * time.Minute)
	r.sync()
	r.answers(gate.TrialPrefix+"n", gate.Active)
	r.attests(gate.EngineEmptied)
}

func TestARestartIsNeverStatedOverAnotherFault(t *testing.T) {
	revision := func(name string) func(*rig, *fakeOPA) {
		return func(_ *rig, opa *fakeOPA) { opa.with(func() { opa.provenance = `{"revision":"` + name + `"}` }) }
	}
	for want, c := range map[gate.State]struct{ begin, end func(*rig, *fakeOPA) }{
		gate.Revoked:       {begin: func(r *rig, _ *fakeOPA) { r.revoke() }},
		gate.HeadExpired:   {func(r *rig, _ *fakeOPA) { r.Now = r.Now.Add(time.Hour) }, func(*rig, *fakeOPA) {}},
		gate.EngineFailed:  {func(r *rig, _ *fakeOPA) { r.after(time.Minute) }, func(*rig, *fakeOPA) {}},
		gate.EngineDiffers: {begin: func(_ *rig, opa *fakeOPA) { opa.put("") }},
		gate.EngineAltered: {func(r *rig, opa *fakeOPA) { opa.tamper(); r.sync() }, func(r *rig, _ *fakeOPA) { r.clear() }},
		gate.Active:        {revision("stale"), revision("rules-1")}, // which fails by its policy_version
	} {
		t.Run(string(want), func(t *testing.T) {
			r, opa, _ := withOPA(t)
			r.restartEngine(opa)
			c.begin(r, opa)
			r.attests(want)
			if c.end != nil { // and that readback has not used the restart up
				c.end(r, opa)
				r.attestsAfter(5*time.Minute, gate.EngineEmptied)
			}
		})
	}
}
