package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Records cannot be deleted, and anyone can send a forgery or an old document.
// So only the first refusals of an interval get a record each; the rest get one
// count. Forgeries share one allowance, and each deployment has its own for
// authentic documents.
const (
	refusalInterval  = time.Hour
	refusalAllowance = 10
	refusalPartition = "refusals"
)

// refuse records a refusal. Of an unauthenticated document it keeps a digest and
// a code, and names a deployment only if that has a chain already.
func (p *Pipeline) refuse(ctx context.Context, s *submitted, newest *trust.Admission, refusal *trust.Refusal, submitter string) (Outcome, error) {
	outcome := s.outcome(record.Refused)
	outcome.Reason, outcome.Detail = string(refusal.Code), refusal.Err.Error()
	if refusal.Type != s.kind {
		outcome.Detail = refusal.Error()
	}
	r := p.newRecord(record.KindRefusal, record.NewAttemptID(), document.Deployment{}, cmp.Or(p.RefusalTrigger, submitter))
	r.Status, r.Reason, r.Refusal = record.Refused, outcome.Reason, &record.Refusal{Type: s.kind, SHA256: s.digest, Count: 1}
	var payer document.Deployment
	if newest != nil {
		r.Deployment = newest.Deployment
	}
	if refusal.Authentic {
		r.Deployment, r.Detail, payer = outcome.Deployment, outcome.Detail, outcome.Deployment
	}
	count, err := p.countRefusal(ctx, payer)
	if err == nil && count <= refusalAllowance {
		_, err = p.Recorder.Record(ctx, r)
	}
	if err != nil {
		return outcome, fmt.Errorf("recording the refusal: %w", err)
	}
	return outcome, nil
}

func intervalKey(t time.Time) string {
	return t.UTC().Truncate(refusalInterval).Format(time.RFC3339)
}

// countRefusal adds one to this interval's count, which is its row's version.
func (p *Pipeline) countRefusal(ctx context.Context, payer document.Deployment) (int64, error) {
	key := port.RowKey{Partition: refusalPartition, Sort: intervalKey(p.now()) + "/" + payer.ID()}
	value, err := document.Canonical(payer)
	if err != nil {
		return 0, err
	}
	for {
		rows, err := p.Rows.Get(ctx, key)
		if err != nil {
			return 0, err
		}
		count := rows[key].Version + 1
		if err := p.Rows.Swap(ctx, port.Row{RowKey: key, Version: count, Value: value}); !errors.Is(err, port.ErrConflict) {
			return count, err
		}
	}
}

// sweepRefusals records the counts of intervals that have ended.
func (p *Pipeline) sweepRefusals(ctx context.Context) error {
	// The minute lets a slow clock's last refusals in.
	ended := port.Range{Partition: refusalPartition, To: intervalKey(p.now().Add(-time.Minute))}
	return p.drain(ctx, ended, func(row port.Row) (*record.Record, error) {
		var payer document.Deployment
		if err := document.Decode(row.Value, &payer); err != nil {
			return nil, err
		}
		unrecorded := row.Version - refusalAllowance
		if unrecorded <= 0 {
			return nil, nil
		}
		start, _, _ := strings.Cut(row.Sort, "/")
		r := p.newRecord(record.KindRefusal, record.AttemptIDFor(refusalPartition, row.Sort), payer, sweepTrigger)
		r.Status, r.Reason, r.Refusal = record.Refused, "refusal_flood", &record.Refusal{Count: unrecorded}
		r.Detail = fmt.Sprintf("%d more documents were refused in the hour from %s", unrecorded, start)
		return r, nil
	})
}
