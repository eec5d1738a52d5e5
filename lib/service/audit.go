package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
)

// A pass of the scheduled audit stops at either bound, and the next tick goes on.
const (
	auditEvery  = 15 * time.Minute
	auditLeaves = 5000
	auditTime   = 15 * time.Second
)

// custody is how far the store's own chores have come. Losing it costs a slow
// audit from the first leaf, and a second checkpoint that day.
type custody struct {
	Audited    ledger.Mark   `json:"audited"`
	Due        document.Time `json:"due"`
	Faulty     bool          `json:"faulty"`     // people have been told
	Checkpoint string        `json:"checkpoint"` // the day on which one was last sent
}

const custodies table[custody] = "ledger/custody"

// store stands for the whole store in tables that have a row for each deployment.
var store document.Deployment

// keepCustody audits what is new, and posts any fault and the day's checkpoint.
func (s *Service) keepCustody(ctx context.Context) error {
	err := errors.Join(s.auditRecent(ctx), s.postCheckpoint(ctx))
	w, unread := watches.get(ctx, s.Rows, store)
	return errors.Join(err, unread, s.handOver(ctx, store, w.Outbox))
}

func (s *Service) auditRecent(ctx context.Context) error {
	// Whoever moves the time on has the pass, so one that fails is not tried at every tick.
	var before custody
	var due bool
	err := custodies.update(ctx, s.Rows, store, func(c *custody) error {
		if before, due = *c, !s.Clock().Before(c.Due.Instant()); due {
			c.Due = document.TimeOf(s.Clock().Add(auditEvery))
		}
		return nil
	})
	if err != nil || !due {
		return err
	}
	reached, report, err := s.auditFrom(ctx, before.Audited)
	if err != nil {
		return err
	}
	if report.FaultCount > 0 {
		s.Log.ErrorContext(ctx, "audit fault", "faults", report.FaultCount, "first", report.Faults[0].Error())
	}
	// Posted before it is noted, so that a crash repeats an alert and loses none.
	if report.FaultCount > 0 && !before.Faulty {
		n := s.announcement(notify.AuditFault, before.Audited.Root, report.Faults[0].Error())
		n.Detail = fmt.Sprintf("%s. Faults found: %d. Run rollcall audit.", document.Clip(report.Faults[0].Error(), 1000), report.FaultCount)
		if err := s.post(ctx, n); err != nil {
			return err
		}
	}
	return custodies.update(ctx, s.Rows, store, func(c *custody) error {
		moved := reached.Size > before.Audited.Size
		c.Audited, c.Faulty = reached, report.FaultCount > 0 || c.Faulty && !moved
		if moved && reached.Size < report.Size {
			c.Due = document.TimeOf(s.Clock())
		}
		return nil
	})
}

func (s *Service) auditFrom(ctx context.Context, from ledger.Mark) (ledger.Mark, *audit.Report, error) {
	key, err := s.LedgerKey(ctx)
	if err != nil {
		return from, nil, err
	}
	own, err := pipeline.PublicKeys(ctx, s.ContractKeys)
	if err != nil {
		return from, nil, err
	}
	deadline := s.Clock().Add(auditTime)
	return audit.Recent(ctx, s.Ledger, s.Objects, audit.Trust{Roots: s.Roots, LedgerKeys: []document.Key{key}, ContractKeys: own}, from,
		func(leaves int64) bool { return leaves == 0 || leaves < auditLeaves && s.Clock().Before(deadline) })
}

func (s *Service) announcement(change string, identity ...string) *notify.Notification {
	return &notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(append(identity, change)...), Type: change, Time: document.TimeOf(s.Clock()),
	}
}

func (s *Service) post(ctx context.Context, n *notify.Notification) error {
	return watches.update(ctx, s.Rows, store, func(w *watch) error {
		w.post(n)
		return nil
	})
}
