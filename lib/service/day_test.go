//go:build !race

package service_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// A story happens to one deployment. A drift lasts until mend, and others are healthy.
type story struct {
	name  string
	begin func(a *agent)
	mend  func(a *agent)
}

var stories = []story{
	{"rolling deploy", func(a *agent) {
		a.release(time.Hour)
		a.rig.after(time.Minute, func() { a.replace("gate-0") })
		a.rig.after(3*time.Minute, func() { a.replace("gate-1") })
	}, nil},
	{"canary", func(a *agent) {
		a.release(3 * time.Hour)
		a.rig.after(time.Minute, func() { a.replace("gate-2") })
		a.rig.after(2*time.Hour, func() { a.replace("gate-0", "gate-1") })
	}, nil},
	{"scale-out", func(a *agent) { a.replace("gate-2"); a.poke() }, nil},
	{"scale to zero", func(a *agent) {
		clear(a.Gates)
		clear(a.running)
		a.poke()
		a.rig.after(40*time.Second, func() { a.rig.submit(a.nextInventory()) })
		a.rig.after(5*time.Hour, func() { a.replace("gate-0") })
	}, nil},
	{"rotation", func(a *agent) {
		a.Keys[trust.TypeInventory] = a.NewKey(document.P256, "inventory-2")
		a.rig.submit(a.nextPolicy())
		a.replace("gate-0")
	}, nil},
	{"revocation and rollback", func(a *agent) {
		a.Profile.ReleaseID = "2.0.0"
		a.start("gate-0")
		a.start("gate-1")
		a.rig.submit(a.nextManifest(), a.SignedProfile(), a.nextInventory())
		a.rig.after(time.Second, func() { a.rig.submit(a.Revocation([]string{a.Binding().ContractSHA256}, nil)) })
	}, func(a *agent) {
		a.Profile.ReleaseID = "1.0.0"
		a.rig.submit(a.nextManifest(), a.SignedProfile())
		a.replace("gate-0", "gate-1")
	}},
	{"stale gate", func(a *agent) { a.running["gate-0"].holds.PolicyVersion = "stale" }, func(a *agent) { a.running["gate-0"].holds = a.Binding() }},
	{"dead gate", func(a *agent) { a.running["gate-1"].down = true }, func(a *agent) { a.running["gate-1"].down = false }},
	{"forgery", func(a *agent) {
		a.running["gate-1"].key = a.NewKey(document.P256, a.Gates["gate-1"].Key().ID)
	}, func(a *agent) { a.running["gate-1"].key = a.Gates["gate-1"] }},
}

// Two stories of each kind run at the default interval. The others run every four
// hours, since 288,000 real runs would take a quarter of an hour.
func TestLargeFleetThroughADay(t *testing.T) {
	r := newRig(t)
	r.steps[port.Materialize].TickPeriod = 5 * time.Minute
	random := rand.New(rand.NewPCG(1, 2))
	var checks []func()
	for i := range 1000 {
		story, interval := stories[i%len(stories)], 4*time.Hour
		if i < 2*len(stories) {
			interval = 5 * time.Minute
		}
		a := r.deploy(fmt.Sprintf("%s %d", story.name, i), every(interval))
		delay := time.Duration(600+random.IntN(12*3600)) * time.Second
		began := r.now.Add(delay)
		r.after(delay, func() { story.begin(a) })
		if story.mend == nil {
			checks = append(checks, func() { a.wantTold("") })
			continue
		}
		r.after(delay+interval+10*time.Minute, func() { story.mend(a) })
		checks = append(checks, func() { wantDrift(t, a, began, interval) })
	}
	r.pass(24 * time.Hour)
	for _, check := range checks {
		check()
	}
	standings, err := r.reader.Status(t.Context())
	r.must(err)
	for _, s := range standings {
		if s.Status != string(readback.Pass) {
			t.Errorf("the day ends with %+v", s)
		}
	}
	t.Logf("%d deployments, %d leaves, %d notifications", len(standings), len(r.leaves(ledger.Filter{})), len(r.sink.got))
}

func wantDrift(t *testing.T, a *agent, began time.Time, interval time.Duration) {
	const debounce, settle = 7 * time.Second, 2 * time.Minute // and a queue's whole seconds
	runs := a.runs(began)
	found := runs[slices.IndexFunc(runs, func(l ledger.Leaf) bool { return l.Status != string(readback.Pass) })].Time.Instant()
	told := a.wantTold("drift recovered")[0].Time.Instant()
	if found.Sub(began) > interval+debounce || told.Sub(found) > settle+time.Second {
		t.Errorf("%s: found after %s, and told %s later", a.AgentID, found.Sub(began), told.Sub(found))
	}
}
