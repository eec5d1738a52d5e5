package gate_test

import (
	"bytes"
	"context"
	"os"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAnOldHeadIsRefusedAfterARestart(t *testing.T) {
	f := started(t)
	rewind := f.snapshot()
	f.release("2.0.0", time.Hour)
	f.revokeContract(f.first)
	f.serveOnlyTheTop()
	f.refreshFails("withheld")

	rewind()
	f.serveAll()
	f.refreshFails("its head names admission 3")
	f.want(gate.Revoked, f.first)
	f.restart()
	f.refusesRollback("has seen admission 5")
	f.want(gate.NoContract, f.nothing())
}

func TestASignedHeadCannotUndoWhatTheGateHasSeen(t *testing.T) {
	for want, edit := range map[string]func(a, old *trust.Admission){
		"but the floor has":                   func(a, _ *trust.Admission) { a.Submitter = "else" },
		"does not name the admission before":  func(a, _ *trust.Admission) { a.Seq++ },
		"goes back to trust policy version 1": func(a, old *trust.Admission) { a.Seq, a.Policy = 99, old.Policy },
		"goes back to an earlier manifest":    func(a, old *trust.Admission) { a.Seq, a.Releases = 99, old.Releases },
		"admission 99 drops a revocation":     func(a, _ *trust.Admission) { a.Seq, a.Revocations = 99, nil },
		"admission 98 drops a revocation": func(a, _ *trust.Admission) {
			a.Seq, a.Revocations = 98, trust.Revocations{{Ref: a.Revocations[0].Ref}}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := started(t)
			old := f.Current
			f.newPolicy()
			next := f.release("1.0.0", 0)
			f.revokeContract(next)
			f.refresh()
			f.restart()
			f.refresh()
			f.misstate(f.Outside, *f.Current, func(a *trust.Admission) { edit(a, old) })
			f.refusesRollback(want)
			f.want(gate.Revoked, next)
		})
	}
}

func TestARevokedKeyCannotMoveTheFloor(t *testing.T) {
	f := started(t)
	f.Apply(f.Admitter().Revocation(f.Revocation(nil, []string{"outside"})))
	f.signHead(f.Outside, f.Current, f.Now)
	f.refresh()
	f.want(gate.Revoked, f.first)
	f.RenewHead()
	f.refresh()
	f.want(gate.Active, f.first)

	f.misstate(f.Outside, *f.Current, func(a *trust.Admission) { a.Seq = 99 })
	f.refreshFails(`its signer "outside" was revoked`)
	f.want(gate.HeadRefused, f.first)
	f.newInventory()
	f.refresh()
}

func TestAHigherEpochResetsTheFloor(t *testing.T) {
	f := started(t)
	f.misstate(f.Outside, *f.Current, func(a *trust.Admission) { a.Seq = 99 })
	f.refresh()
	astray := f.snapshot()
	f.newPolicy()
	f.refreshFails("has seen admission 99")
	f.newPolicy(func(p *trust.Policy) { p.Epoch = 1 })
	f.refresh()
	if f.want(gate.Active, f.first); f.gate.Status().Seq != 5 {
		t.Errorf("is at admission %d, want 5", f.gate.Status().Seq)
	}
	astray()
	f.refreshFails("goes back to trust policy version 1")
}

func TestAFloorThatCannotBeSavedGrantsNothing(t *testing.T) {
	f := started(t)
	away := f.config.StateDir + ".away"
	check(t, os.Rename(f.config.StateDir, away))
	f.revokeContract(f.first)
	next := f.release("1.0.0", 0)
	f.refreshFails("saving the floor")
	f.want(gate.Revoked, f.first)
	check(t, os.Rename(away, f.config.StateDir))
	f.refresh()
	f.want(gate.Active, next)
}

