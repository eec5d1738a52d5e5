package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
)

// Recorder makes records durable, in order, and returns their digests.
type Recorder interface {
	Record(ctx context.Context, records ...*record.Record) ([]string, error)
}

var errOvertaken = errors.New("the ledger has another record for this attempt")

// IsOvertaken reports whether a Recorder's only fault was that the ledger had
// another record for a run's attempt. The digests that it returned are good.
func IsOvertaken(err error) bool { return errors.Is(err, errOvertaken) }

// appender is the Recorder that returns once the checkpoint covers the records.
type appender struct{ *Pipeline }

func (a appender) Record(ctx context.Context, records ...*record.Record) ([]string, error) {
	entries, digests := make([]ledger.Entry, len(records)), make([]string, len(records))
	if err := fanout.Each(ctx, len(records), func(ctx context.Context, i int) error {
		data, err := document.Canonical(records[i])
		if err == nil {
			digests[i], err = a.Ledger.PutRecord(ctx, data)
		}
		entries[i] = records[i].Entry(digests[i])
		return err
	}); err != nil {
		return nil, err
	}
	leaves, err := a.Ledger.Append(ctx, a.now(), entries...)
	if err != nil {
		return nil, err
	}
	for i, leaf := range leaves {
		if leaf.RecordSHA256 != digests[i] && leaf.Kind == record.KindVerification {
			err = errOvertaken
		}
		digests[i] = leaf.RecordSHA256
	}
	return digests, err
}

func (p *Pipeline) newRecord(kind, attemptID string, d document.Deployment, trigger string) *record.Record {
	return &record.Record{
		SchemaVersion: record.Schema, AttemptID: attemptID, Kind: kind, Time: document.TimeOf(p.now()),
		Deployment: d, Trigger: trigger,
	}
}

// ReadRecord returns the stored record that has this digest.
func (p *Pipeline) ReadRecord(ctx context.Context, digest string) (*record.Record, error) {
	data, err := p.Ledger.Record(ctx, digest)
	if err != nil {
		return nil, err
	}
	r, err := record.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("record %s: %w", digest, err)
	}
	return r, nil
}

// Seal appends a leaf that shows a deployment's chain to be whole up to now.
func (p *Pipeline) Seal(ctx context.Context, d document.Deployment, trigger string) error {
	r := p.newRecord(record.KindSeal, record.NewAttemptID(), d, trigger)
	r.Status = record.Sealed
	_, err := p.Recorder.Record(ctx, r)
	return err
}

// Reader reads what the ledger's leaves name.
func (p *Pipeline) Reader() record.Reader {
	return record.Reader{Ledger: p.Ledger, Objects: p.Objects, Roots: p.Roots}
}
