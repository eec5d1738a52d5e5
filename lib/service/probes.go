package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// A probe is a message that does nothing but come back to the evidence step. A queue does
// not say that it was purged, so each tick leaves a probe in each queue, delayed until
// after the next tick. One that later probes overtake was lost, and all that waited with it.
type probe struct {
	Queue port.Topic    `json:"probe"`
	Sent  document.Time `json:"sent"`
}

const (
	probeDelay = 100 * time.Second
	probeGap   = 30 * time.Second // ticks that have piled up send one probe between them

	// probePatience is how long a probe may lag behind a later one, since a queue keeps no order.
	probePatience = 2 * time.Minute

	// probeSilence is how long a queue may return no probe before it counts as stalled.
	probeSilence = 10 * time.Minute

	// maxProbes bounds those that one queue holds while nothing reads it.
	maxProbes = 500
)

// Probes is what is known of one queue's probes.
type Probes struct {
	document.Open `json:"-"`

	Sent  document.Time `json:"sent,omitzero"`  // when the last one was
	Heard document.Time `json:"heard,omitzero"` // when one last came back, or else when the first was sent
	Lost  document.Time `json:"lost,omitzero"`  // when the last one that was lost had been sent

	// Out has those that are on their way, by when they were sent. Its values say when a later one came back.
	Out map[document.Time]document.Time `json:"out,omitzero"`
}

const probeTable table[Probes] = "ledger/probes"

type queueName port.Topic

func (q queueName) ID() string { return string(q) }

// ReadProbes returns what is known of each queue.
func ReadProbes(ctx context.Context, rows port.Rows) (map[port.Topic]*Probes, error) {
	stored, err := probeTable.all(ctx, rows)
	probes := map[port.Topic]*Probes{}
	for _, topic := range port.Topics {
		probes[topic] = cmp.Or(stored[string(topic)], &Probes{})
	}
	return probes, err
}

// Missing reports whether a probe has been overtaken, and is not yet given up.
func (p *Probes) Missing() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.Out)), func(overtaken document.Time) bool { return overtaken != "" })
}

// Stalled reports whether probes have stopped coming back.
func (p *Probes) Stalled(now time.Time) bool {
	return p.Heard != "" && now.Sub(p.Heard.Instant()) > probeSilence
}

func (p *Probes) arrive(sent document.Time, now time.Time) {
	delete(p.Out, sent)
	p.Heard = document.TimeOf(now)
	for other, overtaken := range p.Out {
		if overtaken == "" && other.Instant().Before(sent.Instant()) {
			p.Out[other] = p.Heard
		}
	}
}

// giveUp forgets the probes that are lost, and reports whether there were any.
func (p *Probes) giveUp(now time.Time) (lost bool) {
	for sent, overtaken := range p.Out {
		if overtaken != "" && now.Sub(overtaken.Instant()) >= probePatience {
			delete(p.Out, sent)
			if lost = true; sent.Instant().After(p.Lost.Instant()) {
				p.Lost = sent
			}
		}
	}
	return lost
}

// launch notes a new probe, unless one has just gone. A full row forgets its oldest.
func (p *Probes) launch(now time.Time) (launched bool) {
	if now.Sub(p.Sent.Instant()).Abs() < probeGap {
		return false
	}
	if p.Out == nil {
		p.Out = map[document.Time]document.Time{}
	}
	if len(p.Out) >= maxProbes {
		delete(p.Out, slices.Min(slices.Collect(maps.Keys(p.Out))))
	}
	p.Sent = document.TimeOf(now)
	p.Heard, p.Out[p.Sent] = cmp.Or(p.Heard, p.Sent), ""
	return true
}

// Handle takes messages of one topic and returns an error or nil for each. One
// that fails should be delivered again, and holds up no other.
func (s *Service) Handle(ctx context.Context, topic port.Topic, bodies ...[]byte) []error {
	errs := make([]error, len(bodies))
	var work [][]byte
	var places []int
	for i, body := range bodies {
		// Probes come first, so that a fault of the ledger is not taken for one of a queue.
		if bytes.HasPrefix(body, []byte(`{"probe":`)) {
			errs[i] = s.handleProbe(ctx, topic, body)
		} else {
			work, places = append(work, body), append(places, i)
		}
	}
	if len(work) > 0 {
		for i, err := range s.handle(ctx, topic, work...) {
			errs[places[i]] = err
		}
	}
	return errs
}

func (s *Service) handleProbe(ctx context.Context, topic port.Topic, body []byte) error {
	var message probe
	if err := document.Decode(body, &message); err != nil {
		return document.Within("probe", err)
	}
	if err := port.CheckTopic(message.Queue); err != nil {
		return document.Within("probe", err)
	}
	if topic != port.Evidence {
		return s.send(ctx, port.Evidence, message, 0)
	}
	return probeTable.update(ctx, s.Rows, queueName(message.Queue), func(p *Probes) error {
		p.arrive(message.Sent, s.Clock())
		return nil
	})
}

// ProbeQueues is a tick's part: it makes up for what a queue has lost, and sends the next probes.
func (s *Service) ProbeQueues(ctx context.Context) error {
	if s.Lost == nil {
		return nil
	}
	errs := make([]error, len(port.Topics))
	fanout.All(len(errs), func(i int) { errs[i] = s.probeQueue(ctx, port.Topics[i]) })
	return errors.Join(errs...)
}

// probeQueue acts before it writes. So a crash repeats the news of a loss, and a probe
// that was never sent is not taken for a lost one.
func (s *Service) probeQueue(ctx context.Context, topic port.Topic) error {
	return probeTable.update(ctx, s.Rows, queueName(topic), func(p *Probes) error {
		now := s.Clock()
		if p.giveUp(now) {
			s.Lost(ctx, topic)
			if err := s.runAgain(ctx); err != nil {
				return err
			}
		}
		if !p.launch(now) {
			return nil
		}
		return s.send(ctx, topic, probe{topic, p.Sent}, probeDelay)
	})
}

// runAgain makes up for lost triggers. It leaves out each deployment that the schedule
// will run within minutes, so that a large fleet does not flood a queue that is in trouble.
func (s *Service) runAgain(ctx context.Context) error {
	const soon = 5 * time.Minute
	planned, err := plans.all(ctx, s.Rows)
	later := slices.DeleteFunc(slices.Collect(maps.Values(planned)), func(p *plan) bool {
		return !p.exists() || p.Dormant || p.Schedule.Every() <= soon
	})
	errs := make([]error, len(later))
	fanout.All(len(later), func(i int) {
		event, err := NewEvent(scheduledEvent, &Notice{AgentID: later[i].AgentID, Environment: later[i].Environment})
		if errs[i] = err; err == nil {
			errs[i] = s.send(ctx, port.Materialize, event, 0)
		}
	})
	return document.First(append(errs, err)...)
}
