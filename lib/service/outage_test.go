package service_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// probe turns the probes on, as a stack does, and returns the queues that are reported to have lost messages.
func (r *rig) probe() *[]port.Topic {
	var mu sync.Mutex
	var lost []port.Topic
	r.steps[port.Evidence].Lost = func(_ context.Context, topic port.Topic) {
		mu.Lock()
		defer mu.Unlock()
		lost = append(lost, topic)
	}
	return &lost
}

// purge removes a topic's messages, delayed ones too.
func (r *rig) purge(topic port.Topic) {
	now := r.now
	r.now = now.Add(time.Hour)
	for more := true; more; {
		messages := trusttest.Must(r.queue.Receive(r.t.Context(), topic, time.Minute))(r.t)
		for _, m := range messages {
			r.must(r.queue.Ack(r.t.Context(), topic, m.Receipt))
		}
		more = len(messages) > 0
	}
	r.now = now
}

func (r *rig) probesOf(topic port.Topic) *service.Probes {
	return trusttest.Must(service.ReadProbes(r.t.Context(), r.backend.Rows))(r.t)[topic]
}

func (r *rig) stranded(at time.Time) int {
	count, _, err := service.Stranded(r.t.Context(), r.backend.Rows, at)
	r.must(err)
	return count
}

// wantCaughtUp wants no record, however young, still to be on its way to the ledger.
func (r *rig) wantCaughtUp() {
	r.t.Helper()
	if count := r.stranded(r.now.Add(time.Hour)); count > 0 {
		r.t.Errorf("%d receipts are left", count)
	}
	for _, topic := range topics {
		if p := r.probesOf(topic); p.Missing() || p.Stalled(r.now) {
			r.t.Errorf("the probes of %s stand at %+v", topic, p)
		}
	}
}

func TestAPurgedQueueIsNamedAndMadeUpFor(t *testing.T) {
	for _, topic := range topics {
		t.Run(string(topic), func(t *testing.T) {
			r := newRig(t)
			lost, a := r.probe(), r.unscheduled()
			start := r.now
			r.paused[topic] = true
			a.check(30 * time.Second)
			r.purge(topic)
			r.paused[topic] = false

			r.pass(3 * time.Minute)
			for _, other := range topics {
				if got := r.probesOf(other).Missing(); got != (other == topic) {
					t.Errorf("is a probe of %s missing: %t", other, got)
				}
			}
			r.pass(10 * time.Minute)
			if !slices.Equal(*lost, []port.Topic{topic}) || r.probesOf(topic).Lost == "" {
				t.Errorf("losses were reported of %q", *lost)
			}
			// Evidence's queue held a record, which is logged beside the run that makes up for any trigger.
			a.wantRuns(start, map[bool]string{false: "PASS", true: "PASS PASS"}[topic == port.Evidence])
			r.wantCaughtUp()
		})
	}
}

func TestAQueueThatNothingReadsIsNamedAndLosesNothing(t *testing.T) {
	for _, topic := range topics {
		t.Run(string(topic), func(t *testing.T) {
			r := newRig(t)
			lost, a := r.probe(), r.deploy("agent", nil)
			r.pass(5 * time.Minute)
			r.paused[topic] = true
			r.pass(20 * time.Minute)
			if a.wantStatus("OVERDUE"); !r.probesOf(topic).Stalled(r.now) {
				t.Error("the queue does not count as stalled")
			}
			if topic == port.Verify { // the other two stop the ticks, which a stack has an alarm for
				a.wantTold("overdue")
			}
			r.paused[topic] = false
			r.pass(6 * time.Minute)
			a.wantStatus("PASS")
			if r.wantCaughtUp(); len(*lost) > 0 {
				t.Errorf("losses were reported of %q", *lost)
			}
		})
	}
}

// disabledKeys still gives the public keys, as a process that has read them does.
type disabledKeys struct {
	port.Keyring
	off *bool
}

type disabledKey struct {
	port.Signer
	off *bool
}

func (k disabledKeys) Signers(ctx context.Context) ([]port.Signer, error) {
	signers, err := k.Keyring.Signers(ctx)
	return []port.Signer{disabledKey{signers[0], k.off}}, err
}

func (k disabledKey) SignDigest(ctx context.Context, digest [32]byte) ([]byte, error) {
	if *k.off {
		return nil, errors.New("the key is disabled")
	}
	return k.Signer.SignDigest(ctx, digest)
}