func TestTheStateIsPrivateAndKept(t *testing.T) {
	f := started(t)
	key := f.gate.Identity().Key
	f.restart()
	if got := f.gate.Identity().Key; got.X != key.X || got.ID != key.ID || got.Private != nil {
		t.Errorf("the key was %+v, and is %+v", key, got)
	}
	for name, want := range map[string]os.FileMode{".": 0o700, "key.json": 0o600, "floor.json": 0o600} {
		if got := trusttest.Must(os.Stat(f.stateFile(name)))(t).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	if entries := trusttest.Must(os.ReadDir(f.config.StateDir))(t); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestDamagedStateIsAnError(t *testing.T) {
	replace := func(old, text string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(text), 1) }
	}
	ed25519 := trusttest.Must(trusttest.Must(document.GenerateKey(document.Ed25519, ""))(t).Marshal())(t)
	for _, c := range []struct {
		file, want string
		damage     func([]byte) []byte
	}{
		{"floor.json", "floor.json", func([]byte) []byte { return nil }},
		{"floor.json", "not valid JSON", func(data []byte) []byte { return data[:len(data)/2] }},
		{"floor.json", "says that it is number 3", replace(`"seq": 3`, `"seq": 0`)},
		{"floor.json", "admission_sha256", replace(`\"test\"`, `\"else\"`)},
		{"floor.json", `is for "support-agent" in "staging"`, replace("production", "staging")},
		{"key.json", "key.json", func([]byte) []byte { return nil }},
		{"key.json", "not a P-256 key", func([]byte) []byte { return ed25519 }},
	} {
		f := started(t)
		path := f.stateFile(c.file)
		check(t, os.WriteFile(path, c.damage(trusttest.Must(os.ReadFile(path))(t)), 0o600))
		for range 2 { // the first attempt must not have repaired it
			_, err := gate.New(f.config)
			wantError(t, err, c.want)
		}
	}
	f := started(t)
	check(t, os.Remove(f.stateFile("floor.json")))
	_, err := gate.New(f.config)
	wantError(t, err, "restore it")
}

func TestBadConfig(t *testing.T) {
	f := unstarted(t)
	for want, edit := range map[string]func(*gate.Config){
		"environment":     func(c *gate.Config) { c.Deployment.Environment = "" },
		"instance_id":     func(c *gate.Config) { c.InstanceID = " " },
		"readback_issuer": func(c *gate.Config) { c.Issuer = "" },
		"release_id":      func(c *gate.Config) { c.ReleaseID = "" },
		"roots":           func(c *gate.Config) { c.Roots = nil },
		"no source":       func(c *gate.Config) { c.Source = nil },
		"no state folder": func(c *gate.Config) { c.StateDir = "" },
		"negative":        func(c *gate.Config) { c.Interval = -1 },
	} {
		config := f.config
		edit(&config)
		_, err := gate.New(config)
		wantError(t, err, want)
	}
}

func TestAReadbackSaysThatTheHeadIsRefused(t *testing.T) {
	for _, withEngine := range []bool{false, true} {
		f := started(t)
		if withEngine {
			f.config.Engine = func(context.Context) (gate.Loaded, error) {
				return gate.Loaded{ContractSHA256: f.first.ContractSHA256, PolicyVersion: f.first.PolicyVersion}, nil
			}
			f.restart()
		}
		rewind := f.snapshot()
		f.newInventory()
		f.refresh()
		putRight := f.snapshot()

		rewind()
		f.refusesRollback("has seen admission 4")
		f.want(gate.HeadRefused, f.first)
		putRight()
		f.refresh()
		f.want(gate.Active, f.first)
	}
}

func TestAStoreThatWasReplacedCannotLeadAGateBack(t *testing.T) {
	f := started(t)
	replaced := *f.Current
	f.newPolicy(func(p *trust.Policy) { p.Epoch = 1 })
	f.refresh()
	replaced.Seq, replaced.Policy.Version = 99, 9
	if err := f.Current.Precedes(&replaced); err == nil || err.Error() != "admission 99 goes back to epoch 0" {
		t.Errorf("got %v", err)
	}
}
