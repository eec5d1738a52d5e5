// Package service keeps the pipeline running: it takes messages from the queue,
// runs each deployment on its schedule, lets a failure settle, and announces
// changes of state. Lambda functions and rollcall serve both run it.
//
// A message is only a hint, and may come late, twice or out of order. Every row
// that this package keeps can be lost at the cost of an extra run or notification,
// apart from the notifications that wait in the outbox.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// Service handles the messages of the three topics.
type Service struct {
	*pipeline.Pipeline

	// Transit holds what is too large for a message: uploads, replies and
	// inboxes. Its objects may expire after the queue's messages have.
	Transit port.Objects
	Sinks   []notify.Sink
	Log     *slog.Logger

	// Logged is told of each record once the ledger's checkpoint covers it.
	Logged func(ctx context.Context, r *record.Record, digest string)

	// Chore is called once a tick in the evidence step, for a backend's own upkeep.
	Chore func(ctx context.Context) error

	// Lost is told of a queue that has lost messages. Setting it, in the evidence
	// step, has each tick probe the queues.
	Lost func(ctx context.Context, topic port.Topic)

	Debounce   time.Duration // how long a run waits for the rest of a burst
	TickPeriod time.Duration // how often the schedule's event comes

	appender pipeline.Recorder
	vitals   vitals
	synced   atomic.Bool
	posted   atomic.Bool // the outbox may have something to deliver
	ticked   atomic.Bool // the receipts are due to be looked through
}

// New takes over a pipeline. Its records go straight to the ledger unless UseInbox is called.
func New(p *pipeline.Pipeline, transit port.Objects, log *slog.Logger) *Service {
	s := &Service{
		Pipeline: p, Transit: transit, Log: log, Sinks: []notify.Sink{notify.Webhook{Secrets: p.Secrets}},
		Debounce: 5 * time.Second, TickPeriod: time.Minute, appender: p.Recorder,
	}
	p.Recorder, p.RefusalTrigger = observer{s}, anonymous
	return s
}

// handle is Handle for messages that are not probes.
func (s *Service) handle(ctx context.Context, topic port.Topic, bodies ...[]byte) []error {
	if topic == port.Evidence {
		errs := s.handleEvidence(ctx, bodies)
		s.settleReceipts(ctx, bodies, errs)
		// Last, so that a slow receiver keeps no record from the ledger. After a failure, the next tick goes on.
		if s.posted.Swap(false) {
			if err := s.deliver(ctx); err != nil {
				s.Log.ErrorContext(ctx, "delivering notifications", "error", err)
			}
		}
		return errs
	}
	errs := make([]error, len(bodies))
	fanout.All(len(bodies), func(i int) {
		defer s.contain(&errs[i])
		switch topic {
		case port.Materialize:
			errs[i] = s.handleEvent(ctx, bodies[i])
		case port.Verify:
			errs[i] = s.handleRun(ctx, bodies[i])
		default:
			errs[i] = fmt.Errorf("no step takes the topic %q", topic)
		}
	})
	return errs
}

// contain, when deferred, makes a panic the error of the message that caused it.
func (s *Service) contain(err *error) {
	if cause := recover(); cause != nil {
		s.Log.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = errors.New("handling the message caused a panic")
	}
}

// handleRun gives each delivery its own nonce and record, so a repeat is one more run.
func (s *Service) handleRun(ctx context.Context, body []byte) error {
	var request pipeline.Request
	if err := document.Decode(body, &request); err != nil {
		return fmt.Errorf("not a request for a run: %w", err)
	}
	if err := request.Check(); err != nil {
		return fmt.Errorf("not a request for a run: %w", err)
	}
	result := s.Verify(ctx, request)
	s.Log.InfoContext(ctx, "run", "run_id", result.AttemptID, "agent_id", request.AgentID, "environment", request.Environment,
		"trigger", request.Trigger, "status", result.Status, "reason", result.Reason, "record_sha256", result.RecordSHA256)
	if result.RecordSHA256 == "" {
		return fmt.Errorf("run %s left no record: %s", result.AttemptID, result.Detail)
	}
	return nil
}

// send rounds the delay up, since a queue counts in whole seconds.
func (s *Service) send(ctx context.Context, topic port.Topic, message any, delay time.Duration) error {
	body, err := document.Canonical(message)
	if err == nil {
		err = s.Queue.Send(ctx, topic, body, max(0, (delay+time.Second-1).Truncate(time.Second)))
	}
	if err != nil {
		return fmt.Errorf("sending to %s: %w", topic, err)
	}
	return nil
}
