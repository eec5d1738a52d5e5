package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// The kinds of work that must keep completing, worded to follow "could not". Taking
// messages from each topic is one more.
const (
	workSchedule   = "keep the schedule"
	workCheckpoint = "bring the checkpoint up to date"
	workRecords    = "append to the ledger"
)

// Stall is a kind of work that keeps failing, or does not end.
type Stall struct {
	Work  string
	Since time.Time
	Cause error // of the last failure, or nil if no attempt has ended
}

// vitals follows each kind of work in memory, so that it needs nothing of the store.
type vitals struct {
	mu    sync.Mutex
	kinds map[string]*vital
}

type vital struct {
	Stall      // Since is zero while nothing is owed
	inHand int // attempts that have begun and not ended
}

func (v *vitals) change(work string, edit func(*vital)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.kinds == nil {
		v.kinds = map[string]*vital{}
	}
	if v.kinds[work] == nil {
		v.kinds[work] = &vital{Stall: Stall{Work: work}}
	}
	edit(v.kinds[work])
}

// track calls attempt. Its kind of work is owed from then until some attempt succeeds.
func (v *vitals) track(work string, attempt func() error) (err error) {
	v.change(work, func(k *vital) {
		if k.inHand++; k.Since.IsZero() {
			k.Since = time.Now()
		}
	})
	err = errors.New("a panic") // which stands if attempt never returns a value
	defer v.change(work, func(k *vital) {
		k.inHand--
		// No record may be due for minutes after a lock is freed. The other kinds of
		// work are tried every tick, so they tell whether it is still held.
		if err == nil || work == workRecords && errors.As(err, new(*port.BlockedError)) {
			k.completed()
		} else {
			k.Cause = err
		}
	})
	err = attempt()
	return err
}

func (k *vital) completed() {
	if k.Since, k.Cause = (time.Time{}), nil; k.inHand > 0 {
		k.Since = time.Now()
	}
}

// StallLimit is how long work may be owed before the service counts as stalled.
func (s *Service) StallLimit() time.Duration { return 3*s.TickPeriod + 15*time.Second }

// Stalled returns work that has been owed for longer than the limit, or nil. It prefers
// work whose cause is known, and then the oldest.
func (s *Service) Stalled() *Stall {
	s.vitals.mu.Lock()
	defer s.vitals.mu.Unlock()
	var worst *Stall
	for _, k := range s.vitals.kinds {
		if k.Since.IsZero() || time.Since(k.Since) <= s.StallLimit() {
			continue
		}
		if worst == nil || worst.Cause == nil && k.Cause != nil || k.Cause != nil && k.Since.Before(worst.Since) {
			worst = new(k.Stall)
		}
	}
	return worst
}

// announceStalls tells a sink when work stops completing, and when it goes on. It goes
// round the outbox, since the store that holds the outbox may be what is stuck.
func (s *Service) announceStalls(ctx context.Context, sink notify.Sink) {
	for {
		stall := s.awaitStall(ctx)
		if stall == nil {
			return
		}
		detail := fmt.Sprintf("For %s, rollcall serve could not %s. Runs, alerts and the renewal of heads may have stopped. Run rollcall doctor.",
			document.Roughly(time.Since(stall.Since).Round(time.Second)), stall.Work)
		if stall.Cause != nil {
			detail += " The cause: " + document.Clip(stall.Cause.Error(), 500)
		}
		s.insist(ctx, sink, notify.Stalled, stall, detail)
		for s.Stalled() != nil {
			if sleep(ctx, s.TickPeriod) != nil {
				return
			}
		}
		s.insist(ctx, sink, notify.Resumed, stall, "The work of rollcall serve completes again.")
	}
}

// awaitStall returns nil once ctx ends. It looks twice, since all work in hand seems
// late for a moment when this process has itself been stopped and goes on.
func (s *Service) awaitStall(ctx context.Context) *Stall {
	for seen := false; sleep(ctx, s.TickPeriod) == nil; {
		stall := s.Stalled()
		if stall != nil && seen {
			return stall
		}
		seen = stall != nil
	}
	return nil
}

// insist sends one notification until the sink takes or refuses it, or ctx ends.
func (s *Service) insist(ctx context.Context, sink notify.Sink, change string, stall *Stall, detail string) {
	since := document.TimeOf(stall.Since)
	n := &notify.Notification{
		SchemaVersion: notify.Schema, ID: record.AttemptIDFor(change, string(since)), Type: change,
		Time: document.TimeOf(s.Clock()), Since: since, Detail: detail,
	}
	s.Log.WarnContext(ctx, change, "detail", detail)
	for failures := 1; ; failures++ {
		err := sink.Notify(ctx, n)
		if err == nil || ctx.Err() != nil {
			return
		}
		s.Log.ErrorContext(ctx, "notification failed", "sink", sink.Name(), "id", n.ID, "type", n.Type, "error", err)
		pause := backOff(time.Second, failures, longestPause)
		if busy, ok := errors.AsType[*notify.BusyError](err); ok {
			pause = busy.Wait
		}
		// One that the receiver will never take must not keep back the news of later stalls.
		if errors.Is(err, notify.ErrNotTaken) && failures >= port.MaxDeliveries || sleep(ctx, pause) != nil {
			return
		}
	}
}
