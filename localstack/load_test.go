//go:build stack && load

package localstack

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
)

const (
	deployments = 20
	burstEvents = 500

	// A message gets five deliveries, so a fault may last six minutes here before it makes a dead letter, and half an hour on AWS.
	loadRetrySeconds = 75
)

// fleet is a production stack with its real schedule and its default debounce, and deployments that run each minute.
type fleet struct {
	*stack
	sites []*site
	told  *subscriber
}

// TestLoad is make test-stack-load. Each scenario leaves the fleet healthy, so -run can choose among them.
func TestLoad(t *testing.T) {
	s := emptyStack(t, loadRetrySeconds)
	s.deploy(t, withKeys(1)...)
	f := &fleet{stack: s, told: s.subscribe(t)}
	for range deployments {
		d := s.newSite(t, 3)
		d.admit(func(p *trust.Policy) {
			p.Schedule = trust.Schedule{Interval: new(trust.Seconds(60)), Settle: new(trust.Seconds(0)), HeadLifetime: new(trust.Seconds(120))}
		})
		f.sites = append(f.sites, d)
	}
	f.wait(t, "every deployment's first scheduled run", func() bool {
		return f.all(func(d *site) bool {
			return slices.ContainsFunc(d.logged(t), func(r *record.Record) bool { return r.Trigger == "scheduled_run" })
		})
	})
	for _, scenario := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a burst with an update in the middle", f.burst},
		{"verify's mapping is disabled", f.disabledMapping},
		{"the contract key is disabled", f.disabledContractKey},
		{"the ledger key is disabled", f.disabledLedgerKey},
		{"a collector's secret is deleted", f.deletedSecret},
		{"evidence's queue is purged", f.purgedQueue},
	} {
		// One that fails leaves its fault in place, which would spoil the rest.
		if !t.Run(scenario.name, func(t *testing.T) { scenario.run(t); f.wantCaughtUp(t) }) {
			break
		}
	}
	t.Run("every call is allowed", s.callsAreAllowed)
}

// wait is for what takes several ticks.
func (f *fleet) wait(t *testing.T, what string, done func() bool) {
	t.Helper()
	began := time.Now()
	within(t, 15*time.Minute, 5*time.Second, what, done)
	t.Logf("%s: after %s", what, time.Since(began).Round(time.Second))
}

func (f *fleet) all(holds func(*site) bool) bool {
	return !slices.ContainsFunc(f.sites, func(d *site) bool { return !holds(d) })
}

// runsSince returns the runs in the ledger, of any deployment, that asked after a moment.
func (f *fleet) runsSince(t *testing.T, moment time.Time) (runs []ledger.Leaf) {
	for leaf, err := range f.reader.Ledger.Leaves(t.Context(), ledger.Filter{Kind: record.KindVerification}) {
		if must(leaf, err)(t).Time.Instant().After(moment) {
			runs = append(runs, leaf)
		}
	}
	return runs
}

func (f *fleet) standings(t *testing.T) []pipeline.Standing {
	return must(f.reader.Status(t.Context()))(t)
}

// burst sends each of 250 events twice, and adds keys to the stack once the first hundred have gone.
func (f *fleet) burst(t *testing.T) {
	began, send := time.Now(), f.client.Send
	started, updated := make(chan struct{}), make(chan struct{})
	sender, ctx := errgroup.WithContext(t.Context())
	sender.Go(func() error {
		for i := range burstEvents / 2 {
			if i == 50 {
				close(started)
			}
			if err := sendTwice(ctx, send, f.sites[i%deployments].Deployment); err != nil {
				return err
			}
			// The rest are spread over the update, and the last hundred follow it.
			pause := time.After(200 * time.Millisecond)
			if i == 200 {
				pause = nil
			}
			if i >= 50 {
				select {
				case <-updated:
				case <-pause:
				case <-ctx.Done():
				}
			}
		}
		return nil
	})
	select {
	case <-started:
		f.deploy(t, withKeys(2)...)
	case <-ctx.Done():
	}
	close(updated)
	check(t, sender.Wait())

	f.wait(t, "the whole burst to be handled", func() bool {
		events := map[string]bool{}
		for _, line := range f.functions[port.Materialize].lines("START") {
			_, batch, _ := strings.Cut(line, "Event: ")
			for _, message := range decode[struct {
				Records []struct {
					Body string `json:"body"`
				}
			}](t, []byte(batch)).Records {
				if strings.Contains(message.Body, burstSubmitter) {
					events[message.Body] = true // EventBridge gives each an id of its own
				}
			}
		}
		return len(events) == burstEvents
	})
	f.waitForPasses(t)
	runs := f.runsSince(t, began)
	t.Logf("%d events and the schedule made %d runs in %s", burstEvents, len(runs), time.Since(began).Round(time.Second))
	if len(runs) >= burstEvents {
		t.Errorf("no events shared a run")
	}
	equal(t, "runs that did not pass", len(slices.DeleteFunc(runs, func(run ledger.Leaf) bool { return run.Status == "PASS" })), 0)
	equal(t, "alerts", strings.Join(append(f.told.heard(t, `"type":"drift"`), f.told.heard(t, "AlarmName")...), "\n"), "")
}

const burstSubmitter = "the burst"

func sendTwice(ctx context.Context, send func(context.Context, *service.Event) error, d document.Deployment) error {
	event, err := service.NewEvent(service.ReleaseEvent, &service.Notice{AgentID: d.AgentID, Environment: d.Environment, Submitter: burstSubmitter})
	if err != nil {
		return err
	}
	return document.First(send(ctx, event), send(ctx, event))
}

// waitForPasses returns once every deployment stands by a pass that asked after now.
func (f *fleet) waitForPasses(t *testing.T) {
	t.Helper()
	now := time.Now()
	f.wait(t, "a new pass of every deployment", func() bool {
		standings := f.standings(t)
		return len(standings) == deployments && !slices.ContainsFunc(standings, func(s pipeline.Standing) bool {
			return s.Status != "PASS" || !s.LastRun.Instant().After(now)
		})
	})
}

// wantCaughtUp does nothing to help. Every run that verify has reported must come to be in the ledger, once.
func (f *fleet) wantCaughtUp(t *testing.T) {
	f.waitForPasses(t)
	reported := f.functions[port.Verify].lines(`"msg":"run"`)
	logged := map[string]int{}
	f.wait(t, "every run to be in the ledger", func() bool {
		clear(logged)
		for _, run := range f.runsSince(t, time.Time{}) {
			logged[run.AttemptID]++
		}
		return !slices.ContainsFunc(reported, func(line string) bool {
			return logged[decode[struct {
				ID string `json:"run_id"`
			}](t, []byte(line)).ID] == 0
		})
	})
	for attempt, times := range logged {
		equal(t, "entries of the run "+attempt, times, 1)
	}
	f.wait(t, "doctor to find no fault", func() bool { return len(f.faults(t)) == 0 })
	f.wantNoDeadLetters(t)
	f.rollcall(t, auditor, 0, "audit")
	t.Logf("the ledger has %d runs, and audits clean", len(logged))
}
