package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// observe brings a deployment's watch up to the ledger, asks for a retry where
// one is owed, and posts what is to be told. known saves reading records again.
func (s *Service) observe(ctx context.Context, d document.Deployment, known map[string]*record.Record) error {
	p, err := plans.get(ctx, s.Rows, d)
	if err != nil || !p.exists() {
		return err
	}
	settle := p.Schedule.SettleFor()
	for behind := true; behind; {
		var retryAt time.Time
		var retry bool
		var after watch
		err := watches.update(ctx, s.Rows, d, func(w *watch) error {
			seen, err := s.catchUp(ctx, w, p, known)
			if err != nil {
				return err
			}
			now := s.Clock()
			mayAsk := w.follow(seen)
			if behind, retry = seen.more, false; mayAsk && (seen.runs > 0 || w.owesRetry(p, now)) {
				retryAt, retry = w.retry(settle, now, seen.runs == 0 || seen.retries < seen.runs)
			}
			if mayAsk && !retry && !p.Dormant && w.askAboutOverlaps(now) {
				retryAt, retry = now, true
			}
			if !behind && w.late(p, now) {
				w.markOverdue(p, now)
			}
			after = *w
			return nil
		})
		if err != nil {
			return err
		}
		if retry {
			// If this is lost, the chores ask again.
			err = s.retry(ctx, d, after.Unconfirmed, retryAt.Sub(s.Clock()))
		}
		if err = errors.Join(err, s.handOver(ctx, d, after.Outbox)); err != nil {
			return err
		}
	}
	return nil
}

// progress is how far one update of a watch came.
type progress struct {
	runs, retries int
	more          bool
}

// catchUp shows a watch the runs that it has not seen. It stops at the first letter,
// which is handed over before any more are written, so that the row stays small.
func (s *Service) catchUp(ctx context.Context, w *watch, p *plan, known map[string]*record.Record) (seen progress, err error) {
	const most = 100
	filter, begin, err := s.unseen(ctx, w, p)
	if err != nil {
		return seen, err
	}
	for leaf, err := range s.Ledger.Leaves(ctx, filter) {
		if seen.more = seen.runs == most || len(w.Outbox) > 0; err != nil || seen.more {
			return seen, err
		}
		r := known[leaf.RecordSHA256]
		if r == nil {
			r, err = s.Reader().Record(ctx, leaf)
		}
		if _, lost := errors.AsType[*ledger.Fault](err); lost {
			r = w.warnOfLoss(leaf, err)
		} else if err != nil {
			return seen, err
		}
		r.Run = cmp.Or(r.Run, &record.Run{})
		w.see(leaf, r, leaf.LoggedAt.Instant().Before(begin), &p.Schedule, s.Clock())
		if seen.runs++; r.Trigger == settleTrigger {
			seen.retries++
		}
	}
	return seen, nil
}

const settleTrigger = "settle"

// retry goes back to materialize only where that failed, since verify alone would then pass.
func (s *Service) retry(ctx context.Context, d document.Deployment, unconfirmed bool, delay time.Duration) error {
	if !unconfirmed {
		return s.send(ctx, port.Verify, pipeline.Request{Deployment: d, Trigger: settleTrigger}, delay)
	}
	event, err := NewEvent(settleEvent, &Notice{AgentID: d.AgentID, Environment: d.Environment})
	if err != nil {
		return err
	}
	return s.send(ctx, port.Materialize, event, delay)
}

// unseen selects the runs that a watch has yet to see. A new watch looks back an hour,
// and always sees the last run. begin is when the schedule began, or when that run was
// logged if sooner: of the runs before then, only an attack is still news.
func (s *Service) unseen(ctx context.Context, w *watch, p *plan) (filter ledger.Filter, begin time.Time, err error) {
	filter = ledger.Filter{AgentID: p.AgentID, Environment: p.Environment, Kind: record.KindVerification}
	if w.Next > 0 {
		filter.After = new(w.Next - 1)
	}
	if w.Started != "" {
		return filter, begin, nil
	}
	last, ran, err := s.Ledger.LatestOf(ctx, p.Deployment, record.KindVerification)
	if begin = p.Since.Instant(); ran && last.LoggedAt.Instant().Before(begin) {
		begin = last.LoggedAt.Instant()
	}
	if w.Next == 0 {
		if filter.Since = s.Clock().Add(-time.Hour); ran && last.LoggedAt.Instant().Before(filter.Since) {
			filter.Since = last.LoggedAt.Instant()
		}
	}
	return filter, begin, err
}

// chores is the evidence step's part of a tick: all that no message will prompt.
func (s *Service) chores(ctx context.Context) (err error) {
	defer s.posted.Store(true) // what an earlier round left is tried again
	s.ticked.Store(true)
	defer func() { err = errors.Join(err, s.ProbeQueues(ctx)) }()
	if s.Chore != nil {
		defer func() { err = errors.Join(err, s.Chore(ctx)) }()
	}
	swept := errors.Join(s.syncLedger(ctx), s.Sweep(ctx), s.keepCustody(ctx), s.Ledger.Prune(ctx))
	runs, runsErr := s.Ledger.Latest(ctx, record.KindVerification)
	planned, plansErr := plans.all(ctx, s.Rows)
	watched, watchesErr := watches.all(ctx, s.Rows)
	if err := errors.Join(runsErr, plansErr, watchesErr); err != nil {
		return errors.Join(swept, err)
	}
	now := s.Clock()
	owed := slices.DeleteFunc(slices.Collect(maps.Values(planned)), func(p *plan) bool {
		w := cmp.Or(watched[p.ID()], &watch{})
		run, ran := runs[p.Deployment]
		behind := ran && run.Index >= w.Next || len(w.Outbox) > 0
		needsRun := w.owesRetry(p, now) || !p.Dormant && w.askAboutOverlaps(now)
		return !behind && !needsRun && !w.late(p, now)
	})
	errs := make([]error, len(owed))
	fanout.All(len(owed), func(i int) { errs[i] = s.observe(ctx, owed[i].Deployment, nil) })
	return errors.Join(swept, document.First(errs...))
}
