package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/rollcall/rollcall/lib/doctor"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/server"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
)

type failingSink struct{}

func (failingSink) Name() string { return "webhook" }

func (failingSink) Notify(context.Context, *notify.Notification) error { return errors.New("HTTP 500") }

func TestMetricsAndDoctorShowRolloutsAndFailedDelivery(t *testing.T) {
	s := querytest.New(t)
	running := service.New(s.Pipeline, nil, slog.New(slog.DiscardHandler))
	running.Sinks = []notify.Sink{failingSink{}}
	w := s.World("agent", "production")
	s.Deploy(w)
	first := w.Binding()
	w.Profile.ReleaseID = "1.1.0"
	s.Admit(w.SignedProfile(), w.Manifest(2, func(m *trust.Manifest) { m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: s.Minute(60)}} }),
		w.Inventory(2, func(v *trust.Inventory) {
			v.Instances["gate-0"] = trust.Instance{KeyIDs: []string{"key-0"}, ReleaseID: new("1.0.0")}
		}))
	s.Run(w, readback.Pass, map[string]readback.Binding{"gate-0": first})
	s.Must(running.Handle(t.Context(), port.Evidence, []byte(`{"chores":true}`))[0]) // it posts the day's checkpoint

	reply := httptest.NewRecorder()
	server.NewMonitor(running).Metrics(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	const labels = `{agent_id="agent",environment="production"`
	documenttest.WantText(t, reply.Body.String(),
		"rollcall_deployment_rollout_complete"+labels+"} 0\n",
		"rollcall_deployment_needs_attention"+labels+"} 0\n",
		"rollcall_release_gates"+labels+`,release_id="1.1.0"} 2`,
		"rollcall_release_gates"+labels+`,release_id="1.0.0"} 1`,
		"rollcall_release_overlap_end_timestamp_seconds"+labels+fmt.Sprint(`,release_id="1.0.0"} `, s.Minute(60).Instant().Unix()),
		`rollcall_notifications_waiting{sink="webhook"} 1`, `rollcall_notifications_failing{sink="webhook"} 1`)

	findings := doctor.Embedded(t.Context(), s.Pipeline)
	failed := findings[slices.IndexFunc(findings, doctor.Finding.Failed)]
	documenttest.WantText(t, failed.Check+": "+failed.Detail, "notifications to webhook: 1 waiting", "HTTP 500")
}
