package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
)

// Less than the collector's default deadline, so that a hung engine gets named.
const engineTimeout = 3 * time.Second

// grant is the newest Document that the sidecar has made.
type grant struct {
	state    gate.State
	contract string // its digest, while active
	renewAt  time.Time
	bytes    []byte
	digest   string
}

// renew replaces the grant when the gate's state changes, or half the lease has passed.
func (s *Sidecar) renew() error {
	status, now := s.Status(), s.now()
	next, doc := grant{state: status.State}, Document{State: status.State}
	if status.State == gate.Active {
		next.contract, next.renewAt = status.Binding.ContractSHA256, now.Add(s.config.Lease/2)
		doc.Contract, doc.ValidUntil = status.Payload, min(now.Add(s.config.Lease).Unix(), status.HeadExpires.Unix())
		if status.HeadExpires.Before(now.Add(s.config.Lease)) {
			next.renewAt = now // to take up a new head as soon as there is one
		}
	}
	if old := s.given; old.state == next.state && old.contract == next.contract && now.Before(old.renewAt) {
		return nil
	}
	var err error
	if next.bytes, err = document.Canonical(doc); err != nil {
		return fmt.Errorf("encoding the engine's document: %w", err)
	}
	next.digest = document.Digest(next.bytes)
	s.given = next
	return nil
}

// Sync looks at the engine, and brings it into step with the gate. Run calls it.
func (s *Sidecar) Sync(ctx context.Context) error {
	err := s.inTurn(ctx, s.sync)
	s.trouble.Store(&err)
	return err
}

func (s *Sidecar) sync(ctx context.Context) error {
	if err := s.renew(); err != nil {
		return err
	}
	held, err := s.look(ctx)
	if err == nil && held.digest == s.given.digest {
		return nil
	}
	// To write over what could not be read would hide it. But a withdrawal cannot
	// wait, and an engine may need its file before it can report.
	if _, file := s.config.Engine.(*File); err != nil && !file && s.given.state == gate.Active {
		return err
	}
	s.memory.offer(s.given.digest)
	s.save(ctx)
	if err := s.config.Engine.Load(ctx, s.given.bytes); err != nil {
		return fmt.Errorf("loading the engine: %w", err)
	}
	if held, err = s.look(ctx); err != nil {
		return err
	}
	if held.ContractSHA256 != s.given.contract {
		return errors.New("the engine has not taken up what it was given")
	}
	return held.checkLease(s.now())
}

// look reads the engine, and notes an incident if it finds one.
func (s *Sidecar) look(ctx context.Context) (holding, error) {
	report, err := s.config.Engine.Report(ctx)
	if err != nil {
		return holding{}, fmt.Errorf("reading the engine: %w", err)
	}
	held := report.holding()
	if fault := s.memory.see(held.digest); fault != "" {
		s.log.ErrorContext(ctx, "the engine does not hold what it was given", "state", fault, "contract_sha256", held.ContractSHA256)
	}
	s.save(ctx)
	return held, nil
}

// observe is the gate.Engine. It repairs nothing.
func (s *Sidecar) observe(ctx context.Context) (loaded gate.Loaded, err error) {
	err = s.inTurn(ctx, func(ctx context.Context) error {
		held, err := s.look(ctx)
		if err != nil {
			return err
		}
		loaded = held.Loaded
		loaded.Incident = s.memory.report(s.now(), s.reportFor())
		s.save(ctx)
		if loaded.Incident != "" {
			return nil
		}
		return held.checkLease(s.now())
	})
	return loaded, err
}

// reportFor outlasts the verifier's retries, or the last would pass and nobody be told.
func (s *Sidecar) reportFor() time.Duration {
	notice := s.Status().Notice
	if notice == 0 { // no policy says yet when an incident may be forgotten
		return cmp.Or(s.config.ReportFor, math.MaxInt64)
	}
	return cmp.Or(s.config.ReportFor, max(10*time.Minute, notice+time.Minute))
}

// save goes on without the disk, since a revocation must still reach the engine.
func (s *Sidecar) save(ctx context.Context) {
	if err := s.memory.save(); err != nil {
		s.log.ErrorContext(ctx, "an incident would not survive a restart", "error", err)
	}
}

func (s *Sidecar) inTurn(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return work(ctx)
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", gate.ErrNoEngine, ctx.Err())
	}
}
