package service

import (
	"context"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// Events need no key, and what they cause can never be deleted. So a deployment has
// a budget: a burst that starts at once, and then one for each refill.
const (
	burst = 30

	// maxRefill is the longest that a trigger waits. It is less than the time before
	// a failed message comes again, and than a client's patience.
	maxRefill = 150 * time.Second
)

// pending is a deployment's budget, and the message that is on its way.
type pending struct {
	NotBefore document.Time `json:"not_before"` // when the message can be seen
	Faulty    bool          `json:"faulty"`     // it tells of a fault
	Admission int64         `json:"admission"`  // the newest that has had a message
	Refilled  document.Time `json:"refilled"`   // when the budget is whole again
}

const (
	pendingRuns  table[pending] = "pending/runs"
	pendingSeals table[pending] = "pending/seals"
)

// demand is a trigger's claim on the budget.
type demand struct {
	refill    time.Duration
	admission int64
	faulty    bool
}

// take returns when a new message is to be seen, or false if the one that waits will
// do. That one starts after now, so a trigger is merged and never dropped.
func (p *pending) take(d demand, now time.Time, debounce time.Duration) (at time.Time, send bool) {
	waiting, soonest := p.NotBefore.Instant(), now.Add(debounce)
	if waiting.After(soonest.Add(maxRefill)) || p.Refilled.Instant().After(now.Add(2*burst*maxRefill)) {
		*p, waiting = pending{}, now // a clock that was far ahead must not hold runs back
	}
	admitted := d.admission > p.Admission
	p.Admission = max(p.Admission, d.admission)
	switch {
	case admitted && waiting.After(soonest):
		return soonest, true // it took a key, so it does not wait behind a flood
	case waiting.After(now):
		send = d.faulty && !p.Faulty // merged into a run that knew of none, a fault would be lost
		p.Faulty = p.Faulty || send
		return waiting, send
	case admitted:
		at = soonest
	default:
		refilled := now.Add(min(max(p.Refilled.Instant().Sub(now), 0), burst*d.refill) + d.refill)
		at = soonest.Add(max(refilled.Add(-burst*d.refill).Sub(soonest), 0))
		p.Refilled = document.TimeOf(refilled)
	}
	p.NotBefore, p.Faulty = document.TimeOf(at), d.faulty
	return at, true
}

// debounced sends a delayed message unless one that waits answers for this trigger too.
// If the send fails, the trigger is delivered again after the mark has passed.
func (s *Service) debounced(ctx context.Context, marks table[pending], d document.Deployment, claim demand, topic port.Topic, message any) error {
	var delay time.Duration
	var send bool
	err := marks.update(ctx, s.Rows, d, func(p *pending) error {
		var at time.Time
		now := s.Clock()
		at, send = p.take(claim, now, s.Debounce)
		delay = at.Sub(now)
		return nil
	})
	if err != nil || !send {
		return err
	}
	return s.send(ctx, topic, message, delay)
}
