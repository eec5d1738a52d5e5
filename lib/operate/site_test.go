package operate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var quiet = slog.New(slog.DiscardHandler)

// site is a store and one deployment, whose real gates refresh before each challenge.
type site struct {
	*trusttest.World
	*pipeline.Pipeline
	front  service.Front
	first  audit.Trust // what an auditor got when the store was new
	gates  map[string]*gate.Gate
	stale  map[string]bool // gates that do not refresh
	states string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{World: trusttest.New(t), gates: map[string]*gate.Gate{}, stale: map[string]bool{}, states: t.TempDir()}
	s.first.Roots = s.World.Roots()
	s.Pipeline = s.process(memory.New(s.now))
	s.front, s.first.LedgerKeys = s.Pipeline, s.publicKeys(s.LedgerKeys)
	s.Signer = s.publicKeys(s.ContractKeys)[0]
	_, credentials := challengetest.NewAuthority(t)
	s.must(s.SetCredentials(t.Context(), s.Deployment, credentials))
	s.Populate(2)
	s.start("1.0.0")
	s.submit(s.Policy(1), s.Inventory(1), s.Manifest(1), s.SignedProfile())
	return s
}

func (s *site) now() time.Time { return s.Now }

func (s *site) process(backend port.Backend) *pipeline.Pipeline {
	p := pipeline.New(backend, s.first.Roots[0], "rollcall/test")
	p.Clock = s.now
	p.Collect = func(ctx context.Context, c challenge.Request) (*challenge.Reply, error) {
		var reply readback.ReplyBody
		for name, g := range s.gates {
			if !s.stale[name] {
				_ = g.Refresh(ctx) // its readback shows the outcome
			}
			reply.Tokens = append(reply.Tokens, trusttest.Must(g.Attest(ctx, c.Nonce))(s.T))
		}
		return challengetest.Reply(reply.Tokens)
	}
	return p
}

// split sends writes as events to three steps that run apart, as on a stack.
func (s *site) split() {
	transit, steps := memory.NewObjects(), map[port.Topic]*service.Service{}
	for _, topic := range []port.Topic{port.Materialize, port.Verify, port.Evidence} {
		steps[topic] = service.New(s.process(s.Backend), transit, quiet)
		if steps[topic].Debounce = 0; topic != port.Evidence {
			steps[topic].UseInbox(topic)
		}
	}
	var mu sync.Mutex
	send := func(ctx context.Context, e *service.Event) error {
		mu.Lock()
		defer mu.Unlock()
		err := s.Queue.Send(ctx, port.Materialize, trusttest.Must(document.Canonical(e))(s.T), 0)
		for busy := true; busy && err == nil; {
			busy = false
			for topic, step := range steps {
				for _, m := range trusttest.Must(s.Queue.Receive(ctx, topic, time.Hour))(s.T) {
					busy, err = true, errors.Join(err, step.Handle(ctx, topic, m.Body)[0], s.Queue.Ack(ctx, topic, m.Receipt))
				}
			}
		}
		return err
	}
	s.front = &service.Client{Reader: s.Pipeline, Transit: transit, Send: send, Patience: time.Minute, Poll: time.Millisecond}
}

// start restarts every gate on a release, and takes their keys for the next inventory.
func (s *site) start(release string) {
	for _, name := range s.Names() {
		dir := filepath.Join(s.states, name)
		s.gates[name] = trusttest.Must(gate.New(gate.Config{
			Deployment: s.Deployment, InstanceID: name, Issuer: s.Issuer, ReleaseID: release, Roots: s.first.Roots,
			Source: s.Objects, StateDir: dir, Now: s.now, Logger: quiet,
		}))(s.T)
		s.Gates[name] = trusttest.Must(author.ReadPrivateKey(filepath.Join(dir, "key.json"), ""))(s.T)
	}
}

func (s *site) must(err error) {
	s.T.Helper()
	documenttest.WantError(s.T, err, "")
}

