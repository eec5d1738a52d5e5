package gate_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestPullsItsContract(t *testing.T) {
	f := unstarted(t)
	f.want(gate.NoContract, f.nothing())
	f.refresh()
	f.want(gate.Active, f.first)
	if s := f.gate.Status(); s.Seq != 3 || !s.HeadExpires.Equal(f.Now.Add(time.Hour)) || s.Err != nil {
		t.Errorf("status %+v", s)
	}
}

func TestFetchesOnlyWhatChanged(t *testing.T) {
	f := started(t)
	head := trust.HeadKey(f.Deployment)
	wantReads := func(want ...string) {
		t.Helper()
		f.reads = nil
		if f.refresh(); !slices.Equal(f.reads, want) {
			t.Errorf("read %q, want %q", f.reads, want)
		}
	}
	wantReads(head)
	f.newInventory()
	wantReads(head, trust.AdmissionKey(f.Deployment, 4))
	wantReads(head)
}

func TestEveryFailedReadIsRetried(t *testing.T) {
	for i := range started(t).reads {
		f := unstarted(t)
		f.withheld = func(string) bool { return len(f.reads) == i+1 }
		f.refreshFails("withheld")
		f.want(gate.NoContract, f.nothing())
		f.refresh()
		f.want(gate.Active, f.first)
	}
}

func TestEveryAlteredObjectIsRefused(t *testing.T) {
	f := started(t)
	for _, key := range slices.Clone(f.reads) {
		good := f.Objects[key]
		if e, err := document.ParseEnvelope(good); err == nil {
			f.Objects[key] = (&document.Envelope{Payload: e.Payload, KeyID: e.KeyID, Signature: e.Signature[1:]}).Bytes()
		} else {
			f.Objects[key] = bytes.Replace(good, []byte(`"test"`), []byte(`"else"`), 1)
		}
		f.restart()
		if _, refused := trust.AsRefusal(f.gate.Refresh(t.Context())); !refused {
			t.Errorf("%s was not refused", key)
		}
		if c, err := f.gate.Contract(); c != nil || err == nil {
			t.Errorf("holds a contract after %s was altered", key)
		}
		f.Objects[key] = good
		f.refresh()
		f.want(gate.Active, f.first)
	}
}

func TestNothingIsBelievedOfAnUnauthenticHead(t *testing.T) {
	for name, c := range map[string]struct {
		serve func(*fixture)
		want  string
	}{
		"a stranger's": {func(f *fixture) { f.signHead(f.NewKey(document.P256, f.Signer.ID), f.Current, f.Now) }, "is not a signature"},
		"another role": {func(f *fixture) { f.signHead(f.Keys[trust.TypeManifest], f.Current, f.Now) }, "does not hold the role contract"},
		"another root": {func(f *fixture) { f.Root = f.NewKey(document.Ed25519, "root"); f.newPolicy() }, "pinned root"},
		"another environment": {func(f *fixture) {
			staging := *f.Current
			staging.Environment = "staging"
			f.signHead(f.Outside, &staging, f.Now)
		}, `is for "support-agent" in "staging"`},
		"a path for a digest": {func(f *fixture) {
			f.misstate(f.Outside, *f.Current, func(a *trust.Admission) { a.Policy.SHA256 = "../../elsewhere" })
		}, "policy.sha256: want a SHA-256 digest"},
	} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			floor := trusttest.Must(os.ReadFile(f.stateFile("floor.json")))(t)
			f.revokeContract(f.first)
			c.serve(f)
			f.refreshFails(c.want)
			f.want(gate.HeadRefused, f.first)
			if f.gate.Status().Seq != 3 || !bytes.Equal(floor, trusttest.Must(os.ReadFile(f.stateFile("floor.json")))(t)) {
				t.Error("the floor moved")
			}
		})
	}
}

func TestSwapLeavesNoGap(t *testing.T) {
	f := started(t)
	done := make(chan struct{})
	var host sync.WaitGroup
	host.Go(func() {
		for {
			if s := f.gate.Status(); s.State != gate.Active || document.Digest(s.Payload) != s.Binding.ContractSHA256 {
				t.Errorf("saw %s with the binding %+v", s.State, s.Binding)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	defer host.Wait()
	defer close(done)
	for range 5 {
		next := f.release("1.0.0", 0)
		f.refresh()
		f.want(gate.Active, next)
	}
}

func TestFollowsAContractKeyRotation(t *testing.T) {
	f := started(t)
	f.Keys[trust.TypeContract] = f.NewKey(document.P256, "")
	f.Signer = f.Keys[trust.TypeContract].Key()
	f.newPolicy()
	f.Apply(f.Admitter().Release(f.Release(2)))
	f.refresh()
	want := f.first
	want.ContractSignerID = f.Signer.ID
	f.want(gate.Active, want)
}

func TestRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		var store sync.Mutex
		f := unstarted(t, func(f *fixture) {
			f.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
			f.config.Source = sourceFunc(func(_ context.Context, key string) ([]byte, error) {
				store.Lock()
				defer store.Unlock()
				return f.Get(key)
			})
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go f.gate.Run(ctx)
		time.Sleep(time.Minute) // on the bubble's clock
		f.want(gate.Active, f.first)
		store.Lock()
		f.revokeContract(f.first)
		store.Unlock()
		time.Sleep(11 * time.Second)
		f.want(gate.Revoked, f.first)
		cancel()
		synctest.Wait()
		if text := log.String(); strings.Count(text, "contract in force") != 1 || strings.Count(text, "state=REVOKED") != 1 {
			t.Errorf("logged:\n%s", text)
		}
	})
}

func TestASourceThatHangsEndsAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := unstarted(t, func(f *fixture) {
			f.config.Source = sourceFunc(func(ctx context.Context, _ string) ([]byte, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			})
		})
		f.refreshFails("deadline exceeded")
	})
}

func BenchmarkContract(b *testing.B) {
	f := started(b)
	for b.Loop() {
		_, err := f.gate.Contract()
		check(b, err)
	}
}
