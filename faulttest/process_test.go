package faulttest

import (
	"context"
	"errors"
	"log/slog"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/service"
)

var errInjected = errors.New("injected fault")

// point is someone's nth call of a method on one kind of key. Calls overlap, so
// their overall order would not name them.
type point struct {
	who, method, kind string
	write             bool
	nth               int
}

type fault string

const (
	lost    fault = "lost"
	applied fault = "applied" // but reported as failed
	death   fault = "death"   // just before the call; none of that process's later ones arrives
)

var faults = []fault{lost, applied, death}

type fate struct {
	fault
	latency time.Duration
	echo    time.Duration // after which a message that the call sends comes again
}

// process is one program's view of the ports.
type process struct {
	port.Backend
	transit port.Objects
	dead    atomic.Bool
	around  func(porttest.Call, func() error) error // for further ports of the same process
}

func (w *world) process(who string) *process {
	p := &process{}
	around := func(call porttest.Call, do func() error) error {
		if call.Method == "Rows.Put" && strings.HasPrefix(call.Key, "runs/") {
			w.note(func() { w.begun[path.Base(call.Key)] = w.now() })
		}
		f := w.meet(who, call)
		time.Sleep(time.Microsecond + f.latency)
		if f.fault == death {
			p.dead.Store(true)
		}
		if f.fault == lost || p.dead.Load() {
			return errInjected
		}
		err := do()
		if f.fault == applied {
			return errInjected
		}
		return err
	}
	p.around = around
	backend := w.store
	backend.Queue = echoingQueue{backend.Queue, w}
	p.Backend, p.transit = porttest.Intercept(backend, around), porttest.Intercept(port.Backend{Objects: w.transit}, around).Objects
	return p
}

func (w *world) meet(who string, call porttest.Call) fate {
	p := point{who: who, method: call.Method, write: call.Write}
	if kind, _, ok := strings.Cut(call.Key, "/"); ok {
		p.kind = kind
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	w.calls[p]++
	if p.nth = w.calls[p]; w.fate == nil {
		return fate{}
	}
	return w.fate(p)
}

// decide gives each call from now on its fate, and numbers the calls afresh.
func (w *world) decide(fate func(point) fate) {
	w.turn.Lock()
	defer w.turn.Unlock()
	w.fate, w.calls = fate, map[point]int{}
}

type message struct {
	topic port.Topic
	body  []byte
}

type echoingQueue struct {
	port.Queue
	*world
}

func (q echoingQueue) Send(ctx context.Context, topic port.Topic, body []byte, delay time.Duration) error {
	q.note(func() { q.sent = append(q.sent, message{topic, body}) })
	f := q.meet("queue", porttest.Call{Method: "Deliver"})
	err := q.Queue.Send(ctx, topic, body, delay+100*f.latency)
	if f.echo > 0 {
		return errors.Join(err, q.Queue.Send(ctx, topic, body, delay+f.echo))
	}
	return err
}

const (
	lease = 20 * time.Second
	poll  = time.Second
)

// serve runs do, while each message goes to a new process for its step. It returns
// once the queue has been quiet for longer than a lease.
func (w *world) serve(do func()) {
	var workers sync.WaitGroup
	var busy atomic.Int64
	start := func(work func()) {
		busy.Add(1)
		workers.Go(func() { defer busy.Add(-1); work() })
	}
	start(do)
	for active := time.Now(); time.Since(active) < lease+5*poll; time.Sleep(poll / 4) {
		for _, topic := range port.Topics {
			messages, _ := w.store.Queue.Receive(w.Context(), topic, lease) // one that is lost is a lease that runs out
			for _, m := range messages {
				start(func() { w.deliver(topic, m) })
			}
		}
		if busy.Load() > 0 {
			active = time.Now()
		}
	}
	workers.Wait()
}

func (w *world) service(p *process) *service.Service {
	s := service.New(w.pipeline(p.Backend), p.transit, slog.New(slog.DiscardHandler))
	if s.Debounce, s.Sinks = 0, nil; w.receiver != nil {
		s.Sinks = []notify.Sink{sink{w.receiver, p}}
	}
	return s
}

// serveAlone runs do beside one process that takes every step, as rollcall serve
// does. A process that dies is started again.
func (w *world) serveAlone(do func()) {
	var done atomic.Bool
	var all sync.WaitGroup
	all.Go(func() { do(); done.Store(true) })
	for !done.Load() {
		p := w.process("serve")
		s := w.service(p)
		s.TickPeriod, s.Debounce = 20*time.Second, time.Second // ticks are fewer than the program's, to save time
		ctx, stop := context.WithCancel(w.Context())
		all.Go(func() { s.Run(ctx, time.Minute, func(error) {}) })
		for !done.Load() && !p.dead.Load() {
			time.Sleep(poll)
		}
		stop()
	}
	all.Wait()
}

func (w *world) deliver(topic port.Topic, m port.Message) {
	p := w.process(string(topic))
	s := w.service(p)
	if topic != port.Evidence {
		s.UseInbox(topic)
	}
	if s.Handle(w.Context(), topic, m.Body)[0] == nil {
		_ = p.Queue.Ack(w.Context(), topic, m.Receipt) // it comes again otherwise
	}
}
