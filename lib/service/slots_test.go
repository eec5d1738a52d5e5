package service_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/server"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// serve runs all three steps in one service, as rollcall serve does, until the test ends.
// It is for a synctest bubble, whose clock moves only while every goroutine waits.
func (r *rig) serve(t *testing.T, p *pipeline.Pipeline) (*service.Service, *server.Monitor) {
	s := service.New(p, r.transit, slog.New(slog.DiscardHandler))
	s.Sinks, s.TickPeriod, s.Debounce = []notify.Sink{r.sink}, 2*time.Second, 0
	monitor, stopped := server.NewMonitor(s), make(chan struct{})
	go func() {
		defer close(stopped)
		s.Run(t.Context(), 0, monitor.Beat)
	}()
	t.Cleanup(func() { <-stopped })
	return s, monitor
}

func TestCollectorsThatHangDelayNoOtherRun(t *testing.T) {
	const hanging = 600
	r := newRig(t)
	silent, healthy := r.deploy("silent", every(90*24*time.Hour)), r.deploy("healthy", every(90*24*time.Hour))
	r.pass(time.Minute)
	request := trusttest.Must(document.Canonical(pipeline.Request{Deployment: silent.Deployment, Trigger: "test"}))(t)
	synctest.Test(t, func(t *testing.T) {
		var waiting, answered atomic.Int64
		p := r.pipeline()
		p.Collect = func(ctx context.Context, c challenge.Request) (*challenge.Reply, error) {
			if c.AgentID == healthy.AgentID {
				answered.Add(1)
				return healthy.answer(c)
			}
			waiting.Add(1)
			<-ctx.Done()
			return nil, errors.New("no reply")
		}
		s, _ := r.serve(t, p)
		for range hanging {
			r.must(r.queue.Send(t.Context(), port.Verify, request, 0))
		}
		time.Sleep(time.Second)
		r.submit(healthy.nextInventory())
		time.Sleep(5 * time.Second)
		documenttest.WantEqual(t, "healthy runs within five simulated seconds", answered.Load(), 1)
		documenttest.WantEqual(t, "runs that wait", waiting.Load(), hanging)
		time.Sleep(2 * s.StallLimit())
		documenttest.WantEqual(t, "the stall", s.Stalled(), nil)
	})
}
