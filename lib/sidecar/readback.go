package sidecar

import (
	"cmp"
	"context"
	"errors"

	"github.com/rollcall/rollcall/lib/gate"
)

// observe is the gate.Engine, which the gate calls for each challenge.
func (s *Sidecar) observe(caller context.Context) (gate.Loaded, error) {
	ctx, cancel := context.WithTimeout(caller, s.config.Timeout)
	defer cancel()
	held, err := s.ask(ctx)
	// Readiness need not wait for the next Sync to learn this. A caller that hung up shows nothing.
	if errors.Is(err, errUnwritable) || errors.Is(err, gate.ErrNoEngine) && caller.Err() == nil {
		s.trouble.Store(new(err))
	}
	loaded := held.Loaded
	switch {
	case s.memory.incidents.standing.Load(): // even if the engine has gone silent since
		loaded.Incident = gate.EngineAltered
	case errors.Is(err, errUnwritable):
		loaded.Incident = gate.StateUnwritable
	case err == nil:
		if err = held.checkLease(s.now()); err == nil {
			err = s.inTurn(ctx, func() error { loaded.Incident = s.recentRestart(ctx, held); return nil })
		}
	}
	if loaded.Incident != "" && held.digest != "" {
		return loaded, nil // so that the readback has what the engine holds
	}
	return loaded, err
}

// ask finds what the engine holds now, and that the state folder can be written now.
func (s *Sidecar) ask(ctx context.Context) (held holding, err error) {
	if s.reportIsFile() {
		return s.awaitReport(ctx, 0) // each new document is a write to the folder
	}
	err = s.inTurn(ctx, func() error {
		s.memory.saved = nil // to write it even if nothing has changed
		held, err = s.look(ctx)
		return cmp.Or(s.save(ctx), err)
	})
	return held, err
}

// recentRestart returns EngineEmptied if this readback is to state it. One that
// fails for another reason does not, and leaves it for a later one.
func (s *Sidecar) recentRestart(ctx context.Context, held holding) gate.State {
	status := s.Status()
	if status.State != gate.Active || status.HeadRefused {
		return ""
	}
	if held.ContractSHA256 != status.Binding.ContractSHA256 || held.PolicyVersion != status.Binding.PolicyVersion {
		return ""
	}
	if !s.memory.Emptied.state(s.now(), status, gate.IsTrial(ctx)) {
		return ""
	}
	_ = s.save(ctx) // if that fails, a restart states it for longer
	return gate.EngineEmptied
}
