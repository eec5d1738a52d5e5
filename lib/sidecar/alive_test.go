package sidecar_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/sidecar"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// fileEngine reports in a file. It notices a change only by the contract file's
// time in whole seconds, as the plainest engine would.
type fileEngine struct {
	*rig
	file, report string
	loadedAt     int64
}

func withFileEngine(t *testing.T) *fileEngine {
	dir := t.TempDir()
	e := &fileEngine{file: filepath.Join(dir, "contract.json"), report: filepath.Join(dir, "report.json")}
	e.rig = newRig(t, trusttest.Must(sidecar.NewFile(e.file, e.report))(t))
	e.alive(func() { e.sync(); e.attests(gate.Active) })
	return e
}

func (e *fileEngine) poll() {
	if info, err := os.Stat(e.file); err == nil && info.ModTime().Unix() > e.loadedAt {
		e.loadedAt = info.ModTime().Unix()
		e.say(e.offered())
	}
}

func (e *fileEngine) offered() string { return string(trusttest.Must(os.ReadFile(e.file))(e.T)) }

func (e *fileEngine) say(loaded string) {
	e.check(author.ReplaceBytes(e.report, fmt.Appendf(nil, `{"policy_version": "rules-1", "loaded": %s}`, loaded), 0o600))
}

// alive runs the engine for as long as work takes. Outside it, the engine is dead.
func (e *fileEngine) alive(work func()) {
	e.SetTimeout(time.Minute)
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(5 * time.Millisecond):
				e.poll()
			}
		}
	})
	defer func() { close(stop); running.Wait(); e.SetTimeout(60 * time.Millisecond) }()
	work()
}

func (e *fileEngine) isMissing() {
	e.T.Helper()
	if _, err := e.Attest(e.T.Context(), "nonce"); !errors.Is(err, gate.ErrNoEngine) || e.Ready() == nil {
		e.T.Fatalf("Attest gave %v, and Ready %v", err, e.Ready())
	}
	if err := e.Sync(e.T.Context()); !errors.Is(err, gate.ErrNoEngine) || e.Ready() == nil {
		e.T.Fatalf("Sync gave %v, and Ready %v", err, e.Ready())
	}
}

func TestADeadEnginesReportNeitherPassesNorIsReady(t *testing.T) {
	e := withFileEngine(t)
	e.isMissing()

	// Nor does an answer that it gave after one challenge count for the next.
	e.poll()
	e.isMissing()
	e.restart()
	e.SetTimeout(60 * time.Millisecond)
	e.isMissing()

	e.alive(func() { e.sync(); e.attests(gate.Active) })
	e.check(e.Ready())
}

func TestEachOfManyChallengesIsAnswered(t *testing.T) {
	e := withFileEngine(t)
	challenge := func() {
		var challenges sync.WaitGroup
		for range 16 {
			challenges.Go(func() {
				for range 4 {
					token, err := e.Attest(t.Context(), "nonce")
					if parsed, _ := readback.ParseToken([]byte(token)); err != nil || parsed.Claims.State != readback.Active {
						t.Errorf("got %q, %v", parsed.Claims.State, err)
					}
				}
			})
		}
		e.sync()
		challenges.Wait()
	}
	e.alive(challenge)
	e.Now = e.Status().HeadExpires.Add(-20 * time.Second) // where the lease cannot grow
	e.alive(challenge)
}

func TestASlowEngineIsNeverTakenForTampering(t *testing.T) {
	e := withFileEngine(t)
	e.isMissing()
	late := e.offered() // which it loads, and reports only after many more leases
	for range 20 {
		e.after(31 * time.Second)
		_ = e.Sync(t.Context())
	}
	e.say(late)
	e.alive(func() { e.sync(); e.attests(gate.Active) })
}

func TestAReportFileInOtherStates(t *testing.T) {
	e := withFileEngine(t)
	e.SetTimeout(time.Minute) // none of this waits for the engine
	e.disk = sidecar.ReadOnly
	e.attests(gate.StateUnwritable)
	e.disk = sidecar.Healthy

	granted := e.offered()
	e.Sidecar = trusttest.Must(sidecar.New(e.config))(t)
	if e.attests(gate.NoContract); e.offered() != granted {
		t.Errorf("a challenge before the first pull offered %s", e.offered())
	}

	e.revoke()
	if e.Sync(t.Context()) == nil || e.offered() != `{"state":"REVOKED"}` {
		t.Errorf("it is in step, or offers %s", e.offered())
	}
	e.attests(gate.Revoked)
	e.poll()
	e.sync()
	e.attests(gate.Revoked)

	e.say(strings.Replace(granted, `rows":50`, `rows":51`, 1))
	e.attests(gate.EngineAltered)
}
