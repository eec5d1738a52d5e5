package function

import (
	"context"
	"log/slog"
	"time"

	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/service"
)

// metrics writes log lines that CloudWatch reads as counts. A message that is
// delivered twice is counted twice.
type metrics struct {
	log   *slog.Logger
	stack string
}

func (m metrics) add(ctx context.Context, message string, counts map[string]int64, fields ...any) {
	var definitions []map[string]string
	for name, count := range counts {
		definitions = append(definitions, map[string]string{"Name": name, "Unit": "Count"})
		fields = append(fields, name, count)
	}
	m.log.InfoContext(ctx, message, append(fields, "Stack", m.stack, "_aws", map[string]any{
		"Timestamp":         time.Now().UnixMilli(),
		"CloudWatchMetrics": []map[string]any{{"Namespace": "rollcall", "Dimensions": [][]string{{"Stack"}}, "Metrics": definitions}},
	})...)
}

// Name implements notify.Sink.
func (metrics) Name() string { return "metrics" }

// Notify implements notify.Sink.
func (m metrics) Notify(ctx context.Context, n *notify.Notification) error {
	if name, counted := map[string]string{notify.Drift: "Drift", notify.Overdue: "Overdue"}[n.Type]; counted {
		m.add(ctx, n.Type, map[string]int64{name: 1}, "agent_id", n.AgentID, "environment", n.Environment, "reason", n.Reason)
	}
	return nil
}

// undelivered counts the notifications of each sink whose delivery is failing.
func (m metrics) undelivered(ctx context.Context, p *pipeline.Pipeline) error {
	backlogs, err := service.Backlogs(ctx, p.Rows)
	for _, b := range backlogs {
		if b.Stuck(p.Clock()) {
			m.add(ctx, "notifications undelivered", map[string]int64{"Undelivered": int64(b.Waiting)}, "sink", b.Sink, "error", b.Failure)
		}
	}
	return err
}
