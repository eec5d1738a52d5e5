package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/console"
	"github.com/rollcall/rollcall/lib/demo"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

func TestThePagesSayWhichGatesHoldWhichRelease(t *testing.T) {
	t.Parallel()
	s := querytest.New(t)
	f := &fixture{Simulation: &demo.Simulation{}, t: t, console: console.New(s.Pipeline)}
	w := s.World("agent", "production")
	s.Deploy(w)
	first := w.Binding()
	w.Profile.ReleaseID = "1.1.0"
	s.Admit(w.SignedProfile(), w.Manifest(2, func(m *trust.Manifest) { m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: s.Minute(60)}} }),
		w.Inventory(2, func(v *trust.Inventory) {
			v.Instances["gate-0"] = trust.Instance{KeyIDs: []string{"key-0"}, ReleaseID: new("1.0.0")}
		}))
	s.Run(w, readback.Pass, map[string]readback.Binding{"gate-0": first})
	end := "1 on 1.0.0 until " + s.Minute(60).Instant().Format(time.DateTime)
	fleet := f.shows("/", http.StatusOK, "1 rollout is incomplete", "Rolling out 1", "Pass 0", "2 on 1.1.0", end)
	f.shows(f.link(fleet, "agent"), http.StatusOK, "The rollout of 1.1.0 is incomplete", "2 on 1.1.0, "+end)
	f.shows(f.link(fleet, "Not every gate holds 1.1.0"), http.StatusOK, "The rollout of 1.1.0 was incomplete", "2 on 1.1.0, "+end, "Silent addresses not checked")
}

func TestAnIdleDeploymentNeedsNoAttentionAndSaysIfItWasNotChecked(t *testing.T) {
	t.Parallel()
	s := querytest.New(t)
	f := &fixture{Simulation: &demo.Simulation{}, t: t, console: console.New(s.Pipeline)}
	w := s.World("agent", "production")
	clear(w.Gates)
	s.Admit(w.Policy(1), w.Inventory(1, func(v *trust.Inventory) { v.Idle = true }), w.SignedProfile(), w.Manifest(1))
	s.Run(w, readback.Insufficient, nil)
	f.shows("/", http.StatusOK, "No deployment needs attention", "Idle 1", "!could not be checked")

	s.Unreachable = true
	s.At(1).Run(w, readback.Insufficient, nil)
	fleet := f.shows("/", http.StatusOK, "No deployment needs attention", "1 idle deployment could not be checked", "Idle, unchecked 1")
	f.shows(f.link(fleet, "agent"), http.StatusOK, "the collector is down")
}
