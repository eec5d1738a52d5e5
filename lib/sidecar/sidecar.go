// Package sidecar is a gate for a policy engine in another process, such as OPA.
//
// It hands the engine a [Document], and on each challenge attests what the engine
// says that it holds. The document carries a short lease, so that an engine whose
// sidecar has died, and which would never hear of a revocation, soon denies.
//
// An engine that holds anything but what the sidecar gave it is repaired. If it
// was only empty, as after a restart, readbacks say so for a short time. Anything
// else is an [Incident], which every readback states until an operator calls [Clear].
//
// The sidecar saves a document's digest before it grants the document, and an
// incident before it restores the contract. So a restart neither invents
// tampering nor hides it, and a sidecar that cannot save grants nothing new.
package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
)

// Config is a gate's, whose Engine the sidecar sets, and the engine to look after.
type Config struct {
	Gate   gate.Config
	Engine Engine

	// The rest is optional.

	Interval time.Duration // between looks at the engine; default 5 s
	Timeout  time.Duration // for the engine to answer; default 3 s
	Lease    time.Duration // how long the engine may act with no word from the sidecar; default 1 min
}

// Less than the collector's default deadline, so that a hung engine gets named.
const defaultTimeout = 3 * time.Second

// Sidecar keeps one engine on its gate's contract.
type Sidecar struct {
	*gate.Gate
	config Config
	log    *slog.Logger
	now    func() time.Time

	trouble atomic.Pointer[error] // why the engine is not known to hold the contract; only Sync resets it

	turn   chan struct{} // a lock that a challenge can give up on; it guards the rest
	memory *memory
	given  grant

	lastSeen string // the digest of what the engine last reported
	changes  int    // how often that has changed
}

// New opens the gate's state folder, where the sidecar also keeps its memory.
func New(config Config) (*Sidecar, error) {
	config.Interval = cmp.Or(config.Interval, 5*time.Second)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.Lease = cmp.Or(config.Lease, time.Minute)
	switch {
	case config.Engine == nil:
		return nil, errors.New("the sidecar has no engine")
	case config.Interval < 0 || config.Timeout < 0:
		return nil, errors.New("a duration is negative")
	case config.Lease < 4*max(config.Interval, time.Second):
		return nil, errors.New("the lease must be at least 4 s, and four times the interval between looks at the engine")
	}
	s := &Sidecar{config: config, now: time.Now, turn: make(chan struct{}, 1)}
	s.log = cmp.Or(config.Gate.Logger, slog.Default()).With("instance_id", config.Gate.InstanceID)
	if config.Gate.Now != nil {
		s.now = config.Gate.Now
	}
	s.trouble.Store(&errNotGiven)
	config.Gate.Engine = s.observe
	var err error
	if s.Gate, err = gate.New(config.Gate); err != nil {
		return nil, err
	}
	s.memory, err = recall(config.Gate.StateDir)
	return s, err
}

const (
	watchPeriod = 100 * time.Millisecond // of the gate's own state, which costs no I/O
	retryPeriod = time.Second
)

// Run pulls the contract and looks after the engine, until ctx ends. It leaves
// the engine its lease, so that a quick restart denies nothing. It returns
// ErrUncleared, which it has logged, if it stops with an incident.
func (s *Sidecar) Run(ctx context.Context) error {
	if s.memory.incidents.standing.Load() {
		s.log.ErrorContext(ctx, "starting with tampering that no operator has cleared", "state", gate.EngineAltered)
	}
	_ = s.Refresh(ctx) // first, or a restart would withdraw a good contract; Gate.Run logs a failure
	pulled := make(chan struct{})
	go func() { s.Gate.Run(ctx); close(pulled) }()
	defer func() { <-pulled }()

	var last gate.Status
	var due time.Time
	var logged string
	for watch := time.Tick(watchPeriod); ctx.Err() == nil; <-watch {
		status := s.Status()
		if status.State == last.State && status.Binding == last.Binding && time.Now().Before(due) {
			continue
		}
		pause, err := s.config.Interval, s.Sync(ctx)
		if err == nil {
			logged = ""
		} else if pause = min(pause, retryPeriod); err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			s.log.WarnContext(ctx, "the engine is out of step", "error", err)
		}
		last, due = status, time.Now().Add(pause)
	}
	return s.stop(context.WithoutCancel(ctx))
}

// ErrUncleared is a sidecar's last word on an incident. Its folder may be about
// to go with its pod, and it cannot know whether any ledger has heard.
var ErrUncleared = errors.New("the engine was tampered with, and no operator has cleared the incident")

// stop takes a last look, for tampering since the one before.
func (s *Sidecar) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	err := s.inTurn(ctx, func() error {
		// An engine that is empty or gone is only stopping too.
		if held, err := s.read(ctx); err == nil && held.digest != "" && !s.judge(ctx, held) {
			return s.give(ctx, held, repair)
		}
		return s.save(ctx)
	})
	if !s.memory.incidents.standing.Load() {
		return nil
	}
	s.log.ErrorContext(ctx, "STOPPING WITH TAMPERING THAT NO OPERATOR HAS CLEARED; the ledger may have no record of it",
		"state", gate.EngineAltered, "dir", s.config.Gate.StateDir, "error", errors.Join(ErrUncleared, err))
	return ErrUncleared
}

// Ready says why the engine should get no traffic, if it should not. Neither a
// repaired incident nor a stale bundle is a reason: the verifier judges those,
// and they could take a whole fleet out of service at once.
func (s *Sidecar) Ready() error {
	if _, err := s.Contract(); err != nil {
		return err
	}
	return *s.trouble.Load()
}

// Probes serves /readyz, and /healthz, which says only that the process lives.
// Anyone may ask, so the causes are left to the log.
func (s *Sidecar) Probes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		err := s.Ready()
		switch closed, isClosed := errors.AsType[*gate.Error](err); {
		case isClosed:
			http.Error(w, "no usable contract: "+string(closed.State), http.StatusServiceUnavailable)
		case errors.Is(err, errUnwritable):
			http.Error(w, errUnwritable.Error(), http.StatusServiceUnavailable)
		case err != nil:
			http.Error(w, "the engine does not hold the contract", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	return mux
}
