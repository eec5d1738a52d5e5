//go:build stack

package localstack

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// site is one deployment, with a collector on loopback that speaks for its gates.
type site struct {
	*trusttest.World
	stack       *stack
	credentials *challenge.Credentials
	answer      atomic.Pointer[func(nonce string) []string]
	seen        int // runs that the test has looked at
}

func (s *stack) newSite(t testing.TB, gates int) *site {
	d := &site{World: trusttest.New(t), stack: s}
	d.AgentID = "agent-" + rand.Text()[:8]
	d.Root, d.Profile.AgentID, d.Issuer = s.root, d.AgentID, "https://gates.example/"+d.AgentID
	d.Signer = must(pipeline.PublicKeys(t.Context(), s.reader.ContractKeys))(t)[0]
	d.Populate(gates)
	d.Readback.MaxAge, d.Readback.ConnectTimeout, d.Readback.ReadTimeout, d.Readback.MaxBytes = 600, 60, 120, 64<<20
	d.Readback.ClockSkew = 600 // some tokens are dated d.Now, and a loaded machine is slow
	d.honest()
	// It outlives the scenario, since the stack may challenge it again.
	d.credentials = challengetest.Serve(s.owner, &d.Readback, func(w http.ResponseWriter, r *http.Request) {
		tokens := (*d.answer.Load())(r.URL.Query().Get("nonce"))
		if tokens == nil {
			w.WriteHeader(http.StatusBadGateway)
		}
		_ = json.MarshalWrite(w, readback.ReplyBody{Tokens: tokens})
	})
	return d
}

func (d *site) answers(answer func(nonce string) []string) { d.answer.Store(&answer) }

// claims makes the first gate edit what it says.
func (d *site) claims(edits ...func(*readback.Claims)) {
	d.answers(func(nonce string) []string {
		now := *d.World
		now.Now = time.Now()
		return now.Tokens(nonce, edits...)
	})
}

func (d *site) honest() { d.claims() }

func staleContract(c *readback.Claims) { c.ContractSHA256 = document.Digest([]byte("last week's")) }

// policy is quiet unless edited: no retries, and no scheduled run during the suite.
func (d *site) policy(version int64, edits ...func(*trust.Policy)) *document.Envelope {
	return d.Policy(version, append([]func(*trust.Policy){func(p *trust.Policy) {
		p.Schedule = trust.Schedule{Interval: new(trust.Seconds(365 * 24 * 60 * 60)), Settle: new(trust.Seconds(0))}
		p.Replay.Timeout = new(trust.Seconds(patience.Seconds()))
	}}, edits...)...)
}

func (d *site) documents(edits ...func(*trust.Policy)) []*document.Envelope {
	return []*document.Envelope{d.policy(1, edits...), d.Inventory(1), d.SignedProfile(), d.Manifest(1)}
}

// release deploys the site, and checks that the run that follows passes.
func (d *site) release(edits ...func(*trust.Policy)) *site {
	d.admit(edits...)
	d.wantRun("release", readback.Pass, readback.ReasonComplete)
	return d
}

func (d *site) admit(edits ...func(*trust.Policy)) {
	check(d.T, d.stack.reader.SetCredentials(d.T.Context(), d.Deployment, d.credentials))
	d.submit(record.Admitted, d.documents(edits...)...)
}

func (d *site) submit(status string, documents ...*document.Envelope) {
	d.T.Helper()
	var files []pipeline.File
	for i, e := range documents {
		files = append(files, pipeline.File{Name: fmt.Sprint("file-", i), Data: e.Bytes()})
	}
	for _, outcome := range must(d.stack.client.Submit(d.T.Context(), files, "suite"))(d.T) {
		if outcome.Status != status {
			d.T.Fatalf("got %+v, want %s", outcome, status)
		}
	}
}

// trigger sends the release event as any pipeline may: with names, and no files.
func (d *site) trigger() {
	event := must(service.NewEvent(service.ReleaseEvent, &service.Notice{AgentID: d.AgentID, Environment: d.Environment}))(d.T)
	check(d.T, d.stack.client.Send(d.T.Context(), event))
}

func (d *site) verify(status readback.Status, reason string) *record.Record {
	d.T.Helper()
	d.trigger()
	return d.wantRun("release", status, reason)
}

func (d *site) leaves(t testing.TB) (leaves []ledger.Leaf) {
	filter := ledger.Filter{AgentID: d.AgentID, Environment: d.Environment, Kind: record.KindVerification}
	for leaf, err := range d.stack.reader.Ledger.Leaves(t.Context(), filter) {
		leaves = append(leaves, must(leaf, err)(t))
	}
	return leaves
}

// logged returns the runs in the ledger that runs has not yet returned.
func (d *site) logged(t testing.TB) (records []*record.Record) {
	for _, leaf := range d.leaves(t)[d.seen:] {
		records = append(records, must(d.stack.reader.ReadRecord(t.Context(), leaf.RecordSHA256))(t))
	}
	return records
}

// runs waits for n more runs to be logged and acted on, and returns all that are new.
func (d *site) runs(n int) []*record.Record {
	d.T.Helper()
	eventually(d.T, fmt.Sprintf("%d more runs of %s", n, d.AgentID), func() bool {
		d.stack.drain(d.T)
		return len(d.leaves(d.T)) >= d.seen+n
	})
	d.stack.drain(d.T)
	records := d.logged(d.T)
	d.seen += len(records)
	return records
}

// wantRun checks that exactly one run is new.
func (d *site) wantRun(trigger string, status readback.Status, reason string) *record.Record {
	d.T.Helper()
	runs := d.runs(1)
	r := runs[0]
	if len(runs) != 1 || r.Trigger != trigger || r.Status != string(status) || r.Reason != reason {
		d.T.Fatalf("got %d runs, the first %s, %s, %s (%s); want %s, %s, %s", len(runs), r.Trigger, r.Status, r.Reason, r.Detail, trigger, status, reason)
	}
	return r
}

// wantTold checks the types of all that EventBridge and SNS were told of the site.
func (d *site) wantTold(want ...string) {
	d.T.Helper()
	var onBus, onTopic []string
	calls := d.stack.proxy.all()
	for _, c := range matching(calls, "events:PutEvents", `"Notification"`, d.AgentID) {
		onBus = append(onBus, decode[notify.Notification](d.T, []byte(decode[input](d.T, c.body).Entries[0].Detail)).Type)
	}
	for _, c := range matching(calls, "sns:Publish", d.AgentID) {
		equal(d.T, "SNS's answer", c.status, http.StatusOK)
		onTopic = append(onTopic, strings.TrimPrefix(must(url.ParseQuery(string(c.body)))(d.T).Get("Subject"), "rollcall: "))
	}
	equal(d.T, "notifications on the bus", onBus, want)
	equal(d.T, "notifications on the topic", onTopic, want)
}
