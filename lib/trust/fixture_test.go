package trust_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// chain is a deployed world, with one way to submit each document.
type chain struct{ *trusttest.Chain }

func deployed(t *testing.T) chain { return chain{trusttest.New(t).NewChain().Deploy()} }

// judge gives a document to the Admitter's method for its type.
func (c chain) judge(doc any) (*trust.Change, error) {
	a := c.Admitter()
	e, ok := doc.(*document.Envelope)
	if !ok {
		files, _ := doc.(trust.ReleaseFiles)
		return a.Release(files)
	}
	switch trusttest.Must(document.ReadLabel(e.Payload))(c.T).SchemaVersion {
	case trust.PolicySchema:
		return a.Policy(e)
	case trust.InventorySchema:
		return a.Inventory(e)
	default:
		return a.Revocation(e)
	}
}

// admit also checks that an auditor would arrive at the same admission.
func (c chain) admit(docs ...any) {
	c.T.Helper()
	for _, doc := range docs {
		prev := c.Current
		c.Apply(c.judge(doc))
		documenttest.WantError(c.T, c.rechecker().Recheck(prev, c.Current), "")
	}
}

func (c chain) rechecker() *trust.Rechecker {
	return &trust.Rechecker{Source: c.Get, Roots: c.Roots(), Upgrades: trust.Upgrades{}.Completed(c.Deployment, nil)}
}

func (c chain) unchanged(doc any) {
	c.T.Helper()
	if change, err := c.judge(doc); change != nil || err != nil {
		c.T.Fatalf("got %+v, %v; want no change", change, err)
	}
}

// refuse reports whether the refusal calls the document authentic.
func (c chain) refuse(doc any, code trust.Code, text string) bool {
	c.T.Helper()
	_, err := c.judge(doc)
	return wantRefusal(c.T, err, code, text)
}

func wantRefusal(t testing.TB, err error, code trust.Code, text string) (authentic bool) {
	t.Helper()
	refusal, ok := trust.AsRefusal(err)
	if !ok || refusal.Code != code {
		t.Fatalf("got %v (%#v), want %s", err, refusal, code)
	}
	documenttest.WantError(t, err, text)
	return refusal.Authentic
}

// standing is what a run would find wrong now, before it asks any gate.
func (c chain) standing() error {
	state, err := trust.Open(c.Current, c.Get, c.Roots())
	if err != nil {
		return err
	}
	return document.First(state.CheckStanding(c.Now, c.Current.Revocations), state.CheckCurrent(c.Now))
}

func (c chain) sound() {
	c.T.Helper()
	documenttest.WantError(c.T, c.standing(), "")
}

func (c chain) in(d time.Duration) document.Time { return document.TimeOf(c.Now.Add(d)) }

func (c chain) signedContract(key *document.PrivateKey) *document.Envelope {
	return c.Resign(key, &document.Envelope{Payload: c.Contract()})
}

func (c chain) revokeKey(kid string) *document.Envelope { return c.Revocation(nil, []string{kid}) }

func epoch(n int64) func(*trust.Policy) { return func(p *trust.Policy) { p.Epoch = n } }
