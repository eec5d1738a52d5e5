// Package querytest builds ledgers with a known history, for tests of what reads them.
package querytest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// Origin names the ledger.
const Origin = "rollcall/test"

// Store is a pipeline whose clock the test sets, in minutes from Start.
type Store struct {
	*pipeline.Pipeline
	T          testing.TB
	Start, Now time.Time
	Root       *document.PrivateKey

	// Meanwhile, if set, happens once after the next run's gates have answered.
	Meanwhile func()

	// Unreachable keeps the collector down, whatever verdict is wanted.
	Unreachable bool

	credentials *challenge.Credentials
}

// New returns an empty store in memory.
func New(t testing.TB) *Store { return On(t, memory.New(time.Now), trusttest.New(t).Root) }

// On returns an empty store on a backend.
func On(t testing.TB, backend port.Backend, root *document.PrivateKey) *Store {
	s := &Store{Pipeline: pipeline.New(backend, root.Key(), Origin), T: t, Root: root}
	s.Start = time.Now().Add(time.Minute).Truncate(time.Minute)
	s.Now, s.Clock = s.Start, func() time.Time { return s.Now }
	_, s.credentials = challengetest.NewAuthority(t)
	s.Must(s.Ledger.Sync(t.Context()))
	return s
}

// Must ends the test on an error.
func (s *Store) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Minute is a time in the history.
func (s *Store) Minute(n int) document.Time {
	return document.TimeOf(s.Start.Add(time.Duration(n) * time.Minute))
}

// At sets the clock.
func (s *Store) At(minute int) *Store {
	s.Now = s.Minute(minute).Instant()
	return s
}

// World returns a deployment's documents and keys, fit for this store.
func (s *Store) World(agent, env string) *trusttest.World {
	w := trusttest.New(s.T)
	w.Deployment, w.Profile.AgentID, w.Root = document.Deployment{AgentID: agent, Environment: env}, agent, s.Root
	w.Signer = trusttest.Must(pipeline.PublicKeys(s.T.Context(), s.ContractKeys))(s.T)[0]
	s.Must(s.SetCredentials(s.T.Context(), w.Deployment, s.credentials))
	return w
}

// Admit submits documents, none of which may be refused.
func (s *Store) Admit(documents ...*document.Envelope) {
	s.T.Helper()
	var files []pipeline.File
	for _, e := range documents {
		files = append(files, pipeline.File{Name: "file", Data: e.Bytes()})
	}
	for _, outcome := range trusttest.Must(s.Submit(s.T.Context(), files, "pipeline"))(s.T) {
		if outcome.Status != record.Admitted {
			s.T.Fatalf("not admitted: %+v", outcome)
		}
	}
}

// Deploy admits version 1 of everything.
func (s *Store) Deploy(w *trusttest.World) {
	s.Admit(w.Policy(1), w.Inventory(1), w.SignedProfile(), w.Manifest(1))
}

// Run has a verdict logged. Each gate attests the world's binding unless held gives
// it another, or a zero one for silence. ERROR comes of a collector that is down.
func (s *Store) Run(w *trusttest.World, want readback.Status, held map[string]readback.Binding) {
	s.T.Helper()
	w.Now = s.Now
	s.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
		if want == readback.Error || s.Unreachable {
			return nil, errors.New("the collector is down")
		}
		body := readback.ReplyBody{Tokens: []string{}}
		for _, name := range w.Names() {
			binding, differs := held[name]
			if !differs {
				binding = w.Binding()
			}
			if binding != (readback.Binding{}) && r.ReleaseID == w.Profile.ReleaseID {
				body.Tokens = append(body.Tokens, trusttest.Must(readback.Sign(w.Gates[name], w.Claims(name, r.Nonce, binding)))(s.T))
			}
		}
		if event := s.Meanwhile; event != nil {
			s.Meanwhile = nil
			event()
		}
		return challengetest.Reply(body.Tokens)
	}
	if result := s.Reconcile(s.T.Context(), pipeline.Request{Deployment: w.Deployment, Trigger: "test"}); result.Status != want {
		s.T.Fatalf("got %s (%s); want %s", result.Status, result.Detail, want)
	}
}
