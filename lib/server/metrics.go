package server

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/service"
)

func (m *Monitor) deployments(ctx context.Context, page *metrics) error {
	standings, err := m.service.Status(ctx)
	page.family("rollcall_deployment_status", "gauge", "1 for each deployment, under its present status.")
	for _, s := range standings {
		page.sample(1, "agent_id", s.AgentID, "environment", s.Environment, "status", s.Status)
	}
	page.family("rollcall_deployment_last_run_timestamp_seconds", "gauge", "When the deployment's gates were last asked.")
	for _, s := range standings {
		if s.LastRun != "" {
			page.sample(s.LastRun.Instant().Unix(), "agent_id", s.AgentID, "environment", s.Environment)
		}
	}
	page.family("rollcall_deployment_needs_attention", "gauge", "1 unless the deployment passes, is retired, or is idle with no fault outstanding.")
	for _, s := range standings {
		page.sample(oneIf(s.NeedsAttention()), "agent_id", s.AgentID, "environment", s.Environment)
	}
	page.family("rollcall_deployment_idle", "gauge", "1 for each deployment that is scaled to zero, under whether that could be checked.")
	for _, s := range standings {
		if s.Idle() {
			page.sample(1, "agent_id", s.AgentID, "environment", s.Environment, "reason", s.Reason)
		}
	}
	page.family("rollcall_deployment_gates_holding_revoked", "gauge", "Gates that hold a revoked contract, or have not proved otherwise.")
	for _, s := range standings {
		if s.HoldingRevoked > 0 {
			page.sample(int64(s.HoldingRevoked), "agent_id", s.AgentID, "environment", s.Environment)
		}
	}
	page.rollouts(standings)
	return err
}

func (p *metrics) rollouts(standings []pipeline.Standing) {
	p.family("rollcall_deployment_rollout_complete", "gauge", "1 where every gate has proved the current release.")
	for _, s := range standings {
		p.sample(oneIf(s.RolledOut), "agent_id", s.AgentID, "environment", s.Environment)
	}
	p.family("rollcall_release_gates", "gauge", "Gates that have proved each active release.")
	for _, s := range standings {
		for _, r := range s.Releases {
			p.sample(int64(r.Gates), "agent_id", s.AgentID, "environment", s.Environment, "release_id", r.ReleaseID)
		}
	}
	p.family("rollcall_release_overlap_end_timestamp_seconds", "gauge", "When an earlier release stops being valid.")
	for _, s := range standings {
		for _, r := range s.Releases {
			if r.Until != "" {
				p.sample(r.Until.Instant().Unix(), "agent_id", s.AgentID, "environment", s.Environment, "release_id", r.ReleaseID)
			}
		}
	}
}

func (m *Monitor) backlogs(ctx context.Context, page *metrics) error {
	backlogs, err := service.Backlogs(ctx, m.service.Rows)
	waiting, stuck := map[string]int{}, map[string]bool{}
	for _, b := range backlogs {
		waiting[b.Sink], stuck[b.Sink] = b.Waiting, b.Stuck(m.service.Clock())
	}
	page.family("rollcall_notifications_waiting", "gauge", "Notifications that have not been delivered yet.")
	for _, sink := range m.service.Sinks {
		page.sample(int64(waiting[sink.Name()]), "sink", sink.Name())
	}
	page.family("rollcall_notifications_failing", "gauge", "1 while a delivery has failed, or one has waited ten minutes.")
	for _, sink := range m.service.Sinks {
		page.sample(oneIf(stuck[sink.Name()]), "sink", sink.Name())
	}
	return err
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (m *Monitor) deadLetters(ctx context.Context, page *metrics) error {
	page.family("rollcall_dead_letters", "gauge", "Messages that failed every delivery.")
	for _, topic := range []port.Topic{port.Materialize, port.Verify, port.Evidence} {
		count, err := m.service.Queue.DeadLetters(ctx, topic)
		if err != nil {
			return err
		}
		page.sample(int64(count), "topic", string(topic))
	}
	return nil
}

type metrics struct {
	bytes.Buffer
	name string
}

func (p *metrics) family(name, kind, help string) {
	p.name = name
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

var labelText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (p *metrics) sample(value int64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+labelText.Replace(pair[1])+`"`)
	}
	fmt.Fprintf(p, "%s{%s} %d\n", p.name, strings.Join(pairs, ","), value)
}
