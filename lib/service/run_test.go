package service_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/port"
)

// slowQueue delivers nothing, and each event takes two minutes longer to send than the last.
type slowQueue struct {
	port.Queue
	sent atomic.Int64
}

func (q *slowQueue) Send(_ context.Context, topic port.Topic, _ []byte, _ time.Duration) error {
	if topic == port.Materialize {
		time.Sleep(time.Duration(q.sent.Add(1)) * 2 * time.Minute)
	}
	return nil
}

func (*slowQueue) Receive(context.Context, port.Topic, time.Duration) ([]port.Message, error) {
	return nil, nil
}

func TestALongTickThatMakesProgressIsHealthy(t *testing.T) {
	r := newRig(t)
	r.deploy("a", nil)
	r.deploy("b", nil)
	r.pass(time.Minute)
	r.now = r.now.Add(10 * time.Minute)
	synctest.Test(t, func(t *testing.T) {
		s := r.steps[port.Materialize]
		s.Queue = &slowQueue{}
		var beats atomic.Int64
		time.AfterFunc(3*time.Minute, func() { documenttest.WantEqual(t, "beats in the middle of the tick", beats.Load(), 1) })
		ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
		defer stop()
		s.Run(ctx, time.Minute, func(error) { beats.Add(1) })
	})
}
