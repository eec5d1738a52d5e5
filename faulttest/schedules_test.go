package faulttest

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/service"
)

var (
	schedules = flag.Uint64("schedules", 8, "how many random schedules to run")
	firstSeed = flag.Uint64("seed", 0, "the first schedule's seed")
)

func TestSchedules(t *testing.T) { runSchedules(t, *schedules, (*world).schedule) }

func runSchedules(t *testing.T, n uint64, schedule func(*world, uint64) breaches) {
	t.Parallel()
	base, lanes := newImage(t), uint64(runtime.GOMAXPROCS(0))
	for lane := range lanes {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			t.Parallel()
			for i := lane; i < n; i += lanes {
				seed := *firstSeed + i
				base.run(t, func(w *world) {
					for invariant, example := range schedule(w, seed) {
						w.Errorf("seed %d: %s: %s", seed, invariant, example)
					}
				})
			}
		})
	}
}

// Errors are ignored: any command may fail or be refused, and the invariants must hold.
var commands = []func(*client){
	func(c *client) { c.verify() },
	func(c *client) { c.verify() },
	func(c *client) { c.verify() },
	func(c *client) { _ = c.release(2) },
	func(c *client) { _ = c.release(3) },
	func(c *client) { _ = c.revoke() },
	func(c *client) { _ = c.rotateLedger() },
	func(c *client) { _ = c.rotateRoot() },
	func(c *client) { _ = c.rotateContract() },
	func(c *client) { _ = seal(c) },
	func(c *client) {
		// A sweep whose clock is ahead gives up on runs that are still alive.
		c.Reader.Clock = func() time.Time { return c.now().Add(10 * time.Minute) }
		if c.split {
			_ = c.Reader.Queue.Send(c.Context(), port.Materialize, []byte(service.Tick), 0)
		} else {
			_ = c.Reader.Sweep(c.Context())
		}
	},
}

// schedule races two to four commands. The seed decides them, and each call's latency
// and fault. Go orders what falls on the same instant, so a repeat may differ a little.
func (w *world) schedule(seed uint64) breaches {
	dice := rand.New(rand.NewPCG(seed, 0))
	w.split = seed%4 == 0
	allowed := port.MaxDeliveries - 1 // so that no evidence becomes a dead letter
	w.decide(func(p point) (f fate) {
		dice := p.dice(seed)
		if f.latency = time.Duration(dice.Int64N(int64(10 * time.Millisecond))); dice.IntN(50) == 0 && p.who != "queue" {
			f.latency *= 50 // a stall, in which others do whole operations
		}
		switch {
		case p.who == "gates":
			f.fault = []fault{"", "", reusing, reusing, reusing, stale, silent, lost}[dice.IntN(8)]
		case p.who == "queue":
			f.echo = time.Duration(dice.IntN(6)-3) * time.Second
		case allowed > 0 && (dice.IntN(300) == 0 || p.write && dice.IntN(15) == 0):
			f.fault, allowed = faults[dice.IntN(len(faults))], allowed-1
		}
		return f
	})
	w.serve(func() {
		var workers sync.WaitGroup
		for i := range 2 + dice.IntN(3) {
			command, delay := commands[dice.IntN(len(commands))], time.Duration(dice.IntN(300))*time.Millisecond
			workers.Go(func() {
				time.Sleep(delay)
				command(w.client(fmt.Sprint("command-", i)))
			})
		}
		workers.Wait()
	})
	w.decide(nil)
	early := breaches{}
	early.audit(w, w.reader)
	w.checkShown(early)
	b := w.judge(w, w.reader, w.docs)
	w.checkShown(b)
	for invariant, example := range early {
		b.unless(false, invariant, "before anything was mended: %s", example)
	}
	return b
}

// dice gives a call the same luck whenever its schedule is repeated.
func (p point) dice(seed uint64) *rand.Rand {
	name := fnv.New64a()
	fmt.Fprint(name, p)
	return rand.New(rand.NewPCG(seed, name.Sum64()))
}