func (s *site) publicKeys(ring port.Keyring) []document.Key {
	return trusttest.Must(pipeline.PublicKeys(s.T.Context(), ring))(s.T)
}

// try returns the last outcome.
func (s *site) try(documents ...*document.Envelope) pipeline.Outcome {
	s.T.Helper()
	var files []pipeline.File
	for _, e := range documents {
		files = append(files, pipeline.File{Name: "file", Data: e.Bytes()})
	}
	outcomes := trusttest.Must(s.front.Submit(s.T.Context(), files, "test"))(s.T)
	return outcomes[len(outcomes)-1]
}

func (s *site) submit(documents ...*document.Envelope) {
	s.T.Helper()
	if last := s.try(documents...); last.Status != "ADMITTED" {
		s.T.Fatalf("got %+v", last)
	}
}

func (s *site) refused(code trust.Code, documents ...*document.Envelope) {
	s.T.Helper()
	documenttest.WantEqual(s.T, "the refusal", s.try(documents...).Reason, string(code))
}

// as is an operator with these keys, a second later.
func (s *site) as(keys ...document.Signer) *operate.Operator {
	s.Now = s.Now.Add(time.Second)
	return &operate.Operator{Reader: s.Pipeline, Front: s.front, Actor: "test", Keys: keys}
}

// want takes, for each change, the start of "STATUS VERDICT reason: detail".
func (s *site) want(changes []operate.Change, want ...string) {
	s.T.Helper()
	documenttest.WantEqual(s.T, "the number of changes", len(changes), len(want))
	for i, c := range changes {
		got := c.Status
		if c.Result != nil {
			got += fmt.Sprintf(" %s %s", c.Result.Status, c.Result.Reason)
		}
		if got += ": " + c.Detail; !strings.HasPrefix(got, want[i]) {
			s.T.Fatalf("got %q (%+v), want %q", got, c.Result, want[i])
		}
	}
}

func (s *site) verify(reason string) *pipeline.Result {
	s.T.Helper()
	s.Now = s.Now.Add(time.Second)
	result := s.front.Reconcile(s.T.Context(), pipeline.Request{Deployment: s.Deployment, Trigger: "test"})
	if result.Reason != reason {
		s.T.Fatalf("got %+v, want %s", result, reason)
	}
	return result
}

func (s *site) pass() { s.T.Helper(); s.verify(readback.ReasonComplete) }

func (s *site) wantGate(state gate.State) {
	s.T.Helper()
	err := s.gates["gate-0"].Refresh(s.T.Context())
	documenttest.WantEqual(s.T, fmt.Sprintf("the gate's state (%v)", err), s.gates["gate-0"].Status().State, state)
}

func (s *site) bundle() []byte {
	var out bytes.Buffer
	s.must(s.front.Seal(s.T.Context(), s.Deployment, "test"))
	selection := audit.Selection{Deployments: []document.Deployment{s.Deployment}, Now: s.Now, Saved: s.first.Saved}
	s.must(audit.WriteBundle(s.T.Context(), &out, s.Ledger, s.Objects, s.publicKeys(s.LedgerKeys), selection))
	return out.Bytes()
}

// faults audits the store and a bundle.
func (s *site) faults(t audit.Trust, bundle []byte) (ofStore, ofBundle string) {
	t.ContractKeys = s.publicKeys(s.ContractKeys)
	return fmt.Sprint(trusttest.Must(audit.Store(s.T.Context(), s.Ledger, s.Objects, t))(s.T).Faults),
		fmt.Sprint(trusttest.Must(audit.Bundle(s.T.Context(), bytes.NewReader(bundle), t))(s.T).Faults)
}

func (s *site) audit() {
	s.T.Helper()
	ofStore, ofBundle := s.faults(s.first, s.bundle())
	documenttest.WantEqual(s.T, "the faults", ofStore+ofBundle, "[][]")
}
