package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/notify"
)

// courier is the state of delivery to one sink. One process at a time holds it, so
// that a receiver is sent one notification at a time, and can set the pace.
type courier struct {
	NotBefore document.Time `json:"not_before"` // the end of a lease, or of a pause
	Failures  int           `json:"failures"`   // in a row
}

const couriers table[courier] = "couriers"

type sinkName string

func (n sinkName) ID() string { return string(n) }

const (
	// A round starts no delivery after roundTime, which leaves the last one time to
	// end within the evidence function's minute. The next tick starts another.
	roundTime = 25 * time.Second
	leaseTime = roundTime + notify.Patience + 10*time.Second

	// rereadTime is how long a new alert can wait behind a backlog of lesser news.
	rereadTime = 3 * time.Second

	longestPause      = 2 * time.Minute // after a failure of the sink
	longestAsidePause = time.Hour       // for one notification that it does not take
)

// deliver gives each sink a round. One that fails or is slow holds up no other.
func (s *Service) deliver(ctx context.Context) error {
	if first, err := waiting(ctx, s.Rows, "", 1); len(first) == 0 {
		return err
	}
	errs := make([]error, len(s.Sinks))
	fanout.All(len(s.Sinks), func(i int) {
		defer s.contain(&errs[i])
		errs[i] = s.deliverTo(ctx, s.Sinks[i])
	})
	return errors.Join(errs...)
}

func (s *Service) deliverTo(ctx context.Context, sink notify.Sink) error {
	if first, err := waiting(ctx, s.Rows, sink.Name(), 1); len(first) == 0 {
		return err
	}
	r := &round{Service: s, sink: sink, end: time.Now().Add(roundTime)}
	var leased bool
	err := couriers.update(ctx, s.Rows, sinkName(sink.Name()), func(c *courier) error {
		// No pause is longer than an hour, so a later time was set by a wrong clock.
		now := s.Clock()
		if left := c.NotBefore.Instant().Sub(now); left > 0 && left <= time.Hour {
			leased = false
			return nil
		}
		leased, r.failures, c.NotBefore = true, c.Failures, document.TimeOf(now.Add(leaseTime))
		return nil
	})
	if err != nil || !leased {
		return err
	}
	for more := true; more && err == nil; {
		more, err = r.pass(ctx)
	}
	return errors.Join(err, couriers.update(context.WithoutCancel(ctx), s.Rows, sinkName(sink.Name()), func(c *courier) error {
		c.NotBefore, c.Failures = document.TimeOf(s.Clock().Add(r.pause)), r.failures
		return nil
	}))
}

// round is one process's turn at a sink.
type round struct {
	*Service
	sink     notify.Sink
	end      time.Time
	failures int
	pace     time.Duration // the last pause that the receiver asked for
	pause    time.Duration // before the next post
}

// pass goes once through the outbox, and reports whether another pass may get further.
// Letters that have failed least go first, so that no one letter can block the rest.
func (r *round) pass(ctx context.Context) (more bool, err error) {
	letters, err := waiting(ctx, r.Rows, r.sink.Name(), 0)
	lanes := lanesOf(letters)
	slices.SortStableFunc(letters, func(a, b *letter) int { return cmp.Or(a.Failures-b.Failures, a.rank()-b.rank()) })
	reread := time.Now().Add(rereadTime)
	for _, l := range letters {
		if l.done || r.Clock().Before(l.Aside.Instant()) || lanes.holdsUp(l) {
			continue
		}
		if !time.Now().Add(r.pause).Before(r.end) || sleep(ctx, r.pause) != nil {
			return false, nil //nolint:nilerr // the next round goes on
		}
		// After a pause that the receiver asked for, the same letter is still the first.
		more, err = r.offer(ctx, l, lanes)
		if busy := r.pause > 0 && !l.done; !more || err != nil || busy || time.Now().After(reread) {
			break
		}
	}
	return more, err
}

