//go:build stack

package localstack

import (
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func settles(seconds trust.Seconds) func(*trust.Policy) {
	return func(p *trust.Policy) { p.Schedule.Settle = &seconds }
}

func (s *stack) settling(t *testing.T) {
	// A gate that lags for one run: the retry passes, and nobody is told.
	d := s.newSite(t, 1).release(settles(16))
	d.answers(func(nonce string) []string {
		d.honest()
		return d.Tokens(nonce, staleContract)
	})
	d.trigger()
	runs := d.runs(2)
	equal(t, "the attempts", []string{runs[0].Status, runs[1].Trigger, runs[1].Status}, []string{"FAIL", "settle", "PASS"})
	if runs[0].Run.Challenges[0].Nonce == runs[1].Run.Challenges[0].Nonce {
		t.Error("the retry had the same nonce")
	}
	d.wantTold()

	// A run that materialize had failed: its retry goes back there.
	faulty := must(document.Canonical(pipeline.Request{Deployment: d.Deployment, Trigger: "release", Fault: "no head"}))(t)
	check(t, s.reader.Queue.Send(t.Context(), port.Verify, faulty, 0))
	runs = d.runs(2)
	equal(t, "the attempts", []string{runs[0].Reason, runs[1].Trigger, runs[1].Status}, []string{pipeline.ReasonMaterialize, "settle", "PASS"})

	// One that stays behind: every attempt is recorded, and there is one alert.
	d = s.newSite(t, 1).release(settles(2))
	d.claims(staleContract)
	d.trigger()
	eventually(t, "the alert", func() bool { return len(matching(s.proxy.all(), "sns:Publish", d.AgentID)) > 0 })
	d.runs(2)
	d.wantTold(notify.Drift)
}

func (s *stack) revocation(t *testing.T) {
	d := s.newSite(t, 1).release()
	d.submit(record.Admitted, d.Revocation([]string{document.Digest(d.Contract())}, nil))
	r := d.wantRun("release", readback.Fail, string(trust.ContractRevoked))
	equal(t, "the gates that still hold it", r.Run.Revoked[0].Active, d.Names())
	d.wantTold(notify.Drift)

	head, _, err := trust.ParseHead(must(s.asGate(t)(trust.HeadKey(d.Deployment)))(t), d.Deployment)
	equal(t, "the admission that gates are pointed to", must(head, err)(t).Seq, r.Admission.Seq)

	d.answers(func(nonce string) []string {
		return d.Tokens(nonce, func(c *readback.Claims) { c.State = "REVOKED" })
	})
	released := func() document.Time {
		return d.verify(readback.Fail, string(trust.ContractRevoked)).Run.Revoked[0].ReleasedAt
	}
	if first, later := released(), released(); first == "" || later != first {
		t.Errorf("the gate let go by %q, and a run later by %q", first, later)
	}
}

func (s *stack) schedule(t *testing.T) {
	d := s.newSite(t, 1).release(func(p *trust.Policy) { p.Schedule.Interval = new(trust.Seconds(10)) })

	// What processes leave when they die: a run's note, a flood's count, and a turn at the log.
	longAgo := time.Now().Add(-time.Hour).UTC()
	died := record.Record{
		SchemaVersion: record.Schema, AttemptID: record.NewAttemptID(), Kind: record.KindVerification, Time: document.TimeOf(longAgo),
		Deployment: d.Deployment, Status: "ERROR", Trigger: "died", Run: &record.Run{StartedAt: document.TimeOf(longAgo), JTIs: record.Unknown},
	}
	leftovers := []port.Row{
		{RowKey: port.RowKey{Partition: "runs", Sort: longAgo.Format(time.RFC3339) + "/1"}, Value: must(document.Canonical(died))(t)},
		{RowKey: port.RowKey{Partition: "refusals", Sort: longAgo.Format(time.RFC3339) + "/1"}, Version: 25, Value: encode(t, document.Deployment{})},
		{RowKey: port.RowKey{Partition: "ledger/state", Sort: "turn"}, Version: document.MaxInteger - longAgo.UnixMicro(), Value: []byte("waiting")},
	}
	check(t, s.store.Rows.Put(t.Context(), leftovers...))
	// Nor has any pass over the locks been made, or any probe sent, as after a long time without ticks.
	for _, partition := range []string{"locks", "ledger/probes"} {
		for row, err := range s.store.Rows.Query(t.Context(), port.Range{Partition: partition}) {
			check(t, s.store.Rows.Delete(t.Context(), must(row, err)(t).RowKey))
		}
	}
	since := s.proxy.watch()
	s.tick(t)

	reasons := map[string]string{}
	for _, r := range d.runs(2) {
		reasons[r.Trigger] = r.Reason
	}
	equal(t, "the runs", reasons, map[string]string{"scheduled_run": readback.ReasonComplete, "died": pipeline.ReasonAbandoned})
	equal(t, "rows left over", len(must(s.store.Rows.Get(t.Context(), leftovers[0].RowKey, leftovers[1].RowKey, leftovers[2].RowKey))(t)), 0)
	equal(t, "days that a document is now locked", days(s.head(t, trust.AdmissionKey(d.Deployment, 1)).ObjectLockRetainUntilDate), retentionDays*5/4)
	extended := matching(since(), "s3:PutObjectRetention")
	if len(extended) == 0 || slices.ContainsFunc(extended, func(c *call) bool { return c.status != http.StatusOK }) {
		t.Errorf("%d locks were extended, or one was refused", len(extended))
	}
	s.rollcall(t, operator, 0, "doctor")
}

// rotation deploys a second generation of both keys, and moves to them with the commands.
func (s *stack) rotation(t *testing.T) {
	d := s.newSite(t, 1).release()
	saved := filepath.Join(t.TempDir(), "checkpoint")
	s.rollcall(t, auditor, 0, "audit", "--save-checkpoint", saved)

	s.deploy(t, roomy(2)...)
	s.debounce(t, "0s")
	equal(t, "the stack's status", s.template.status, "UPDATE_COMPLETE")
	signs := func(calls []*call, keys []string) [2]bool {
		return [2]bool{len(matching(calls, "kms:Sign", path.Base(keys[0]))) > 0, len(matching(calls, "kms:Sign", path.Base(keys[1]))) > 0}
	}
	since := s.proxy.watch()
	d.verify(readback.Pass, readback.ReasonComplete)
	equal(t, "ledger keys in use before the root names the new one", signs(since(), s.LedgerKeys), [2]bool{true, false})

	s.rollcall(t, releaser, 0, "rotate", "ledger", "--key", write(t, must(s.root.Marshal())(t)))
	d.runs(1)
	since = s.proxy.watch()
	old, next := d.Signer, must(pipeline.PublicKeys(t.Context(), s.reader.ContractKeys))(t)[1]
	d.Signer = next
	d.submit(record.Admitted, d.Manifest(2), d.SignedProfile(), d.policy(2, func(p *trust.Policy) {
		p.Keys, p.Roles.Contract = append(p.Keys, old.JWK()), append(p.Roles.Contract, old.ID)
	}))
	r := d.wantRun("release", readback.Pass, readback.ReasonComplete)
	equal(t, "the signer that the gate proved", r.Run.Challenges[0].Binding.ContractSignerID, next.ID)
	equal(t, "ledger keys in use afterwards", signs(since(), s.LedgerKeys), [2]bool{false, true})
	for _, key := range []document.Key{old, next} {
		s.head(t, trust.ContractKey(document.Digest(d.Contract()), key.ID))
	}
	s.rollcall(t, auditor, 0, "audit", "--checkpoint", saved)
}
