package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/gate"
)

const reportPeriod = 20 * time.Millisecond // between reads of a report that is awaited

var errReportUnchanged = fmt.Errorf("%w: it has not reported the newest document within --engine-timeout", gate.ErrNoEngine)

func (s *Sidecar) reportIsFile() bool {
	file, ok := s.config.Engine.(*File)
	return ok && file.onDisk
}

// awaitReport returns what an engine holds now, where its report is a file. A
// dead engine leaves its last report behind, so only a report that changes during
// this call counts. To cause a change, it offers a document with another valid_until.
//
// It offers none while the last is still to be taken up. So a slow engine never
// falls further behind, and calls that overlap share one answer. It gives up the
// turn between reads, and sends a withdrawal as soon as there is one.
func (s *Sidecar) awaitReport(ctx context.Context, how giving) (holding, error) {
	w := &reportWait{Sidecar: s, how: how}
	for {
		if err := s.inTurn(ctx, func() error { return w.step(ctx) }); err != nil || w.done {
			return w.held, err
		}
		select {
		case <-ctx.Done():
			return w.held, errReportUnchanged
		case <-time.After(reportPeriod):
		}
	}
}

// reportWait is one call of awaitReport.
type reportWait struct {
	*Sidecar
	how giving // repair for Sync, and nothing for a challenge

	held        holding
	begun, done bool
	first, last int // Sidecar.changes at the first read, and at the latest
}

func (w *reportWait) step(ctx context.Context) (unread error) {
	w.held, unread = w.look(ctx)
	if w.how != repair && (w.Status().State != gate.Active || w.memory.incidents.standing.Load()) {
		// This readback cannot pass, so it need not wait. Nor may a challenge that comes
		// before the first pull withdraw the contract that a restart left in the engine.
		if w.done = true; w.held.ContractSHA256 != "" {
			return errNotGiven
		}
		return unread
	}
	how := w.how
	if !w.begun {
		w.begun, w.first = true, w.changes
	} else if w.changes == w.last {
		how = 0 // to keep writing the file could keep the engine from loading it
	}
	w.last = w.changes
	answered := w.last > w.first
	if !answered {
		how |= vary
	}
	if err := cmp.Or(w.give(ctx, w.held, how), unread); err != nil {
		return err
	}
	if w.given.state != gate.Active {
		w.done = true
		return w.checkTakenUp(w.held)
	}
	w.done = answered && w.checkTakenUp(w.held) == nil
	return nil
}