func TestRecordsOutliveADisabledLedgerKeyAndTheirDeadLetters(t *testing.T) {
	r, off := newRig(t), false
	r.steps[port.Evidence].LedgerKeys = disabledKeys{r.backend.LedgerKeys, &off}
	lost, a := r.probe(), r.deploy("agent", nil)
	r.pass(5 * time.Minute)
	start := r.now
	off = true
	r.pass(30 * time.Minute)
	a.wantRuns(start.Add(time.Second), "")
	a.wantTold("overdue")
	if dead := trusttest.Must(r.queue.DeadLetters(t.Context(), port.Evidence))(t); dead == 0 || r.stranded(r.now) < 5 {
		t.Fatalf("%d dead letters, and %d stranded records", dead, r.stranded(r.now))
	}

	off, r.failures = false, nil
	r.pass(5 * time.Minute)
	a.wantRuns(start.Add(time.Second), strings.TrimSpace(strings.Repeat("PASS ", 7)))
	a.wantStatus("PASS")
	if r.wantCaughtUp(); len(*lost) > 0 {
		t.Errorf("losses were reported of %q", *lost)
	}
}

func TestADisabledContractKeyOrADeletedSecretIsAnnouncedAndMends(t *testing.T) {
	for name, breakIt := range map[string]func(r *rig, off *bool){
		"key": func(r *rig, off *bool) {
			r.steps[port.Materialize].ContractKeys = disabledKeys{r.backend.ContractKeys, off}
		},
		"secret": func(r *rig, off *bool) {
			r.steps[port.Verify].Secrets = porttest.Intercept(r.backend, func(_ porttest.Call, do func() error) error {
				if *off {
					return port.ErrNotFound
				}
				return do()
			}).Secrets
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, off := newRig(t), false
			breakIt(r, &off)
			a := r.deploy("agent", nil)
			r.pass(5 * time.Minute)
			off = true
			r.pass(30 * time.Minute)
			a.wantStatus("ERROR")
			a.wantTold("drift")
			off = false
			r.pass(6 * time.Minute)
			a.wantStatus("PASS")
			a.wantTold("drift recovered")
		})
	}
}

func TestARunIsRecordedThoughItsReceiptIsNot(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	r.steps[port.Verify].Rows = noReceipts{r.backend.Rows}
	start := r.now
	a.check(time.Minute)
	a.wantRuns(start, "PASS")
}

type noReceipts struct{ port.Rows }

func (n noReceipts) Put(ctx context.Context, rows ...port.Row) error {
	if strings.HasPrefix(rows[0].Partition, "receipts/") {
		return errors.New("throttled")
	}
	return n.Rows.Put(ctx, rows...)
}

// A verify whose clock lags makes runs that never seem to reach the window's end, so each asks for the next at once.
func TestAChainOfRetriesEnds(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	stopped := r.now.Add(10 * time.Second)
	a.unreachable = true
	a.check(10 * time.Second)
	r.steps[port.Verify].Clock = func() time.Time { return stopped }
	r.paused[port.Verify] = true
	r.pass(3 * time.Minute)
	r.paused[port.Verify] = false

	start := r.now
	for range 50 {
		r.now = r.now.Add(time.Second)
		r.deliver(port.Verify)
		r.deliver(port.Evidence)
	}
	if runs := len(a.runs(start)); runs < 5 || runs > 12 {
		t.Errorf("%d runs followed each other with no tick", runs)
	}
	r.steps[port.Verify].Clock = r.reader.Clock
	r.pass(10 * time.Minute)
	a.wantTold("drift")
}

func TestABatchDoesNotTryEachRecordOnALedgerThatCannotBeSigned(t *testing.T) {
	r, off, refused := newRig(t), false, 0
	r.steps[port.Evidence].LedgerKeys = porttest.Intercept(r.backend, func(call porttest.Call, do func() error) error {
		if off && strings.HasSuffix(call.Method, "SignDigest") {
			refused++
			return errors.New("the key is disabled")
		}
		return do()
	}).LedgerKeys
	r.deploy("agent", nil)
	r.pass(time.Minute)
	var batch [][]byte
	r.paused[port.Evidence] = true
	r.pass(time.Hour)
	for range 20 {
		for _, m := range trusttest.Must(r.queue.Receive(t.Context(), port.Evidence, time.Minute))(t) {
			if strings.Contains(string(m.Body), `"records"`) {
				batch = append(batch, m.Body)
			}
		}
	}

	off = true
	errs := r.steps[port.Evidence].Handle(t.Context(), port.Evidence, batch...)
	if len(batch) < 10 || slices.Contains(errs, nil) || refused != 2 {
		t.Errorf("%d messages asked for %d signatures, want 2, and gave %v", len(batch), refused, errs)
	}
	off, r.paused[port.Evidence] = false, false
	r.pass(10 * time.Minute)
	r.wantCaughtUp()
}
