package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/gate"
)

var errNotGiven = errors.New("the engine has not taken up what it was given")

// Sync looks at the engine, and brings it into step with the gate. Run calls it.
func (s *Sidecar) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	var held holding
	var err error
	if s.reportIsFile() {
		held, err = s.awaitReport(ctx, repair)
	} else {
		err = s.inTurn(ctx, func() (err error) { held, err = s.sync(ctx); return err })
	}
	err = cmp.Or(err, held.checkLease(s.now()))
	if trouble := err; trouble == nil && held.ContractSHA256 == "" {
		s.trouble.Store(&errNotGiven) // in step with a withdrawal, which is not ready
	} else {
		s.trouble.Store(&trouble)
	}
	return err
}

// sync returns what the engine holds afterwards.
func (s *Sidecar) sync(ctx context.Context) (holding, error) {
	held, err := s.look(ctx)
	// To write over what could not be read would hide it. But a withdrawal cannot
	// wait, and an engine may need its file before it can report.
	if _, file := s.config.Engine.(*File); err != nil && !file && s.Status().State == gate.Active {
		return held, err
	}
	if err := s.give(ctx, held, repair); err != nil {
		return held, err
	}
	if err != nil || held.digest != s.given.digest {
		if held, err = s.look(ctx); err != nil {
			return held, err
		}
	}
	return held, s.checkTakenUp(held)
}

func (s *Sidecar) checkTakenUp(held holding) error {
	if held.ContractSHA256 != s.given.contract {
		return errNotGiven
	}
	return nil
}

// giving says what give does beyond sending a new grant.
type giving int

const (
	repair giving = 1 << iota // send the current grant again, if the engine lacks it
	vary                      // make a new grant, if the engine has the current one
)

// give renews the grant and sends it. Where memory could not be saved it still
// sends what renew allows, and then returns errUnwritable.
func (s *Sidecar) give(ctx context.Context, held holding, how giving) error {
	unsaved := s.renew(ctx, how&vary != 0 && held.digest == s.given.digest)
	if unsaved != nil && !errors.Is(unsaved, errUnwritable) {
		return unsaved
	}
	if !s.given.sent || how&repair != 0 && held.digest != s.given.digest {
		if err := s.config.Engine.Load(ctx, s.given.bytes); err != nil {
			return errors.Join(unsaved, fmt.Errorf("loading the engine: %w", err))
		}
		s.given.sent = true
	}
	return unsaved
}

// look reads the engine, and notes anything wrong with what it holds.
func (s *Sidecar) look(ctx context.Context) (holding, error) {
	held, err := s.read(ctx)
	if err == nil {
		s.judge(ctx, held)
	}
	return held, err
}

// read first takes up any clearing, so that an operator clears nothing found later.
func (s *Sidecar) read(ctx context.Context) (holding, error) {
	if s.memory.incidents.refresh() {
		s.log.WarnContext(ctx, "an operator has cleared the tampering")
	}
	report, err := s.config.Engine.Report(ctx)
	if err != nil {
		return holding{}, fmt.Errorf("reading the engine: %w", err)
	}
	held := report.holding()
	if held.digest != s.lastSeen {
		s.lastSeen = held.digest
		s.changes++
	}
	return held, nil
}

// judge reports whether the engine holds something that it was given.
func (s *Sidecar) judge(ctx context.Context, held holding) bool {
	fault, news := s.memory.see(held, s.now())
	if news {
		s.log.ErrorContext(ctx, "the engine does not hold what it was given", "state", fault, "contract_sha256", held.ContractSHA256)
	}
	_ = s.save(ctx) // whoever grants or attests next tries again, and acts on a failure
	return fault == ""
}

var errUnwritable = errors.New("the state folder cannot be written")

// save logs only the start and the end of a failure.
func (s *Sidecar) save(ctx context.Context) error {
	wasFailing := s.memory.failing
	if err := s.memory.save(); err != nil {
		if !wasFailing {
			s.log.ErrorContext(ctx, "the state folder cannot be written, so the gate will neither pass nor renew the engine's lease",
				"state", gate.StateUnwritable, "error", err)
		}
		return fmt.Errorf("%w: %w", errUnwritable, cause(err))
	}
	if wasFailing {
		s.log.InfoContext(ctx, "the state folder can be written again")
	}
	return nil
}

// cause leaves out a draft's random name, which would make each failure look new to the log.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (s *Sidecar) inTurn(ctx context.Context, work func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return work()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", gate.ErrNoEngine, ctx.Err())
	}
}