// offer sends one letter, and reports whether the round can go on.
func (r *round) offer(ctx context.Context, l *letter, lanes lanes) (more bool, err error) {
	n := &l.Notification
	// A "recovered" that was set aside is no longer true once later news is sent.
	for _, overtaken := range lanes.before(l) {
		if overtaken.Notification.Type == notify.Recovered {
			if err := r.withdraw(ctx, overtaken); err != nil {
				return false, err
			}
		}
	}
	if outdated, err := r.outdated(ctx, l, lanes); err != nil {
		return false, err
	} else if outdated {
		return true, r.withdraw(ctx, l)
	}

	failure := r.sink.Notify(ctx, n)
	if busy, ok := errors.AsType[*notify.BusyError](failure); ok {
		r.Log.WarnContext(ctx, "the receiver asked for a pause", "sink", r.sink.Name(), "seconds", busy.Wait.Seconds())
		r.pace, r.pause = min(busy.Wait, rereadTime), busy.Wait
		return true, nil
	}
	if r.pause = r.pace; failure == nil {
		r.failures = 0
		return true, r.discard(context.WithoutCancel(ctx), l)
	}
	if ctx.Err() != nil {
		return false, nil //nolint:nilerr // the process is stopping, which is no fault of the sink's
	}

	r.Log.ErrorContext(ctx, "notification failed", "sink", r.sink.Name(), "id", n.ID, "type", n.Type, "error", failure)
	l.Failures, l.Failure = l.Failures+1, document.Clip(failure.Error(), 300)
	if more = errors.Is(failure, notify.ErrNotTaken); more {
		l.Aside = document.TimeOf(r.Clock().Add(backOff(time.Minute, l.Failures, longestAsidePause)))
	} else {
		r.failures++
		r.pause = backOff(time.Second, r.failures, longestPause)
	}
	row, err := l.row()
	if err != nil {
		return false, err
	}
	return more, r.Rows.Put(ctx, row)
}

// outdated reports a "recovered" that would be the last word on a deployment whose alert
// stands. A process that was held up can put one back after later news has been sent.
func (r *round) outdated(ctx context.Context, l *letter, known lanes) (bool, error) {
	d := l.Notification.Deployment
	isLast := func(ls lanes) bool { return len(ls[d]) > 0 && ls[d][len(ls[d])-1].key == l.key }
	if l.Notification.Type != notify.Recovered || !isLast(known) {
		return false, nil
	}
	w, err := watches.get(ctx, r.Rows, d)
	if err != nil || !w.Drift && !w.Overdue {
		return false, err
	}
	if slices.ContainsFunc(w.Outbox, func(next letter) bool { return next.Notification.TellsState() }) {
		return false, nil // the alert is yet to be handed over, so it will follow
	}
	// The alert may have been handed over since this pass read the outbox.
	letters, err := waiting(ctx, r.Rows, r.sink.Name(), 0)
	return isLast(lanesOf(letters)), err
}

func (r *round) withdraw(ctx context.Context, l *letter) error {
	r.Log.WarnContext(ctx, "notification withdrawn, since a later one replaces it", "sink", r.sink.Name(), "id", l.Notification.ID)
	return r.discard(ctx, l)
}

func (r *round) discard(ctx context.Context, l *letter) error {
	l.done = true
	return r.Rows.Delete(ctx, l.key)
}

// backOff doubles the pause with each failure after the first.
func backOff(first time.Duration, failures int, longest time.Duration) time.Duration {
	return min(first<<min(failures-1, 20), longest)
}

// rank puts alerts ahead of reminders.
func (l *letter) rank() int {
	if t := l.Notification.Type; t == notify.Expiring || t == notify.Checkpoint {
		return 1
	}
	return 0
}

// lanes holds the letters that tell each deployment's state, in the order of posting.
// No sink may get a "recovered" ahead of its "drift".
type lanes map[document.Deployment][]*letter

func lanesOf(letters []*letter) lanes {
	all := lanes{}
	for _, l := range letters {
		if n := &l.Notification; n.TellsState() {
			all[n.Deployment] = append(all[n.Deployment], l)
		}
	}
	return all
}

// before returns the letters that still wait ahead of l in its lane.
func (ls lanes) before(l *letter) []*letter {
	lane := ls[l.Notification.Deployment]
	return slices.DeleteFunc(slices.Clone(lane[:max(slices.Index(lane, l), 0)]), func(ahead *letter) bool { return ahead.done })
}

func (ls lanes) holdsUp(l *letter) bool {
	return slices.ContainsFunc(ls.before(l), func(ahead *letter) bool { return ahead.Aside == "" })
}
