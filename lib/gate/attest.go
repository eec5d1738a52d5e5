package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
)

// The nonce and the policy's maximum age keep a readback fresh, so this is loose.
const tokenLifetime = 5 * time.Minute

// Engine asks the host's policy engine what it holds at this moment. It is called
// for each challenge, concurrently, and must return once ctx ends.
type Engine func(ctx context.Context) (Loaded, error)

// Loaded is what a policy engine holds. Either member is empty if it holds none.
type Loaded struct {
	ContractSHA256 string
	PolicyVersion  string

	// Incident is what the host has found, even if it has repaired the engine
	// since. EngineAltered outranks every other state, and an error too.
	// StateUnwritable is stated unless the gate itself has failed closed or refuses its head.
	// EngineEmptied is stated only by a readback that would otherwise pass.
	Incident State
}

// ErrNoEngine is for an Engine to wrap when there is no engine to ask. The gate
// then gives no readback, and so is missing.
var ErrNoEngine = errors.New("the policy engine does not answer")

// TrialPrefix begins the nonce of a challenge whose readback no ledger will
// record, such as those of rollcall gate check. No verifier's nonce has it.
const TrialPrefix = "trial:"

type trialKey struct{}

// IsTrial tells an Engine whether it is being asked for such a challenge.
func IsTrial(ctx context.Context) bool { return ctx.Value(trialKey{}) == true }

// Attest signs a readback of what the gate holds, or of what its Engine does.
// It is for hosts that authenticate the collector themselves; others use Handler.
func (g *Gate) Attest(ctx context.Context, nonce string) (string, error) {
	if err := checkParameter("nonce", nonce); err != nil {
		return "", err
	}
	binding, state, err := g.observe(context.WithValue(ctx, trialKey{}, strings.HasPrefix(nonce, TrialPrefix)))
	if err != nil {
		return "", err
	}
	now := g.config.Now()
	token, err := readback.Sign(g.key, readback.Claims{
		Issuer: g.config.Issuer, Instance: g.config.InstanceID, JTI: rand.Text(), Nonce: nonce,
		IssuedAt: now.Unix(), NotBefore: now.Unix(), ExpiresAt: now.Add(tokenLifetime).Unix(),
		Binding: binding, State: string(state),
	})
	if err != nil {
		return "", fmt.Errorf("signing the readback: %w", err)
	}
	return token, nil
}

func (g *Gate) observe(ctx context.Context) (readback.Binding, State, error) {
	if g.config.Engine == nil {
		s := g.Status()
		return s.Binding, s.attested(), nil
	}
	loaded, err := g.config.Engine(ctx)
	s := g.Status() // afterwards, since the engine may have been slow
	binding := s.Binding
	if err != nil {
		g.config.Logger.ErrorContext(ctx, "the policy engine did not report", "instance_id", g.config.InstanceID, "error", err)
	} else {
		binding.ContractSHA256 = document.Clip(loaded.ContractSHA256, document.MaxIdentifierBytes)
		binding.PolicyVersion = document.Clip(loaded.PolicyVersion, document.MaxIdentifierBytes)
	}

	// A readback has room for one state, so the cases are in order of rank.
	switch {
	case loaded.Incident == EngineAltered:
		return binding, EngineAltered, nil
	case errors.Is(err, ErrNoEngine):
		return readback.Binding{}, "", ErrNoEngine
	case s.attested() != Active:
		return binding, s.attested(), nil
	case loaded.Incident == StateUnwritable:
		return binding, StateUnwritable, nil
	case err != nil:
		return binding, EngineFailed, nil //nolint:nilerr // the readback states the failure
	case loaded.ContractSHA256 != s.Binding.ContractSHA256: // the gate cannot call a contract active that it has not checked
		return binding, EngineDiffers, nil
	case loaded.Incident == EngineEmptied && binding != s.Binding: // the wrong policy_version is the fault to show
		return binding, Active, nil
	}
	return binding, cmp.Or(loaded.Incident, Active), nil
}

// attested is the state that a readback gives for the gate itself, apart from its engine.
func (s *Status) attested() State {
	if s.State == Active && s.HeadRefused {
		return HeadRefused
	}
	return s.State
}
