package service_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var topics = []port.Topic{port.Materialize, port.Verify, port.Evidence}

// rig runs the three steps apart, as on AWS, on a clock that it moves itself.
type rig struct {
	t           testing.TB
	now         time.Time
	backend     port.Backend
	written     *meter
	queue       *memory.Queue
	transit     port.Objects
	steps       map[port.Topic]*service.Service
	reader      *pipeline.Pipeline
	root        *document.PrivateKey
	credentials *challenge.Credentials
	sink        *sink
	agents      map[string]*agent

	nextTick time.Time
	script   []scripted
	paused   map[port.Topic]bool
	refusing bool    // the test expects refusals
	failures []error // from messages; a test that expects some takes them
}

type scripted struct {
	at time.Time
	do func()
}

type sink struct {
	name string
	mu   sync.Mutex
	got  []notify.Notification
	err  error

	refuse func(*notify.Notification) error // in place of err
}

func (s *sink) Name() string { return s.name }

func (s *sink) Notify(_ context.Context, n *notify.Notification) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.err
	if s.refuse != nil {
		err = s.refuse(n)
	}
	if err == nil {
		s.got = append(s.got, *n)
	}
	return err
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return startRig(t)
}

func startRig(t testing.TB) *rig {
	w := trusttest.New(t)
	// Runs have fixed moments in the day, so every test starts at the same time of day.
	start := w.Now.UTC().Truncate(24 * time.Hour).Add(33 * time.Hour)
	r := &rig{
		t: t, now: start, nextTick: start, root: w.Root, transit: memory.NewObjects(), sink: &sink{name: "test"},
		steps: map[port.Topic]*service.Service{}, agents: map[string]*agent{}, paused: map[port.Topic]bool{},
	}
	r.backend = memory.New(func() time.Time { return r.now })
	r.written = &meter{Objects: r.backend.Objects}
	r.backend.Objects = r.written
	r.queue, _ = r.backend.Queue.(*memory.Queue)
	_, r.credentials = challengetest.NewAuthority(t)
	r.reader = r.pipeline()
	for _, topic := range topics {
		s := service.New(r.pipeline(), r.transit, slog.New(slog.DiscardHandler))
		if s.Sinks = []notify.Sink{r.sink}; topic != port.Evidence {
			s.UseInbox(topic)
		}
		r.steps[topic] = s
	}
	r.must(r.steps[port.Evidence].Handle(t.Context(), port.Evidence, []byte(`{"chores":true}`))[0])
	t.Cleanup(r.audit)
	return r
}

func (r *rig) pipeline() *pipeline.Pipeline {
	p := pipeline.New(r.backend, r.root.Key(), "rollcall/test")
	p.Clock = func() time.Time { return r.now }
	p.Collect = func(_ context.Context, c challenge.Request) (*challenge.Reply, error) {
		return r.agents[c.AgentID].answer(c)
	}
	return p
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// after schedules a step of the test's own.
func (r *rig) after(delay time.Duration, do func()) {
	at := r.now.Add(delay)
	i, _ := slices.BinarySearchFunc(r.script, at.Add(1), func(s scripted, at time.Time) int { return s.at.Compare(at) })
	r.script = slices.Insert(r.script, i, scripted{at, do})
}

// pass moves the clock from one thing that is due to the next.
func (r *rig) pass(length time.Duration) {
	for end := r.now.Add(length); ; {
		for len(r.script) > 0 && !r.script[0].at.After(r.now) {
			step := r.script[0]
			r.script = r.script[1:]
			step.do()
		}
		if !r.nextTick.After(r.now) {
			r.send(service.Tick)
			r.nextTick = r.now.Add(r.steps[port.Materialize].TickPeriod)
		}
		for slices.ContainsFunc(topics, r.deliver) {
			continue
		}
		if !r.now.Before(end) {
			return
		}
		next := []time.Time{end, r.nextTick, r.queue.Next(end)}
		if len(r.script) > 0 {
			next = append(next, r.script[0].at)
		}
		// A paused topic's messages stay due.
		r.now = slices.MaxFunc([]time.Time{slices.MinFunc(next, time.Time.Compare), r.now.Add(time.Second)}, time.Time.Compare)
	}
}

func (r *rig) deliver(topic port.Topic) bool {
	if r.paused[topic] {
		return false
	}
	messages := trusttest.Must(r.queue.Receive(r.t.Context(), topic, time.Minute))(r.t)
	bodies := make([][]byte, len(messages))
	for i, m := range messages {
		bodies[i] = m.Body
	}
	for i, err := range r.steps[topic].Handle(r.t.Context(), topic, bodies...) {
		if err != nil {
			r.failures = append(r.failures, err)
		} else {
			r.must(r.queue.Ack(r.t.Context(), topic, messages[i].Receipt))
		}
	}
	return len(messages) > 0
}

func (r *rig) send(event string) {
	r.must(r.queue.Send(r.t.Context(), port.Materialize, []byte(event), 0))
}

func (r *rig) notice(eventType string, n *service.Notice) {
	event := trusttest.Must(service.NewEvent(eventType, n))(r.t)
	r.send(string(trusttest.Must(document.Canonical(event))(r.t)))
}

func (r *rig) submit(documents ...*document.Envelope) {
	n := &service.Notice{}
	for _, e := range documents {
		digest := document.Digest(e.Bytes())
		r.must(r.transit.Create(r.t.Context(), service.UploadKey(digest), e.Bytes()))
		n.Files = append(n.Files, service.Upload{Name: "file", SHA256: digest})
	}
	r.notice(service.ReleaseEvent, n)
}

func (r *rig) leaves(filter ledger.Filter) (leaves []ledger.Leaf) {
	for leaf, err := range r.reader.Ledger.Leaves(context.Background(), filter) {
		r.must(err)
		leaves = append(leaves, leaf)
	}
	return leaves
}

// audit ends every test: no message failed unexpectedly, nothing was refused, and the evidence is sound.
func (r *rig) audit() {
	ctx := context.Background()
	if len(r.failures) > 0 {
		r.t.Errorf("%d messages failed, the first with: %v", len(r.failures), r.failures[0])
	}
	r.must(r.reader.Ledger.Sync(ctx))
	if refused := r.leaves(ledger.Filter{Kind: record.KindRefusal}); len(refused) > 0 && !r.refusing {
		r.t.Errorf("refused: %s", trusttest.Must(r.reader.Ledger.Record(ctx, refused[0].RecordSHA256))(r.t))
	}
	keys := trusttest.Must(pipeline.PublicKeys(ctx, r.backend.LedgerKeys))(r.t)
	report, err := audit.Store(ctx, r.reader.Ledger, r.backend.Objects, audit.Trust{Roots: []document.Key{r.root.Key()}, LedgerKeys: keys})
	if r.must(err); report.FaultCount > 0 {
		r.t.Errorf("audit: %+v", report.Faults[:1])
	}
}
