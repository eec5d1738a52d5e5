package service_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAStallIsUnhealthyAndIsAnnouncedWithoutTheStore(t *testing.T) {
	blocked := &port.BlockedError{Lock: "the store", PID: 4321, Stopped: true}
	for name, c := range map[string]struct {
		stuck func(porttest.Call) bool
		cause error // nil for a call that does not return
		want  string
	}{
		"every call":     {func(porttest.Call) bool { return true }, blocked, "process 4321, which is stopped"},
		"the checkpoint": {func(c porttest.Call) bool { return c.Key == "ledger/checkpoint" }, blocked, "process 4321"},
		"the records":    {func(c porttest.Call) bool { return c.Write && strings.HasPrefix(c.Key, "records/") }, errors.New("disk full"), "disk full"},
		"the queue":      {func(c porttest.Call) bool { return c.Method == "Queue.Receive" }, nil, "could not take messages"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			a := r.unscheduled()
			request := trusttest.Must(document.Canonical(pipeline.Request{Deployment: a.Deployment, Trigger: "test"}))(t)
			synctest.Test(t, func(t *testing.T) {
				var stuck, refused atomic.Bool
				r.backend = porttest.Intercept(r.backend, func(call porttest.Call, do func() error) error {
					for stuck.Load() && c.stuck(call) {
						if c.cause != nil {
							return c.cause
						}
						time.Sleep(time.Second)
					}
					return do()
				})
				r.sink.refuse = func(n *notify.Notification) error {
					if n.Type == notify.Stalled && !refused.Swap(true) {
						return errors.New("the receiver is down")
					}
					return nil
				}
				_, monitor := r.serve(t, r.pipeline())
				after := func(stick bool, health int, want string) (told []notify.Notification) {
					stuck.Store(stick)
					r.must(r.queue.Send(t.Context(), port.Verify, request, 0))
					time.Sleep(40 * time.Second)
					reply := httptest.NewRecorder()
					monitor.Health(reply, nil)
					documenttest.WantEqual(t, "health", reply.Code, health)
					r.sink.mu.Lock()
					defer r.sink.mu.Unlock()
					told = slices.DeleteFunc(slices.Clone(r.sink.got), func(n notify.Notification) bool { return n.Type != notify.Stalled && n.Type != notify.Resumed })
					var types []string
					for _, n := range told {
						types = append(types, n.Type)
					}
					documenttest.WantEqual(t, "told", strings.Join(types, " "), want)
					return told
				}
				defer stuck.Store(false)
				after(false, http.StatusOK, "")
				after(true, http.StatusServiceUnavailable, "stalled")
				documenttest.WantText(t, after(true, http.StatusServiceUnavailable, "stalled")[0].Detail, c.want)
				after(false, http.StatusOK, "stalled resumed")
			})
		})
	}
}
