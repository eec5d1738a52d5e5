package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

const (
	runPartition = "runs"
	sweepTrigger = "sweep"
)

// Sweep records what nobody is left to record: runs that died after reserving a
// nonce, the counts of floods of refusals, and recoveries. Any number may run at once.
func (p *Pipeline) Sweep(ctx context.Context) error {
	return errors.Join(p.sweepRecoveries(ctx), p.sweepRuns(ctx), p.sweepRefusals(ctx))
}

// runKey sorts by deadline, so that a sweep reads only the overdue runs.
func runKey(deadline time.Time, attemptID string) port.RowKey {
	return port.RowKey{Partition: runPartition, Sort: deadline.UTC().Format(time.RFC3339) + "/" + attemptID}
}

// A run's row holds the record that will stand for it if it never finishes.
func (p *Pipeline) sweepRuns(ctx context.Context) error {
	overdue := port.Range{Partition: runPartition, To: runKey(p.now(), "").Sort}
	return p.drain(ctx, overdue, func(row port.Row) (*record.Record, error) {
		r, err := record.Parse(row.Value)
		if err != nil {
			return nil, err
		}
		// Whatever the row says, a sweep can only ever record an ERROR.
		r.Kind, r.Status, r.Reason = record.KindVerification, string(readback.Error), ReasonAbandoned
		r.Detail = "the run reserved a nonce and gave no result by its deadline"
		if now := p.now(); r.Time.Instant().After(now) {
			r.Time = document.TimeOf(now) // logged_at never falls, so no row may push it ahead
		}
		return r, nil
	})
}

// drain records what each row stands for, if anything, and then deletes the row.
// One bad row holds up no other.
func (p *Pipeline) drain(ctx context.Context, rows port.Range, recordOf func(port.Row) (*record.Record, error)) error {
	var failed error
	for row, err := range p.Rows.Query(ctx, rows) {
		if err != nil {
			return fmt.Errorf("sweeping %s: %w", rows.Partition, err)
		}
		r, err := recordOf(row)
		if err == nil && r != nil {
			_, err = p.Recorder.Record(ctx, r)
		}
		// The attempt may be in the ledger already, if only its row was left behind.
		if err == nil || IsOvertaken(err) {
			err = p.Rows.Delete(ctx, row.RowKey)
		}
		if err != nil && failed == nil {
			failed = fmt.Errorf("sweeping %s/%s: %w", rows.Partition, row.Sort, err)
		}
	}
	return failed
}
