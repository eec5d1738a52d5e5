package service_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func (r *rig) backlogs() []service.Backlog {
	return trusttest.Must(service.Backlogs(r.t.Context(), r.backend.Rows))(r.t)
}

func unsettled(p *trust.Policy) { p.Schedule.Settle = new(trust.Seconds(0)) }

func TestNoAlertIsLostOrDisorderedWhileTheReceiverIsDown(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(unsettled)
	r.sink.err = errors.New("connection refused")
	a.running["gate-1"].key = a.NewKey(document.P256, a.Gates["gate-1"].Key().ID)
	for range 15 {
		a.check(3 * time.Minute)
		a.start("gate-1")
		r.submit(a.nextInventory())
		r.pass(time.Minute)
		a.running["gate-1"].down = true
	}
	if b := r.backlogs()[0]; b.Waiting != 30 || b.Failure != "connection refused" || !b.Stuck(r.now) {
		t.Errorf("the backlog is %+v", b)
	}

	r.sink.err = nil
	r.pass(3 * time.Minute)
	wantFaults(t, a.wantTold(strings.TrimSpace(strings.Repeat("drift recovered ", 15)))[0], "gate-1 bad_signature")
	documenttest.WantEqual(t, "backlogs", len(r.backlogs()), 0)
}

func TestAReceiverSetsThePace(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		var last time.Time
		refused := 0
		r.sink.refuse = func(*notify.Notification) error {
			if time.Since(last) < time.Second {
				refused++
				return &notify.BusyError{Err: errors.New("HTTP 429"), Wait: time.Second}
			}
			last = time.Now()
			return nil
		}
		var agents []*agent
		for i := range 60 {
			agents = append(agents, r.deploy(fmt.Sprint("agent-", i), unsettled))
			agents[i].running["gate-0"].down = true
		}
		r.pass(3 * time.Minute)
		for _, a := range agents {
			a.wantTold("drift")
		}
		if refused > 10 {
			t.Errorf("the receiver had to refuse %d posts", refused)
		}
	})
}

func TestALongPauseThatTheReceiverAsksForIsKept(t *testing.T) {
	r := newRig(t)
	a, posts := r.unscheduled(unsettled), 0
	r.sink.refuse = func(*notify.Notification) error {
		if posts++; posts == 1 {
			return &notify.BusyError{Err: errors.New("HTTP 429"), Wait: 5 * time.Minute}
		}
		return nil
	}
	a.running["gate-0"].down = true
	a.check(4 * time.Minute)
	documenttest.WantEqual(t, "posts", posts, 1)
	r.pass(3 * time.Minute)
	a.wantTold("drift")
}

func TestOneNotificationThatKeepsFailingHoldsUpNoAlert(t *testing.T) {
	for name, failure := range map[string]error{"too slow": notify.ErrNotTaken, "HTTP 500": errors.New("HTTP 500")} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sink.refuse = func(n *notify.Notification) error { return map[string]error{notify.Expiring: failure}[n.Type] }
			a := r.unscheduled(unsettled, func(p *trust.Policy) { p.ExpiresAt = document.TimeOf(r.now.Add(24 * time.Hour)) })
			a.running["gate-0"].down = true
			a.check(2 * time.Minute)
			a.wantTold("drift")
			r.sink.refuse = nil
			r.pass(time.Hour)
			a.wantTold("drift expiring")
		})
	}
}

func TestARecoveryThatWasSetAsideNeverFollowsALaterAlert(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(unsettled)
	r.sink.refuse = func(n *notify.Notification) error {
		return map[string]error{notify.Recovered: notify.ErrNotTaken}[n.Type]
	}
	for _, down := range []bool{true, false, true} {
		a.running["gate-0"].down = down
		a.check(time.Minute)
	}
	r.sink.refuse = nil
	r.pass(time.Hour)
	a.wantTold("drift drift")
}
