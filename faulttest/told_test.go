package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
)

// receiver is where notifications end up. It is out for a while, in one of several ways.
type receiver struct {
	from, to time.Time // its outage, by the bubble's clock
	failure  error
	keeps    bool // what it reports as failed

	recoveryLag time.Duration // before a "recovered" arrives, which is a safeguard removed

	mu  sync.Mutex
	got []arrival
}

type arrival struct {
	notify.Notification
	at time.Time
}

func (a arrival) String() string {
	return fmt.Sprintf("\n\t%s of %s %s %v", a.Type, a.Time, a.Reason, a.Faults)
}

func (r *receiver) drawOutage(dice *rand.Rand) {
	r.from = time.Now().Add(upTo(dice, stormTime))
	r.to, r.keeps = r.from.Add(upTo(dice, 4*time.Minute)), dice.IntN(4) == 0
	r.failure = []error{errInjected, notify.ErrNotTaken, &notify.BusyError{Err: errInjected, Wait: time.Second + upTo(dice, time.Minute)}}[dice.IntN(3)]
}

// sink is one process's way to the receiver.
type sink struct {
	*receiver
	process *process
}

func (sink) Name() string { return "test" }

func (s sink) Notify(_ context.Context, n *notify.Notification) (err error) {
	if s.process.dead.Load() {
		return errInjected
	}
	time.Sleep(100 * time.Millisecond)
	a := arrival{*n, time.Now()}
	if a.at.After(s.from) && a.at.Before(s.to) {
		err = s.failure
	}
	if n.Type == notify.Recovered {
		a.at = a.at.Add(s.recoveryLag)
	}
	if err == nil || s.keeps {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.got = append(s.got, a)
	}
	return err
}

// delay is how long a window's last run may take to ask, and how much later each lost
// call, death or stall may make it.
const delay = 2 * time.Minute

// checkTold holds the receiver's notifications to the gates' spells. scheduled says
// that runs came by themselves, so that no fault which lasted can have gone unseen.
func (w *world) checkTold(b breaches, end time.Time, setbacks int, scheduled bool) {
	runs, got := w.loggedRuns(), slices.DeleteFunc(w.receiver.got, func(a arrival) bool { return a.Deployment != w.docs.Deployment || !a.TellsState() })
	slices.SortStableFunc(got, func(a, b arrival) int { return a.at.Compare(b.at) })
	for _, s := range w.spells {
		// A run that died left no word of what it saw, so only logged ones count.
		i := slices.IndexFunc(runs, func(run loggedRun) bool { return run.found.behaviors[s.gate] == s.fault && s.covers(run.found.at) })
		stands, invariant := s.covers(end), faultUntold
		due := stands && (scheduled || i >= 0)
		by := s.to
		if i >= 0 && runs[i].LoggedAt.Instant().After(by) {
			by = runs[i].LoggedAt.Instant()
		}
		switch {
		case s.fault == altered || s.fault == forged || s.fault == replayed:
			due, invariant = due || i >= 0, tamperingUntold
		case i >= 0:
			due = due || s.covers(runs[i].LoggedAt.Instant().Add(settle+15*time.Second+time.Duration(setbacks)*delay))
		}
		what := fmt.Sprintf("%s was %s from %s to %s, with %d setbacks; told: %v\nruns: %v", s.gate, s.fault, document.TimeOf(s.from), document.TimeOf(s.to), setbacks, got, runs)
		b.unless(!due || s.named(got, by), invariant, "%s", what)
		b.unless(!due || !stands || len(got) == 0 || got[len(got)-1].Type != notify.Recovered, falseRecovery, "%s", what)
	}
}

// named reports whether an alert named the gate and its state, for a run that asked
// before a time. One from before the spell counts unless a recovery had ended it.
func (s spell) named(got []arrival, by time.Time) bool {
	return slices.ContainsFunc(got, func(alert arrival) bool {
		ended := func(a arrival) bool {
			return a.Type == notify.Recovered && a.Time.Instant().After(alert.Time.Instant()) && a.Time.Instant().Before(s.from)
		}
		return alert.Type == notify.Drift && slices.Contains(alert.Faults, notify.Fault{Gate: s.gate, State: string(s.fault)}) &&
			alert.Time.Instant().Before(by) && !slices.ContainsFunc(got, ended)
	})
}
