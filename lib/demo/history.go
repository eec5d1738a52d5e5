package demo

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
)

// HistoryDays is how far back History starts.
const HistoryDays = 21

// History fills an empty store with six deployments' last three weeks: releases,
// drift, an outage, a gap, a refusal and a revocation.
func History(ctx context.Context, p *pipeline.Pipeline, root *document.PrivateKey, end time.Time) (*Simulation, error) {
	start := end.Add(-HistoryDays*day - 5*time.Hour).Truncate(time.Second)
	s, err := Simulate(ctx, p, root, start)
	if err != nil {
		return nil, err
	}
	h := &history{Simulation: s, standing: map[*Site]readback.Status{}}
	script := h.script()
	for n := 0; n <= HistoryDays && s.Err == nil; n++ {
		s.Now = start.Add(time.Duration(n)*day + 10*time.Minute)
		s.do(h.daily)
		if events := script[n]; events != nil {
			s.Now = s.Now.Add(4 * time.Hour)
			events()
		}
	}
	s.Now = end
	return s, s.Err
}

// unscheduled stands for a verdict while a deployment's runs have stopped.
const unscheduled readback.Status = ""

type history struct {
	*Simulation
	standing map[*Site]readback.Status // what the next daily run must give
}

// daily makes the scheduled runs at once, so that they share the ledger's commits.
func (h *history) daily() error {
	var runs errgroup.Group
	for site, want := range h.standing {
		if want != unscheduled {
			runs.Go(func() error { return site.verify(want) })
		}
	}
	return runs.Wait()
}

// after lets time pass, and makes a run.
func (h *history) after(wait time.Duration, site *Site, want readback.Status) {
	h.Now, h.standing[site] = h.Now.Add(wait), want
	site.Verify(want)
}

func (h *history) deploy(agent, environment string, gates int, release string, tools tools, critical ...string) *Site {
	names := make([]string, gates)
	for i := range names {
		names[i] = fmt.Sprintf("gate-%02d", i+1)
	}
	site := h.Deploy(agent, environment, names...)
	h.standing[site] = readback.Pass
	site.Release(release, tools.with(), critical)
	return site
}

type tools map[string]contract.Limits

func (t tools) with(domains ...string) contract.Capabilities {
	return contract.Capabilities{
		Tools: t, Network: contract.Network{Domains: append(domains, "api.internal.example")},
		Files: []contract.FileScope{
			{Path: "/srv/knowledge", Permissions: []string{"read"}}, {Path: "/tmp/work", Permissions: []string{"read", "write"}},
		},
	}
}

// script deploys the fleet, and returns what happens on each day.
func (h *history) script() map[int]func() {
	const pass, fail = readback.Pass, readback.Fail
	tickets := func(rows int64) tools { return tools{"search_tickets": {"max_rows": rows}, "close_ticket": {}} }
	invoices := tools{"read_invoice": {"max_rows": 200}, "issue_refund": {"max_amount_usd": 250, "calls_per_hour": 20}}
	reading := tools{"web_search": {"calls_per_hour": 600}, "read_document": {"max_pages": 80}}
	closing, refunding := []string{"close_ticket"}, []string{"issue_refund"}

	support := h.deploy("support-agent", "production", 12, "1.0.0", tickets(50), closing...)
	staging := h.deploy("support-agent", "staging", 3, "1.0.0", tickets(50), closing...)
	billing := h.deploy("billing-agent", "production", 8, "4.0.2", invoices, refunding...)
	research := h.deploy("research-agent", "production", 5, "0.9.0", reading)
	deploys := h.deploy("deploy-agent", "production", 4, "2.3.1", tools{"read_logs": {"max_lines": 5000}, "roll_back": {}}, "roll_back")
	triage := h.deploy("triage-agent", "staging", 2, "0.2.0", tickets(10))

	release := func(site *Site, id string, c contract.Capabilities, critical []string, missed ...string) {
		site.Release(id, c, critical, missed...)
		h.after(time.Minute, site, map[bool]readback.Status{true: pass, false: fail}[len(missed) == 0])
	}
	catchUp := func(wait time.Duration, site *Site) {
		site.roll()
		h.after(wait, site, pass)
	}
	return map[int]func(){
		3: func() { release(staging, "1.1.0", tickets(20).with(), closing) },
		4: func() { h.standing[billing] = unscheduled },
		6: func() {
			release(support, "1.1.0", tickets(20).with(), closing, "gate-03", "gate-11")
			catchUp(9*time.Hour, support)
		},
		8:  func() { h.after(0, billing, pass) },
		9:  func() { release(research, "0.10.0", reading.with("paste.example"), nil) },
		10: func() { release(billing, "4.1.0", invoices.with("tax.example"), refunding, "gate-02") },
		11: func() { catchUp(0, billing) },
		12: func() {
			research.Revoke("paste.example was approved by mistake")
			h.after(time.Minute, research, fail)
			h.Now = h.Now.Add(5 * time.Hour)
			release(research, "0.10.1", reading.with(), nil)
		},
		14: func() {
			deploys.Unreachable = true
			h.after(0, deploys, readback.Error)
			deploys.Unreachable = false
			h.after(6*time.Hour, deploys, pass)
		},
		16: support.resubmit,
		17: func() { h.standing[triage] = unscheduled },
		20: func() {
			release(billing, "4.2.0", tools{
				"read_invoice": {"max_rows": 200}, "issue_refund": {"max_amount_usd": 100, "calls_per_hour": 20},
				"send_reminder": {"calls_per_hour": 60},
			}.with("mail.example"), refunding, "gate-06")
		},
		HistoryDays: func() {
			deploys.Gates["gate-04"].Down = true
			h.after(40*time.Minute, deploys, readback.Insufficient)
		},
	}
}
