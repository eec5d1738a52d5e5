package faulttest

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
)

// client is one command. It is a Front that remembers what it was promised.
type client struct {
	*world
	*operate.Operator
	front service.Front
	self  *process
}

func (w *world) client(who string) *client {
	p := w.process(who)
	reader := w.pipeline(p.Backend)
	c := &client{world: w, front: reader, self: p}
	if w.split {
		c.front = &service.Client{Reader: reader, Transit: p.transit, Patience: 3 * lease, Poll: 2 * poll, Send: func(ctx context.Context, e *service.Event) error {
			return p.Queue.Send(ctx, port.Materialize, must(document.Canonical(e))(w), 0)
		}}
	}
	c.Operator = &operate.Operator{Reader: reader, Front: c, Actor: who, Keys: []document.Signer{
		w.docs.Root, w.newRoot, w.docs.Keys[trust.TypeManifest], w.docs.Keys[trust.TypeRevocation],
	}}
	return c
}

func (c *client) Submit(ctx context.Context, files []pipeline.File, submitter string) ([]pipeline.Outcome, error) {
	outcomes, err := c.front.Submit(ctx, files, submitter)
	c.note(func() { c.outcomes = append(c.outcomes, outcomes...) })
	return outcomes, err
}

func (c *client) Reconcile(ctx context.Context, request pipeline.Request) *pipeline.Result {
	result := c.front.Reconcile(ctx, request)
	c.note(func() { c.results = append(c.results, result) })
	return result
}

func files(documents []*document.Envelope) (named []pipeline.File) {
	for _, e := range documents {
		named = append(named, pipeline.File{Name: "file", Data: e.Bytes()})
	}
	return named
}

func (c *client) submit(documents ...*document.Envelope) error {
	outcomes, err := c.Submit(c.Context(), files(documents), c.Actor)
	if err == nil && outcomes[0].Status == record.Refused {
		return errors.New(outcomes[0].Detail)
	}
	return err
}

func (c *client) release(version int64) error {
	docs := *c.docs
	docs.Profile.ReleaseID = fmt.Sprint("release-", version)
	return c.submit(docs.SignedProfile(), docs.Manifest(version))
}

func (c *client) verify() *pipeline.Result {
	return c.Reconcile(c.Context(), pipeline.Request{Deployment: c.docs.Deployment, Trigger: c.Actor})
}

func (c *client) revoke() error {
	return errorOf(c.Revoke(c.Context(), c.docs.Deployment, operate.Revocation{Reason: "test", Current: true}), nil)
}

func (c *client) rotateLedger() error {
	_, changes, err := c.RotateLedger(c.Context())
	return errorOf(changes, err)
}

func (c *client) rotateRoot() error {
	_, changes, err := c.RotateRoot(c.Context(), operate.RootChange{Add: []document.Key{c.newRoot.Key()}, Remove: []string{c.docs.Root.Key().ID}, Resign: true})
	return errorOf(changes, err)
}

func (c *client) rotateContract() error {
	_, changes, err := c.RotateContract(c.Context(), true)
	return errorOf(changes, err)
}

func errorOf(changes []operate.Change, err error) error {
	for _, change := range changes {
		err = errors.Join(err, change.Err)
	}
	return err
}

// How a gate behaves where it does not prove its contract. Each is named for the
// state that an alert must give it.
const (
	stale    fault = "mismatched contract_sha256"
	silent   fault = "missing"
	broken   fault = "ENGINE_FAILED"
	altered  fault = "ENGINE_ALTERED"
	forged   fault = "bad_signature"
	replayed fault = "wrong_nonce"
	reusing  fault = "replayed_jti" // it has a single JTI
)

// collect plays the collector and the gates, and notes the truth of that moment.
func (w *world) collect(_ context.Context, c challenge.Request) (*challenge.Reply, error) {
	w.note(func() { w.asked[c.Nonce] = w.now() })
	before := w.newest()
	f := w.meet("gates", porttest.Call{Method: "Collect"})
	time.Sleep(20 * f.latency)
	if f.fault == lost || f.fault == death || f.fault == applied {
		return nil, errInjected
	}
	docs, newest := *w.docs, w.newest()
	if w.onlyInventories(before, newest) {
		newest = before // a pass covers the gates that were listed when it asked
	}
	docs.Now, docs.Profile.ReleaseID, docs.Signer.ID = w.now(), c.ReleaseID, newest.Releases[0].Contract.KeyID
	behaviors := map[string]fault{docs.Names()[0]: f.fault}
	for _, s := range w.spells {
		if s.covers(docs.Now) {
			behaviors[s.gate] = s.fault
		}
	}
	return w.answer(&docs, c.Nonce, newest, behaviors)
}

// onlyInventories reports whether every admission after one, up to another, is of an inventory.
func (w *world) onlyInventories(after, to *trust.Admission) bool {
	for a := to; a.Seq > after.Seq; a = must(a.Previous(func(key string) ([]byte, error) { return w.bedrock.Get(w.Context(), key) }))(w) {
		if a.Change != trust.TypeInventory {
			return false
		}
	}
	return true
}

func (w *world) newest() *trust.Admission { return lastAdmission(w, w.bedrock, w.docs.Deployment) }

// lastAdmission reads the last one that exists, and not the one that a head names.
func lastAdmission(t testing.TB, objects port.Objects, d document.Deployment) *trust.Admission {
	var last []byte
	for seq := int64(0); ; seq++ {
		next, err := objects.Get(context.Background(), trust.AdmissionKey(d, seq+1))
		if err != nil {
			return must(trust.ParseAdmission(last, d, seq))(t)
		}
		last = next
	}
}

func (w *world) wantReason(reason string) {
	w.Helper()
	if result := w.reader.Reconcile(w.Context(), pipeline.Request{Deployment: w.docs.Deployment}); result.Reason != reason {
		w.Errorf("a later run gave %s %s (%s), want %s", result.Status, result.Reason, result.Detail, reason)
	}
}

const passed = readback.ReasonComplete
