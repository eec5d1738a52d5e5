package sidecar_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/sidecar"
)

func TestClearShowsEachIncident(t *testing.T) {
	r, opa, _ := withOPA(t)
	var want []string
	for range 2 {
		r.after(time.Second)
		opa.tamper()
		want = append(want, fmt.Sprint(document.TimeOf(r.Now), " ", r.attests(gate.EngineAltered).ContractSHA256))
		r.sync()
	}
	var got []string
	for _, incident := range r.clear() {
		got = append(got, fmt.Sprint(incident.FoundAt, " ", incident.ContractSHA256))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("it showed %q, want %q", got, want)
	}
	r.restart() // before the sidecar has noticed
	r.sync()
	r.attests(gate.Active)
}

func TestClearLeavesWhatItDidNotShow(t *testing.T) {
	for _, earlier := range []int{1, 105} {
		r, opa, _ := withOPA(t)
		tamper := func() { r.after(time.Second); opa.tamper(); r.sync() }
		for range earlier {
			tamper()
		}
		lost := errors.New("the terminal has gone")
		if err := sidecar.Clear(r.config.Gate.StateDir, func([]sidecar.Incident) error { return lost }); !errors.Is(err, lost) {
			t.Error(err)
		}
		err := sidecar.Clear(r.config.Gate.StateDir, func(shown []sidecar.Incident) error {
			if len(shown) != min(earlier, 100) {
				t.Errorf("it showed %d of %d", len(shown), earlier)
			}
			tamper()
			return nil
		})
		if !errors.Is(err, sidecar.ErrFoundAgain) {
			t.Error(err)
		}
		r.attests(gate.EngineAltered)
		if shown := r.clear(); len(shown) != 1 || shown[0].FoundAt != document.TimeOf(r.Now) {
			t.Errorf("it showed %v", shown)
		}
		r.attests(gate.Active)
	}
}

func TestClearDoesNotCoverForAnEngineThatIsStillAltered(t *testing.T) {
	r, opa, _ := withOPA(t)
	opa.tamper()
	r.attests(gate.EngineAltered)
	r.clear()
	r.sync()
	r.attests(gate.EngineAltered)
}

func TestAFolderThatIsGoneClearsNothing(t *testing.T) {
	r, opa, _ := withOPA(t)
	opa.tamper()
	r.sync()
	r.check(os.RemoveAll(r.config.Gate.StateDir))
	r.attests(gate.EngineAltered)
}

// withFirstFormat leaves an engine.json as the first release wrote it, under a stopped sidecar.
func withFirstFormat(t *testing.T, members string) *rig {
	r, opa, _ := withOPA(t)
	text := fmt.Sprintf(`{"expected": [%q], %s}`, document.Digest([]byte(opa.held())), members)
	r.check(os.WriteFile(filepath.Join(r.config.Gate.StateDir, "engine.json"), []byte(text), 0o600))
	return r
}

func TestTheFirstFormatKeepsItsIncident(t *testing.T) {
	const altered = `"incident": "ENGINE_ALTERED", "reported_at": 1000`
	for _, disk := range []sidecar.Disk{sidecar.Healthy, sidecar.Full, sidecar.ReadOnly} {
		r := withFirstFormat(t, altered)
		r.disk = disk
		for range 2 {
			r.restart()
			r.attests(gate.EngineAltered)
		}
		r.disk = sidecar.Healthy
		if shown := r.clear(); len(shown) != 1 {
			t.Errorf("it showed %v", shown)
		}
		r.restart()
		r.sync()
		r.attests(gate.Active)
	}

	r := withFirstFormat(t, `"incident": "ENGINE_EMPTIED"`)
	r.restart()
	r.attests(gate.EngineEmptied)
	r.after(41 * time.Second)
	r.attests(gate.Active)
}

func TestAStopWithAnIncidentIsLoud(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*rig, *fakeOPA)
		want   error
	}{
		"undisturbed":         {func(*rig, *fakeOPA) {}, nil},
		"the engine stopped":  {func(_ *rig, opa *fakeOPA) { opa.put("") }, nil},
		"cleared":             {func(r *rig, opa *fakeOPA) { opa.tamper(); r.sync(); r.clear() }, nil},
		"repaired and stated": {func(r *rig, opa *fakeOPA) { opa.tamper(); r.sync(); r.attests(gate.EngineAltered) }, sidecar.ErrUncleared},
		"since the last look": {func(_ *rig, opa *fakeOPA) { opa.tamper() }, sidecar.ErrUncleared},
		"unsaved":             {func(r *rig, opa *fakeOPA) { r.disk = sidecar.ReadOnly; opa.tamper() }, sidecar.ErrUncleared},
	} {
		t.Run(name, func(t *testing.T) {
			r, opa, _ := withOPA(t)
			c.before(r, opa)
			ctx, stop := context.WithCancel(t.Context())
			stop()
			err := r.Run(ctx)
			if logged := strings.Contains(r.log.String(), `level=ERROR msg="STOPPING WITH TAMPERING`); !errors.Is(err, c.want) || logged != (c.want != nil) {
				t.Errorf("Run gave %v, and logged:\n%s", err, &r.log)
			}
			if strings.Contains(opa.held(), `rows":51`) {
				t.Error("it left the tampered contract in force")
			}
		})
	}
}
