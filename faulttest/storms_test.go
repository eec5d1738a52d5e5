package faulttest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
)

var storms = flag.Uint64("storms", 6, "how many random storms to run")

func TestStorms(t *testing.T) { runSchedules(t, *storms, (*world).storm) }

const (
	settle    = 2 * time.Minute // the default
	stormTime = 6 * time.Minute // in which faults begin
	calmTime  = 12 * time.Minute
)

// spell is a time in which one gate misbehaves.
type spell struct {
	gate string
	fault
	from, to time.Time
}

func (s spell) covers(at time.Time) bool { return !at.Before(s.from) && at.Before(s.to) }

func upTo(dice *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(longest)))
}

// storm is a schedule that lasts. Gates have spells of faults while the service ticks,
// calls fail and stall, and the receiver is out for a while. Then comes a calm, in which
// only the gates' faults may go on.
func (w *world) storm(seed uint64) breaches {
	dice, start := rand.New(rand.NewPCG(seed, 0)), w.now()
	end := start.Add(stormTime + calmTime)

	// With a run a day, no scheduled run comes to make up for a lost retry.
	interval := []trust.Seconds{90, 300, 86400}[dice.IntN(3)]
	w.ok(w.client("setup").submit(w.docs.Policy(2, func(p *trust.Policy) { p.Schedule.Interval = &interval })))
	w.split, w.spells = seed%2 == 0, w.drawSpells(dice, start)
	if w.receiver == nil {
		w.receiver = &receiver{}
	}
	w.receiver.drawOutage(dice)
	setbacks := w.drawSetbacks(seed, dice)

	b := breaches{}
	live := func() {
		var all sync.WaitGroup
		for i, at := range w.drawMoments(dice, start) {
			submits := dice.IntN(5) == 0
			all.Go(func() {
				time.Sleep(at.Sub(w.now()))
				c := w.client(fmt.Sprint("command-", i))
				if submits {
					_ = c.submit(w.docs.Inventory(int64(2 + at.Sub(start)/time.Second))) // it may fail or be refused
				}
				c.verify()
			})
		}
		all.Go(func() { w.watchShown(b, end) })
		for ; w.split && w.now().Before(end); time.Sleep(time.Minute) {
			_ = w.store.Queue.Send(w.Context(), port.Materialize, []byte(service.Tick), 0) // memory cannot fail
		}
		all.Wait()
	}
	if w.split {
		w.serve(live)
	} else {
		w.serveAlone(live)
	}
	w.decide(nil)
	w.checkShown(b)
	w.checkTold(b, end, *setbacks, interval.Duration() < calmTime)
	maps.Copy(b, w.judge(w, w.reader, w.docs))
	return b
}

// drawSpells gives each gate a few, one after another. They last for seconds, for
// minutes, or for good.
func (w *world) drawSpells(dice *rand.Rand, start time.Time) (spells []spell) {
	for _, gate := range w.docs.Names() {
		for at := start.Add(upTo(dice, stormTime*3/2)); at.Before(start.Add(stormTime)); {
			s := spell{gate: gate, from: at, fault: []fault{silent, silent, stale, broken, altered, altered, forged, replayed}[dice.IntN(8)]}
			s.to = at.Add([]time.Duration{upTo(dice, 20*time.Second), upTo(dice, time.Minute), settle + upTo(dice, 2*settle), 24 * time.Hour}[dice.IntN(4)])
			spells, at = append(spells, s), s.to.Add(upTo(dice, time.Minute))
		}
	}
	return spells
}

// drawMoments returns when commands start runs. Some come just before a gate changes
// and some just after, so that runs which overlap find different things.
func (w *world) drawMoments(dice *rand.Rand, start time.Time) (moments []time.Time) {
	for _, s := range w.spells {
		for _, change := range []time.Time{s.from, s.to} {
			if change.Before(start.Add(stormTime)) {
				if moments = append(moments, change.Add(upTo(dice, 3*time.Second))); dice.IntN(3) == 0 {
					moments = append(moments, change.Add(-upTo(dice, 3*time.Second)))
				}
			}
		}
	}
	return moments
}

// drawSetbacks decides each call's fate, and returns the count of faults and stalls so far.
// They come within a few minutes, so that the few faults allowed do not all come early.
func (w *world) drawSetbacks(seed uint64, dice *rand.Rand) *int {
	from := w.now().Add(upTo(dice, stormTime+settle) - time.Minute)
	to, rough, failed, setbacks := from.Add(3*time.Minute), dice.IntN(6) > 0, 0, 0
	w.decide(func(p point) (f fate) {
		if p.method == "Queue.Receive" {
			return f
		}
		dice := p.dice(seed)
		if f.latency = upTo(dice, 10*time.Millisecond); p.who == "queue" {
			f.echo = time.Duration(dice.IntN(12)-8) * time.Second
		}
		if !rough || w.now().Before(from) || w.now().After(to) {
			return f
		}
		odds := 1000
		switch {
		case p.who == "gates" || p.method == "Queue.Send" || p.kind == "outbox" || p.write && (p.kind == "watches" || p.kind == "couriers"):
			odds = 12
		case p.write:
			odds = 100
		}
		switch luck := dice.IntN(odds); {
		case luck == 0 && p.who != "queue" && failed < port.MaxDeliveries-1: // so that no evidence becomes a dead letter
			f.fault, failed, setbacks = faults[dice.IntN(len(faults))], failed+1, setbacks+1
		case luck == 1 || luck < 100 && p.who == "queue":
			// A collector's latency is taken 20 times, and a message's 100 times.
			f.latency, setbacks = upTo(dice, 90*time.Second)/max(1, map[string]time.Duration{"gates": 60, "queue": 100}[p.who]), setbacks+1
		}
		return f
	})
	return &setbacks
}

// watchShown checks what is shown whenever the run that was logged last is not the one
// that asked last. At the end, later runs would have hidden a mistake.
func (w *world) watchShown(b breaches, end time.Time) {
	for checked := int64(0); w.now().Before(end); time.Sleep(3 * time.Second) {
		last, _, err := w.reader.Ledger.LatestOf(w.Context(), w.docs.Deployment, record.KindVerification)
		if w.ok(err); last.Index <= checked {
			continue
		}
		checked = last.Index
		if want := askedLast(w.loggedRuns()); len(want) > 0 && want[0].Index != last.Index {
			w.checkShown(b)
		}
	}
}
