package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// inboxKey is where a step leaves a record for the evidence step. Only that step
// may write there, so the place of a record shows who made it.
func inboxKey(step port.Topic, digest string) string {
	return "inbox/" + string(step) + "/" + digest
}

// mayRecord lists the kinds that evidence takes from each step.
var mayRecord = map[port.Topic][]string{
	port.Materialize: {record.KindAdmission, record.KindRevocation, record.KindPublication, record.KindRefusal, record.KindRotation},
	port.Verify:      {record.KindVerification},
}

// UseInbox makes this process a step that may not write to the ledger.
func (s *Service) UseInbox(step port.Topic) { s.Recorder = inbox{s, step} }

type inbox struct {
	*Service
	step port.Topic
}

// Record returns once evidence is sure to hear of the records.
func (in inbox) Record(ctx context.Context, records ...*record.Record) ([]string, error) {
	message := delivery{From: in.step}
	for _, r := range records {
		data, err := document.Canonical(r)
		if err != nil {
			return nil, err
		}
		digest := document.Digest(data)
		if err := in.Transit.Create(ctx, inboxKey(in.step, digest), data); err != nil {
			return nil, fmt.Errorf("writing to the inbox: %w", err)
		}
		message.Records = append(message.Records, digest)
	}
	in.leaveReceipt(ctx, message)
	return message.Records, in.send(ctx, port.Evidence, message, 0)
}

func (s *Service) readInbox(ctx context.Context, step port.Topic, digest string) (*record.Record, error) {
	if err := document.CheckDigest("records", digest); err != nil {
		return nil, err
	}
	if mayRecord[step] == nil {
		return nil, document.Invalid("from", "%s has no inbox", document.Quote(string(step)))
	}
	key := inboxKey(step, digest)
	data, err := s.Transit.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	r, err := record.Parse(data)
	switch {
	case err != nil:
	case document.Digest(data) != digest:
		err = errors.New("its bytes have another digest")
	case !slices.Contains(mayRecord[step], r.Kind):
		err = fmt.Errorf("%s may not record a %s", step, r.Kind)
	case r.Time.Instant().After(s.Clock().Add(trust.ClockSlack)):
		// logged_at never falls, so one such time would misdate every later leaf.
		err = fmt.Errorf("its time, %s, is in the future", r.Time)
	default:
		err = r.Entry(digest).Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return r, nil
}
