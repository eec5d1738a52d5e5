package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// delivery is a message for the evidence step. It asks for one thing.
type delivery struct {
	From    port.Topic           `json:"from,omitzero"`
	Records []string             `json:"records,omitzero"`
	Seal    *document.Deployment `json:"seal,omitzero"`
	Chores  bool                 `json:"chores,omitzero"`
}

// handleEvidence appends a batch's records together, since each commit costs a
// signature and objects that can never be deleted.
func (s *Service) handleEvidence(ctx context.Context, bodies [][]byte) []error {
	errs, records := make([]error, len(bodies)), make([][]*record.Record, len(bodies))
	// A new stack has no init to publish its first checkpoint, and readers need one.
	if !s.synced.Load() {
		if err := s.syncLedger(ctx); err != nil {
			return slices.Repeat([]error{err}, len(bodies))
		}
		s.synced.Store(true)
	}
	fanout.All(len(bodies), func(i int) {
		defer s.contain(&errs[i])
		records[i], errs[i] = s.unpack(ctx, bodies[i])
	})
	if s.log(ctx, slices.Concat(records...)) == nil {
		return errs
	}
	// Alone, so that only the message at fault is delivered again. If the ledger itself is at
	// fault, that would only use up the time in which the alerts about it are to go out.
	ledgerErr := s.Ledger.Sync(ctx)
	for i := range bodies {
		if errs[i] != nil || len(records[i]) == 0 {
			continue
		}
		if errs[i] = ledgerErr; ledgerErr == nil {
			errs[i] = s.log(ctx, records[i])
		}
	}
	return errs
}

func (s *Service) syncLedger(ctx context.Context) error {
	return s.vitals.track(workCheckpoint, func() error { return s.Ledger.Sync(ctx) })
}

func (s *Service) log(ctx context.Context, records []*record.Record) (err error) {
	if len(records) == 0 {
		return nil
	}
	defer s.contain(&err)
	_, err = s.Recorder.Record(ctx, records...)
	if pipeline.IsOvertaken(err) {
		return nil // a sweep's record stands for that run
	}
	return err
}

func (s *Service) unpack(ctx context.Context, body []byte) ([]*record.Record, error) {
	var message delivery
	switch err := document.Decode(body, &message); {
	case err != nil:
		return nil, fmt.Errorf("not a message for evidence: %w", err)
	case message.Chores:
		return nil, s.chores(ctx)
	case message.Seal != nil:
		return nil, s.Seal(ctx, *message.Seal, "bundle")
	case len(message.Records) == 0:
		return nil, errors.New("not a message for evidence: it asks for nothing")
	}
	var records []*record.Record
	for _, digest := range message.Records {
		r, err := s.readInbox(ctx, message.From, digest)
		if err != nil {
			return nil, err
		}
		// Messages come in any order, but an admission must be logged after the one
		// before it and before any run under it. Its records follow from the stored
		// admission, so they are made again here and not taken on trust.
		if r.Admission != nil {
			earlier, err := s.Unlogged(ctx, r.Deployment, r.Admission.Seq)
			if err != nil {
				return nil, err
			}
			records = append(records, earlier...)
		}
		if r.Kind == record.KindRotation {
			rotations, err := s.Rotations(ctx)
			if err != nil {
				return nil, err
			}
			records = append(records, rotations...)
		}
		if r.Kind == record.KindVerification || r.Kind == record.KindRefusal {
			records = append(records, r)
		}
	}
	return records, nil
}

// observer is the Recorder that appends, and then acts on what it logged.
type observer struct{ *Service }

func (o observer) Record(ctx context.Context, records ...*record.Record) ([]string, error) {
	var digests []string
	var err error
	failure := o.vitals.track(workRecords, func() error {
		if digests, err = o.appender.Record(ctx, records...); pipeline.IsOvertaken(err) {
			return nil
		}
		return err
	})
	if failure != nil {
		return digests, failure
	}
	fanout.All(len(records), func(i int) {
		r := records[i]
		// Where another record stands for a run, the chores take in that one.
		if err != nil && r.Kind == record.KindVerification {
			if logged, readErr := o.ReadRecord(ctx, digests[i]); readErr != nil || logged.Time != r.Time {
				return
			}
		}
		if o.Logged != nil {
			o.Logged(ctx, r, digests[i])
		}
		if r.Kind != record.KindVerification {
			return
		}
		// The evidence is durable whatever happens here, and the chores catch up.
		if err := o.observe(ctx, r.Deployment, map[string]*record.Record{digests[i]: r}); err != nil {
			o.Log.ErrorContext(ctx, "acting on a run", "run_id", r.AttemptID, "error", err)
		}
	})
	return digests, err
}
