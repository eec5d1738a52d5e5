package sidecar

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
)

// grant is a Document that the sidecar has made for the engine.
type grant struct {
	state  gate.State
	bytes  []byte
	digest string
	sent   bool // the engine's Load has taken it

	// The rest is set while the state is ACTIVE.
	contract   string // its digest
	validUntil int64
	limit      int64 // the latest valid_until that it could have had
	renewAt    time.Time
}

// withdrawal is a Document with a state and no contract, under which the engine denies.
func withdrawal(state gate.State) grant {
	data, _ := document.Canonical(Document{State: state}) // only text that is not UTF-8 fails
	return grant{state: state, bytes: data, digest: document.Digest(data)}
}

// nextGrant returns the current grant, unless the gate's state has changed, half
// the lease has passed, or vary asks for a document that differs from it.
func (s *Sidecar) nextGrant(vary bool) (next grant, err error) {
	status, now, old := s.Status(), s.now(), s.given
	if s.memory.incidents.unsaved != nil {
		// A restored contract would erase the only trace. This document denies, and
		// tells the next sidecar what the folder could not.
		return withdrawal(gate.EngineAltered), nil
	}
	if status.State != gate.Active {
		return withdrawal(status.State), nil
	}
	next = grant{state: gate.Active, contract: status.Binding.ContractSHA256, renewAt: now.Add(s.config.Lease / 2)}
	next.limit = min(now.Add(s.config.Lease).Unix(), status.HeadExpires.Unix())
	if status.HeadExpires.Before(now.Add(s.config.Lease)) {
		next.renewAt = now // to take up a new head as soon as there is one
	}
	if !vary && old.contract == next.contract && (now.Before(old.renewAt) || old.limit == next.limit) {
		return old, nil
	}
	if next.validUntil = next.limit; vary && next.validUntil == old.validUntil {
		next.validUntil--
	}
	if next.bytes, err = document.Canonical(Document{gate.Active, next.validUntil, status.Payload}); err != nil {
		return next, fmt.Errorf("encoding the engine's document: %w", err)
	}
	next.digest = document.Digest(next.bytes)
	return next, nil
}

// renew moves on to the next grant. It gives no new lease whose digest it cannot
// save, since after a restart that lease would look like tampering. A withdrawal
// goes ahead regardless: memory.see knows one without its digest.
func (s *Sidecar) renew(ctx context.Context, vary bool) error {
	next, err := s.nextGrant(vary)
	if err != nil {
		return err
	}
	expected := slices.Clone(s.memory.Expected)
	s.memory.offer(next.digest)
	if err = s.save(ctx); err != nil && next.state == gate.Active {
		if s.given.contract == next.contract && s.now().Unix() < s.given.validUntil {
			next = s.given // so a short fault of the disk denies nothing
		} else {
			next = withdrawal(gate.StateUnwritable)
		}
		s.memory.Expected = expected
		s.memory.offer(next.digest)
	}
	next.sent = s.given.sent && s.given.digest == next.digest
	s.given = next
	return err
}
