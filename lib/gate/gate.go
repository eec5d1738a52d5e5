package gate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// Config says what a gate guards and whom it trusts.
type Config struct {
	Deployment document.Deployment
	InstanceID string // its name in the inventory
	Issuer     string // the inventory's readback_issuer
	ReleaseID  string

	Roots  []document.Key // from document.ParsePublicKey
	Source Source

	// StateDir keeps the gate's key and floor. Each gate needs its own.
	StateDir string

	// The rest is optional.

	Engine     Engine
	Interval   time.Duration    // between Run's refreshes; default 10 s
	Timeout    time.Duration    // for one refresh; default 30 s
	ClockDrift time.Duration    // how far ahead a head may be dated; default 5 min
	Now        func() time.Time // default time.Now
	Logger     *slog.Logger     // default slog.Default()
}

func (c *Config) check() error {
	if c.Source == nil {
		return errors.New("there is no source")
	}
	if min(c.Interval, c.Timeout, c.ClockDrift) < 0 {
		return errors.New("a duration is negative")
	}
	if c.StateDir == "" {
		return errors.New("there is no state folder")
	}
	return document.First(
		c.Deployment.Check(),
		document.CheckIdentifier("instance_id", c.InstanceID),
		document.CheckIdentifier("readback_issuer", c.Issuer),
		document.CheckIdentifier("release_id", c.ReleaseID),
		document.CheckFilled("roots", c.Roots),
	)
}

// Gate holds one release's contract. It is safe for concurrent use.
type Gate struct {
	config  Config
	key     *document.PrivateKey
	process string
	view    atomic.Pointer[view]
	refuses atomic.Bool // the last head that it could judge was refused

	refreshing sync.Mutex // guards floor, roots, and writes to view
	floor      *floor
	roots      trust.Roots // the longest chain that it has checked
}

// New opens the state folder, or creates it with a new key. It fetches nothing:
// the gate holds no contract until Refresh or Run has pulled one.
func New(config Config) (*Gate, error) {
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("configuring the gate: %w", err)
	}
	config.Interval = cmp.Or(config.Interval, 10*time.Second)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.ClockDrift = cmp.Or(config.ClockDrift, 5*time.Minute)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Now == nil {
		config.Now = time.Now
	}
	key, floor, err := openState(config.StateDir, config.Deployment)
	if err != nil {
		return nil, fmt.Errorf("opening the gate's state: %w", err)
	}
	g := &Gate{config: config, key: key, floor: floor, process: rand.Text(), roots: trust.Roots{Pinned: config.Roots}}
	g.view.Store(&view{})
	return g, nil
}

// Contract returns the contract if it is in force now, and otherwise an [*Error].
// Call it for each action. The contract is shared, and must not be changed.
func (g *Gate) Contract() (*contract.Contract, error) {
	v := g.view.Load()
	if err := v.judge(g.clock()); err != nil {
		return nil, err
	}
	return v.held.release.Contract, nil
}

// Status is all that a gate knows at one moment.
type Status struct {
	State   State
	Err     error            // an *Error, unless State is Active
	Binding readback.Binding // what it holds, or last held
	Payload []byte           // the contract's exact bytes, while Active; shared

	Seq         int64     // its newest authentic admission, or 0
	HeadExpires time.Time // when it fails closed if it hears nothing more

	// HeadRefused is set while the gate refuses the head that its source offers.
	// Its readbacks then say so, even though State may be Active.
	HeadRefused bool

	// Notice is how long a fault must last for the verifier to announce it: the
	// policy's interval and settle window. It is 0 until a policy has been pulled.
	Notice time.Duration
	// Settle is the settle window alone. A fault that ends within it is not announced.
	Settle time.Duration
}

// Status judges the contract as Contract does.
func (g *Gate) Status() Status {
	v := g.view.Load()
	s := Status{State: Active, Binding: readback.Binding{AgentID: g.config.Deployment.AgentID, ReleaseID: g.config.ReleaseID}}
	s.HeadRefused = g.refuses.Load()
	if v.head != nil {
		s.Seq = v.head.Seq
	}
	if v.policy != nil {
		s.Settle = v.policy.Schedule.SettleFor()
		s.Notice = v.policy.Schedule.Every() + s.Settle
	}
	if v.held != nil {
		s.Binding, s.HeadExpires = *v.held.release.Manifest.Binding(), v.held.head.ExpiresAt.Instant()
	}
	if err := v.judge(g.clock()); err != nil {
		s.State, s.Err = err.State, err
	} else {
		s.Payload = v.held.release.Payload
	}
	return s
}

func (g *Gate) clock() clock { return clock{g.config.Now(), g.config.ClockDrift} }
