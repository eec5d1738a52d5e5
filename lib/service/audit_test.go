package service_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// custodian runs the chores at chosen minutes, and returns all that was told of a type.
func custodian(s *querytest.Store, told *sink, change string) func(minutes ...int) []notify.Notification {
	evidence := service.New(s.Pipeline, memory.NewObjects(), slog.New(slog.DiscardHandler))
	evidence.Sinks = []notify.Sink{told}
	return func(minutes ...int) (got []notify.Notification) {
		for _, minute := range minutes {
			s.At(minute).Must(evidence.Handle(s.T.Context(), port.Evidence, []byte(`{"chores":true}`))[0])
		}
		for _, n := range told.got {
			if n.Type == change {
				got = append(got, n)
			}
		}
		return got
	}
}

func TestTheScheduledAuditAlertsOnce(t *testing.T) {
	t.Parallel()
	h := querytest.NewHistory(t)
	chores := custodian(h.Store, &sink{name: "test"}, notify.AuditFault)
	documenttest.WantEqual(t, "alerts about a sound history", len(chores(120)), 0)
	h.Admit(h.Support.Inventory(4))
	h.Run(h.Support, readback.Pass, nil)
	documenttest.WantEqual(t, "alerts about what followed it", len(chores(135)), 0)

	// A leaf that claims a PASS, over the record of a run that failed.
	forge := func() {
		h.Run(h.Support, readback.Error, nil)
		leaf, _, err := h.Ledger.LatestOf(t.Context(), h.Support.Deployment, "")
		h.Must(err)
		leaf.AttemptID, leaf.Status = leaf.AttemptID+"-2", string(readback.Pass)
		trusttest.Must(h.Ledger.Append(t.Context(), h.Now, leaf.Entry))(t)
	}
	forge()
	documenttest.WantEqual(t, "alerts before the audit is due", len(chores(149)), 0)
	documenttest.WantText(t, chores(150)[0].Text(), "audit fault", "does not say what its record says")
	chores(165)
	forge()
	documenttest.WantEqual(t, "alerts while it goes on", len(chores(180, 195)), 1)
	h.Run(h.Support, readback.Pass, nil)
	chores(210)
	forge()
	documenttest.WantEqual(t, "alerts once it has come back", len(chores(225)), 2)
}

func TestACheckpointIsDeliveredDaily(t *testing.T) {
	t.Parallel()
	s, told := querytest.New(t), &sink{name: "test", err: errors.New("down")}
	s.Deploy(s.World("agent", "production"))
	chores := custodian(s, told, notify.Checkpoint)
	noon := int(s.Start.Truncate(24 * time.Hour).Add(36 * time.Hour).Sub(s.Start).Minutes())
	chores(noon)
	told.err = nil
	documenttest.WantEqual(t, "on the first day", len(chores(noon+5, noon+6, noon+719)), 1)
	got := chores(noon+720, noon+725)
	documenttest.WantEqual(t, "on the second", []any{len(got), got[0].ID != got[1].ID, strings.HasSuffix(got[1].Text(), got[1].Checkpoint)}, []any{2, true, true})

	keys := []document.Key{trusttest.Must(s.LedgerKey(t.Context()))(t)}
	report := trusttest.Must(audit.Store(t.Context(), s.Ledger, s.Objects, audit.Trust{Roots: s.Roots, LedgerKeys: keys, Saved: []byte(got[0].Checkpoint)}))(t)
	documenttest.WantEqual(t, "what an auditor can do with it", report.SavedSize, new(int64(4)))
	for day, n := range got {
		key := "checkpoints/" + s.Start.UTC().AddDate(0, 0, 1+day).Format(time.DateOnly)
		documenttest.WantEqual(t, key, string(trusttest.Must(s.Objects.Get(t.Context(), key))(t)), n.Checkpoint)
	}
}
