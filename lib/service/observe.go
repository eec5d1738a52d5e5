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
// one is owed, and delivers what is to be told. known saves reading records again.
func (s *Service) observe(ctx context.Context, d document.Deployment, known map[string]*record.Record) error {
	p, err := plans.get(ctx, s.Rows, d)
	if err != nil || !p.exists() {
		return err
	}
	var retryAt time.Time
	var retry, unconfirmed bool
	var letters []letter
	err = watches.update(ctx, s.Rows, d, func(w *watch) error {
		leaves, err := s.unseen(ctx, d, w.Next)
		if err != nil {
			return err
		}
		for _, leaf := range leaves {
			r := known[leaf.RecordSHA256]
			if r == nil {
				if r, err = s.ReadRecord(ctx, leaf.RecordSHA256); err != nil {
					return err
				}
			}
			r.Run = cmp.Or(r.Run, &record.Run{StartedAt: r.Time})
			w.see(leaf, r, p.Schedule.SettleFor())
		}
		now := s.Clock()
		if retry = false; len(leaves) > 0 {
			retryAt, retry = w.retry(p.Schedule.SettleFor(), now)
		}
		if w.late(p, now) {
			w.markOverdue(p, now)
		}
		letters, unconfirmed = w.lease(now), w.Unconfirmed
		return nil
	})
	if err != nil {
		return err
	}
	if retry {
		// If this is lost, the next scheduled run ends the window instead.
		err = s.retry(ctx, d, unconfirmed, retryAt.Sub(s.Clock()))
	}
	return errors.Join(err, s.deliver(ctx, d, letters))
}

// retry goes back to materialize only where that failed, since verify alone would then pass.
func (s *Service) retry(ctx context.Context, d document.Deployment, unconfirmed bool, delay time.Duration) error {
	if !unconfirmed {
		return s.send(ctx, port.Verify, pipeline.Request{Deployment: d, Trigger: "settle"}, delay)
	}
	event, err := NewEvent(settleEvent, &Notice{AgentID: d.AgentID, Environment: d.Environment})
	if err != nil {
		return err
	}
	return s.send(ctx, port.Materialize, event, delay)
}

// unseen returns a deployment's runs from an index on, oldest first. A new watch
// starts at the newest, since older ones are no news.
func (s *Service) unseen(ctx context.Context, d document.Deployment, next int64) ([]ledger.Leaf, error) {
	const most = 100
	var leaves []ledger.Leaf
	filter := ledger.Filter{AgentID: d.AgentID, Environment: d.Environment, Kind: record.KindVerification, Descending: true}
	for leaf, err := range s.Ledger.Leaves(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if leaf.Index < next {
			break
		}
		if leaves = append(leaves, leaf); next == 0 || len(leaves) == most {
			break
		}
	}
	slices.Reverse(leaves)
	return leaves, nil
}

// chores is the evidence step's part of a tick: all that no message will prompt.
func (s *Service) chores(ctx context.Context) (err error) {
	if s.Chore != nil {
		defer func() { err = errors.Join(err, s.Chore(ctx)) }()
	}
	swept := errors.Join(s.Ledger.Sync(ctx), s.Sweep(ctx), s.keepCustody(ctx))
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
		return (!ran || run.Index < w.Next) && !w.late(p, now) && len(w.lease(now)) == 0
	})
	errs := make([]error, len(owed))
	fanout.All(len(owed), func(i int) { errs[i] = s.observe(ctx, owed[i].Deployment, nil) })
	return errors.Join(swept, document.First(errs...))
}
