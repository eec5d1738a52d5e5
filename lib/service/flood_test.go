package service_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const graffiti = "graffiti"

// meter counts every version that a locked bucket would keep.
type meter struct {
	port.Objects
	versions, bytes, defaced atomic.Int64
	beforeUpdate             func()
}

func (m *meter) count(key string, data []byte) {
	m.versions.Add(1)
	m.bytes.Add(int64(len(data)))
	if strings.Contains(key, graffiti) || bytes.Contains(data, []byte(graffiti)) {
		m.defaced.Add(1)
	}
}

func (m *meter) Create(ctx context.Context, key string, data []byte) error {
	if _, err := m.Get(ctx, key); err != nil {
		m.count(key, data)
	}
	return m.Objects.Create(ctx, key, data)
}

func (m *meter) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	if m.beforeUpdate != nil {
		m.beforeUpdate()
	}
	return m.Objects.Update(ctx, key, func(current []byte) ([]byte, error) {
		data, err := change(current)
		if data != nil {
			m.count(key, data)
		}
		return data, err
	})
}

// stranger holds no key, but has read every signed document and can upload files.
type stranger struct {
	*agent
	documents [][]byte
	sent      int
}

func newStranger(r *rig) *stranger {
	r.refusing = true
	spare := trusttest.New(r.t).NewKey(document.Ed25519, "spare")
	a := r.deploy("agent", func(p *trust.Policy) {
		withResources(p)
		p.Keys, p.Roles.Inventory = append(p.Keys, spare.Key().JWK()), append(p.Roles.Inventory, "spare")
	})
	r.pass(time.Minute)
	current := a.nextInventory()
	copies := []*document.Envelope{a.Inventory(1), current, a.Resign(spare, current)}
	r.submit(copies[1:]...)
	r.pass(time.Minute)
	s := &stranger{agent: a}
	for _, e := range append(copies, a.Resign(a.NewKey(document.Ed25519, graffiti), current)) {
		s.documents = append(s.documents, e.Bytes())
	}
	return s
}

// try sends one of everything.
func (s *stranger) try() {
	r := s.rig
	for _, eventType := range []string{service.VerifyEvent, service.ReleaseEvent, service.SealEvent, "Scheduled Run"} {
		r.notice(eventType, &service.Notice{AgentID: s.AgentID, Environment: s.Environment, Submitter: graffiti, RequestID: graffiti + graffiti})
	}
	r.notice(service.VerifyEvent, &service.Notice{AgentID: fmt.Sprint(graffiti, s.sent), Environment: graffiti})
	r.send(awsEvent("ecs", "ECS Service Action", ecsService, `"eventName":"SERVICE_STEADY_STATE","reason":"graffiti"`))
	for _, data := range append(s.documents, fmt.Append(nil, graffiti, s.sent)) {
		r.must(r.transit.Create(r.t.Context(), service.UploadKey(document.Digest(data)), data))
		r.notice(service.ReleaseEvent, &service.Notice{Submitter: graffiti, Files: []service.Upload{{Name: graffiti, SHA256: document.Digest(data)}}})
	}
	s.sent += 7 + len(s.documents)
}

func (s *stranger) flood(length, pause time.Duration) {
	for range length / pause {
		s.try()
		s.rig.pass(pause)
	}
}

func TestAFloodWithNoKeyCostsABoundedAmountAndStoresNoneOfItsText(t *testing.T) {
	s := newStranger(newRig(t))
	r := s.rig
	r.pass(55*time.Minute - r.now.Sub(r.now.Truncate(time.Hour)))
	s.flood(5*time.Minute, 6*time.Second) // which spends the bursts

	start, versions, size, sent := r.now, r.written.versions.Load(), r.written.bytes.Load(), s.sent
	s.flood(time.Hour, 30*time.Second)
	versions, size = r.written.versions.Load()-versions, r.written.bytes.Load()-size
	t.Logf("%d events in an hour wrote %d object versions of %d bytes", s.sent-sent, versions, size)
	kinds := map[string]int{}
	for _, leaf := range r.leaves(ledger.Filter{Since: start}) {
		kinds[leaf.Kind]++
	}
	for kind, want := range map[string]int{record.KindVerification: 24, record.KindSeal: 24, record.KindRefusal: 22} {
		if got := kinds[kind]; len(kinds) != 3 || got != want && got != want+1 { // one may fall on each end
			t.Errorf("an hour's records are %v, want %d of %s", kinds, want, kind)
		}
	}
	// A record costs itself, a commit, a checkpoint and the log's last tiles, of up to 128 KiB.
	if versions > 70*6 || size > 70*128<<10 || r.written.defaced.Load() > 0 {
		t.Errorf("wrote %d versions of %d bytes, and %d have the sender's text", versions, size, r.written.defaced.Load())
	}

	// What took a key is checked at once, and nothing else is lost.
	start = r.now
	r.submit(s.nextInventory())
	r.pass(6 * time.Second)
	if runs := s.runs(start); len(runs) == 0 || runs[len(runs)-1].Admission != 6 {
		t.Fatalf("no run followed the admission at once: %+v", runs)
	}
	s.flood(time.Minute, 10*time.Second)
	s.running["gate-0"].holds.ContractSHA256 = document.Digest(nil)
	start = s.poke()
	r.pass(151 * time.Second)
	documenttest.WantEqual(t, "the first run after the event", s.runs(start)[0].Status, "FAIL")
}

func TestTriggersThatRaceRenewAHeadOnce(t *testing.T) {
	r := newRig(t)
	a := r.deploy("agent", nil)
	r.pass(time.Minute)
	r.now = r.now.Add(20 * time.Minute)
	before, confirm := r.written.versions.Load(), func() { trusttest.Must(r.reader.Confirm(t.Context(), a.Deployment))(t) }
	r.written.beforeUpdate = func() { r.written.beforeUpdate = nil; confirm() }
	confirm()
	documenttest.WantEqual(t, "versions", r.written.versions.Load()-before, 1)
}
