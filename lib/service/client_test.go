package service_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAClientIsServedWhileAnotherCollectorHangs(t *testing.T) {
	t.Parallel()
	w, slow := trusttest.New(t), trusttest.New(t)
	store := trusttest.Must(embedded.Init(filepath.Join(t.TempDir(), "state"), w.Root.Key()))(t)
	defer store.Close()
	s := service.New(pipeline.New(store.Backend, store.Root, store.LedgerOrigin), memory.NewObjects(), slog.New(slog.DiscardHandler))
	if err := s.Ledger.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	hanging := make(chan struct{}, 100)
	s.Debounce = 0
	s.Collect = func(ctx context.Context, c challenge.Request) (*challenge.Reply, error) {
		if c.AgentID == slow.AgentID {
			hanging <- struct{}{}
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return challengetest.Reply(w.Tokens(c.Nonce))
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { s.Run(ctx, 0, func(error) {}) })

	client := &service.Client{
		Reader: s.Pipeline, Transit: s.Transit, Patience: time.Minute, Poll: 20 * time.Millisecond,
		Send: func(ctx context.Context, e *service.Event) error {
			return s.Queue.Send(ctx, port.Materialize, trusttest.Must(document.Canonical(e))(t), 0)
		},
	}
	slow.Root, slow.AgentID, slow.Profile.AgentID = w.Root, "slow", "slow"
	for _, w := range []*trusttest.World{slow, w} {
		w.Signer, w.Readback.MaxAge = trusttest.Must(pipeline.PublicKeys(ctx, s.ContractKeys))(t)[0], 600
		_, credentials := challengetest.NewAuthority(t)
		var files []pipeline.File
		for _, e := range []*document.Envelope{w.Policy(1), w.Inventory(1), w.Manifest(1), w.SignedProfile()} {
			files = append(files, pipeline.File{Name: "file", Data: e.Bytes()})
		}
		err := s.SetCredentials(ctx, w.Deployment, credentials)
		if outcomes := trusttest.Must(client.Submit(ctx, files, "test"))(t); err != nil || outcomes[2].Status != record.Admitted {
			t.Fatalf("got %+v, %v", outcomes, err)
		}
	}
	<-hanging
	if result := client.Reconcile(ctx, pipeline.Request{Deployment: w.Deployment}); result.Status != readback.Pass || len(result.Checked) != 3 {
		t.Errorf("got %+v", result)
	}
	if err := client.Seal(ctx, w.Deployment, ""); err != nil {
		t.Error(err)
	}
	unknown := document.Deployment{AgentID: "other", Environment: "production"}
	if result := client.Reconcile(ctx, pipeline.Request{Deployment: unknown}); result.Reason != pipeline.ReasonUnknownDeployment {
		t.Errorf("got %+v", result)
	}
	key := trusttest.Must(w.Root.Marshal())(t)
	outcomes := trusttest.Must(client.Submit(ctx, []pipeline.File{{Name: "root.key", Data: key}}, "test"))(t)
	if _, err := s.Transit.Get(ctx, service.UploadKey(document.Digest(key))); err == nil || outcomes[0].Status != record.Refused {
		t.Errorf("a private key was uploaded: %+v", outcomes)
	}

	// A stop cuts the hanging run short, and still leaves its record.
	stop()
	running.Wait()
	if leaf, _, err := s.Ledger.LatestOf(t.Context(), slow.Deployment, record.KindVerification); leaf.Reason != pipeline.ReasonInterrupted {
		t.Errorf("got %+v, %v", leaf, err)
	}
}

func TestSettle(t *testing.T) {
	missing := &pipeline.Result{Status: readback.Insufficient, Reason: readback.ReasonMissing}
	pass := &pipeline.Result{Status: readback.Pass}
	replay := &pipeline.Result{Status: readback.Fail, Reason: readback.ReasonReplay}
	for name, c := range map[string]struct {
		results []*pipeline.Result
		took    time.Duration
	}{
		"passes on the third run": {[]*pipeline.Result{missing, missing, pass}, 20 * time.Second},
		"never passes":            {[]*pipeline.Result{missing, missing, missing, missing, missing, missing}, 160 * time.Second},
		"a replay is final":       {[]*pipeline.Result{replay}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, runs := time.Now(), 0
			got := service.Settle(t.Context(), 160*time.Second, func() *pipeline.Result {
				runs++
				return c.results[runs-1]
			}, nil, func(*pipeline.Result, string, time.Duration) {})
			if runs != len(c.results) || got != c.results[runs-1] || time.Since(start) != c.took {
				t.Errorf("%s: %d runs in %s of simulated time", name, runs, time.Since(start))
			}
		})
	}
}
