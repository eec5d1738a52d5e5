package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
)

// Monitor answers health checks and Prometheus for a running service.
type Monitor struct {
	service *service.Service

	mu       sync.Mutex
	lastTick time.Time // that succeeded
	runs     map[string]int64
}

// NewMonitor counts the service's runs. Give its Beat to the service's Run.
func NewMonitor(s *service.Service) *Monitor {
	m := &Monitor{service: s, runs: map[string]int64{}}
	s.Logged = func(_ context.Context, r *record.Record, _ string) {
		if r.Kind == record.KindVerification {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.runs[r.Status]++
		}
	}
	return m
}

// Beat notes the outcome of a tick.
func (m *Monitor) Beat(err error) {
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.lastTick = m.service.Clock()
	}
}

// Health says only whether work completes, and gives no cause, so it needs no token.
func (m *Monitor) Health(w http.ResponseWriter, _ *http.Request) {
	m.mu.Lock()
	silent := m.service.Clock().Sub(m.lastTick)
	m.mu.Unlock()
	if stall := m.service.Stalled(); stall != nil {
		http.Error(w, "stalled: it could not "+stall.Work, http.StatusServiceUnavailable)
		return
	}
	if silent > m.service.StallLimit() {
		http.Error(w, "the schedule is not ticking", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Metrics writes Prometheus's text format. If the store fails, so does the
// scrape: stale figures would look like health.
func (m *Monitor) Metrics(w http.ResponseWriter, r *http.Request) {
	var page metrics
	if err := errors.Join(m.deployments(r.Context(), &page), m.deadLetters(r.Context(), &page), m.backlogs(r.Context(), &page)); err != nil {
		m.service.Log.Error("reading metrics", "error", err)
		http.Error(w, "the store did not answer", http.StatusInternalServerError)
		return
	}
	page.family("rollcall_stalled", "gauge", "1 while some kind of this process's work does not complete.")
	page.sample(oneIf(m.service.Stalled() != nil))
	m.mu.Lock()
	page.family("rollcall_runs_total", "counter", "Runs that this process has logged.")
	for _, status := range []readback.Status{readback.Pass, readback.Fail, readback.Insufficient, readback.Error} {
		page.sample(m.runs[string(status)], "status", string(status))
	}
	page.family("rollcall_last_tick_timestamp_seconds", "gauge", "When the schedule last ticked.")
	page.sample(max(m.lastTick.Unix(), 0))
	m.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = page.WriteTo(w)
}
