package audit

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// smuggle stores and logs admission seq as a program would that knows no rule about the past.
func (f *fixture) smuggle(seq int64, judge func(*trust.Admitter) (*trust.Change, error)) (where string) {
	change := must(judge(&trust.Admitter{
		Deployment: f.a.Deployment, Current: f.admission(seq - 1), Roots: f.Roots, Source: f.Source(f.ctx), Now: f.now(), Past: trust.NewPast(),
	}))
	for _, doc := range change.Documents {
		f.ok(f.Objects.Create(f.ctx, doc.Key(), doc.Bytes))
		if len(change.Admission.Releases) > 0 && doc.Ref == change.Admission.Releases[0].Contract {
			f.ok(f.Objects.Create(f.ctx, trust.ContractKey(doc.SHA256, doc.KeyID), doc.Bytes))
		}
	}
	where = trust.AdmissionKey(f.a.Deployment, seq)
	f.ok(f.Objects.Create(f.ctx, where, change.Bytes))
	must(f.Recorder.Record(f.ctx, record.OfAdmission(change.Admission, nil)))
	return where
}

func (f *fixture) recent(from ledger.Mark) (ledger.Mark, *Report) {
	reached, report, err := Recent(f.ctx, f.Ledger, f.Objects, f.trust, from, func(int64) bool { return true })
	f.ok(err)
	return reached, report
}

// wantEverywhere wants a fault from each kind of audit, where damage comes after a sound history.
func (f *fixture) wantEverywhere(what string, damage func() (where string)) {
	f.t.Helper()
	mark, report := f.recent(ledger.Mark{})
	wantSound(f.t, report)
	where := damage()
	f.seal(f.a)
	_, recent := f.recent(mark)
	var forgetful bytes.Buffer // it holds no earlier admission to look back at
	f.ok((&writer{ledger: f.Ledger, objects: f.Objects}).write(f.ctx, &forgetful, f.trust.LedgerKeys, Selection{Deployments: []document.Deployment{f.a.Deployment}}))
	for _, r := range []*Report{f.audit(), recent, f.check(f.bundle(Selection{})), f.check(forgetful.Bytes())} {
		wantFault(f.t, r, where, what)
	}
}

func TestEveryAuditFindsARevivedInventory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.submit(f.a.Inventory(2), f.a.Inventory(3))
	f.submit(f.a.Policy(2, func(p *trust.Policy) { p.Epoch = 1 }))
	f.wantEverywhere("no epoch brings it back", func() string {
		return f.smuggle(7, func(a *trust.Admitter) (*trust.Change, error) { return a.Inventory(f.a.Inventory(2)) })
	})
}

func TestEveryAuditFindsASupersededGoal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	second := f.a.Build(2, 2)
	f.submit(second.Manifest, second.Profile, second.Goal)
	f.submit(f.a.Inventory(2))
	f.a.Signer = f.a.Outside.Key()
	first := f.a.Build(3, 1)
	first.Contract = f.a.Resign(f.a.Outside, &document.Envelope{Payload: f.a.Contract()})
	f.wantEverywhere("has had generation 2", func() string {
		return f.smuggle(6, func(a *trust.Admitter) (*trust.Change, error) { return a.Release(first) })
	})
}

func TestEveryAuditFindsALoggedUpgradeRemovedOrMoved(t *testing.T) {
	t.Parallel()
	for _, moved := range []bool{false, true} {
		f := newFixture(t)
		f.wantEverywhere("is missing or has been changed", func() string {
			f.submit(f.a.Inventory(2))
			later := trust.Upgrades{}.Completed(f.a.Deployment, f.admission(3))[0]
			damaged := overlay{Objects: f.Objects, key: later.Key()}
			if moved {
				damaged.data = must(later.Bytes())
			}
			f.Objects = damaged
			return later.Key()
		})
	}
}

func TestPlantedUpgrades(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	own := trust.Upgrades{}.Completed(f.a.Deployment, nil)[0]
	newer := *own
	newer.Rules = trust.CurrentRules + 7
	for what, o := range map[string]overlay{
		"that it is named for": {key: trust.UpgradeKey(f.b.Deployment, own.Rules), data: must(own.Bytes())},
		"upgrade rollcall":     {key: newer.Key(), data: must(newer.Bytes())},
		"write-once":           {key: own.Key(), data: must(own.Bytes()), rewrites: 1},
	} {
		o.Objects = f.Objects
		wantFault(t, must(Store(f.ctx, f.Ledger, o, f.trust)), o.key, what)
	}
}

// An older program may still run for a moment after a newer one has upgraded the deployment.
func TestAnOlderProgramsRecordOfASoundAdmissionIsNoFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.smuggle(4, func(a *trust.Admitter) (*trust.Change, error) { return a.Inventory(f.a.Inventory(2)) })
	f.wantInBoth(nil)
}

type counted struct {
	port.Objects
	admissions atomic.Int64
}

func (c *counted) Get(ctx context.Context, key string) ([]byte, error) {
	if strings.HasPrefix(key, admissionPrefix) {
		c.admissions.Add(1)
	}
	return c.Objects.Get(ctx, key)
}

func TestAWholeAuditNeverLooksBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.submit(f.a.Policy(2, func(p *trust.Policy) { p.Epoch = 1 }))
	for version := range int64(8) {
		r := f.a.Build(version+2, 1)
		f.submit(f.a.Inventory(version+2), r.Manifest, r.Profile, r.Goal)
	}
	objects := &counted{Objects: f.Objects}
	r := must(Store(f.ctx, f.Ledger, objects, f.trust))
	wantSound(t, r)
	// The newest is read again to learn its deployment, and again for its head.
	documenttest.WantEqual(t, "reads of admissions", objects.admissions.Load(), r.Admissions+2)
}

func TestWhoMaySignAHead(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := trust.HeadKey(f.a.Deployment)
	audit := func(head *document.Envelope, t Trust) *Report {
		return must(Store(f.ctx, f.Ledger, overlay{Objects: f.Objects, key: key, data: head.Bytes()}, t))
	}
	stored := func() *document.Envelope { return must(document.ParseEnvelope(must(f.Objects.Get(f.ctx, key)))) }
	const forged = "has no valid signature"

	unknown := stored()
	unknown.KeyID, unknown.Signature = "nobody", []byte("x")
	wantFault(t, audit(unknown, f.trust), key, forged)
	wantFault(t, audit(f.a.Resign(f.a.Keys[trust.TypeManifest], stored()), f.trust), key, forged)
	wantSound(t, audit(f.a.Resign(f.a.Outside, stored()), f.trust))
	outside := f.a.Resign(f.a.Outside, stored())
	outside.Signature = stored().Signature
	wantFault(t, audit(outside, f.trust), key, forged)

	// The store signs on when its key is revoked, and when the policy no longer lists it.
	f.submit(f.a.Revocation(nil, []string{f.a.Outside.Key().ID, f.a.Signer.ID}))
	wantSound(t, f.audit())
	wantFault(t, audit(f.a.Sign(f.a.Outside, trust.NewHead(f.admission(4), f.now(), time.Hour)), f.trust), key, "was revoked")
	f.submit(f.a.Policy(2, func(p *trust.Policy) { p.Roles.Contract = nil }))
	wantSound(t, f.audit())
	wantFault(t, audit(stored(), Trust{Roots: f.trust.Roots, LedgerKeys: f.trust.LedgerKeys}), key, "could not be checked")
}
