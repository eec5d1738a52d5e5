package trust_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

type admission = trust.Admission

// history has version 2 of everything, release 2.0.0, and one revocation.
func history(t *testing.T) (c chain, first *admission) {
	c = deployed(t)
	first = c.Current
	c.Profile.ReleaseID = "2.0.0"
	c.admit(c.Policy(2), c.Inventory(2), c.Release(2), c.revokeKey("outside"))
	return c, first
}

// forge admits doc, and returns that admission as whoever can write objects altered it.
func (c chain) forge(doc any, edit func(*admission)) (prev, forged *admission) {
	prev = c.Current
	c.admit(doc)
	forged = trusttest.Must(trust.LoadAdmission(c.Get, c.Deployment, c.Current.Seq))(c.T)
	edit(forged)
	data := trusttest.Must(document.Canonical(forged))(c.T)
	return prev, trusttest.Must(trust.ParseAdmission(data, forged.Deployment, forged.Seq))(c.T)
}

func TestFollowsRefusesForgedLinks(t *testing.T) {
	const unlinked, more = "does not name the admission before it", "alters more than the inventory"
	for name, f := range map[string]struct {
		edit func(a, first *admission)
		want string
	}{
		"another parent":        {func(a, first *admission) { a.Prev = first.Digest() }, unlinked},
		"a gap":                 {func(a, _ *admission) { a.Seq++ }, unlinked},
		"another deployment":    {func(a, _ *admission) { a.Environment = "staging" }, unlinked},
		"a dropped revocation":  {func(a, _ *admission) { a.Revocations = nil }, more},
		"an emptied revocation": {func(a, _ *admission) { a.Revocations[0].Thumbprints = nil }, more},
		"a smuggled policy":     {func(a, first *admission) { a.Policy = first.Policy }, more},
		"a smuggled release":    {func(a, first *admission) { a.Releases = first.Releases }, more},
		"an old inventory":      {func(a, first *admission) { a.Inventory = first.Inventory }, "below the current 2"},
		"an invented epoch":     {func(a, _ *admission) { a.Inventory.Epoch = 1 }, "epoch: is 1"},
		"no inventory":          {func(a, _ *admission) { a.Inventory = nil }, "is not one that it holds"},
		"an old policy":         {func(a, first *admission) { a.Change, a.Policy = trust.TypePolicy, first.Policy }, "below the current 2"},
		"an old release":        {func(a, first *admission) { a.Change, a.Releases = trust.TypeManifest, first.Releases }, "below the current 2"},
		"a revived overlap": {func(a, first *admission) {
			a.Change, a.Releases = trust.TypeManifest, append(a.Releases, first.Releases...)
		}, `revives release "1.0.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			c, first := history(t)
			prev, forged := c.forge(c.Inventory(3), func(a *admission) { f.edit(a, first) })
			wantRefusal(t, forged.Follows(prev), trust.BrokenChain, f.want)
		})
	}
}

func TestOpenRefusesLinksThatMisstateTheirDocuments(t *testing.T) {
	for blamed, edit := range map[string]func(a, first *admission){
		"inventory": func(a, first *admission) { a.Inventory.Ref = first.Inventory.Ref },
		"policy":    func(a, _ *admission) { a.Revocations[0].Voided = true },
	} {
		c, first := history(t)
		prev, forged := c.forge(c.Inventory(3), func(a *admission) { edit(a, first) })
		documenttest.WantError(t, forged.Follows(prev), "")
		_, err := trust.Open(forged, c.Get, c.Roots())
		wantRefusal(t, err, trust.BrokenChain, blamed+": what is stored is not what the admission names")
	}
}

func TestOpenChecksEveryDocument(t *testing.T) {
	c := deployed(t)
	c.admit(c.withUpstream(trusttest.Authority))
	for _, doc := range c.Current.Documents() {
		stored := c.Objects[doc.Key()]
		delete(c.Objects, doc.Key())
		documenttest.WantError(t, c.standing(), doc.Key())
		c.Objects[doc.Key()] = c.Sign(c.NewKey(document.Ed25519, "thief"), "other").Bytes()
		code := trust.BadSignature
		if doc.Type == trust.TypeAuthority {
			code = trust.Misbound
		}
		wantRefusal(t, c.standing(), code, string(doc.Type)+": ")
		c.Objects[doc.Key()] = stored
	}
	c.sound()
	c.Root = c.NewKey(document.Ed25519, "root")
	wantRefusal(t, c.standing(), trust.BadSignature, "the pinned root key")
}

func TestAdmissionMustBeWhereItSaysItIs(t *testing.T) {
	c := deployed(t)
	_, err := trust.ParseAdmission(c.Objects[trust.AdmissionKey(c.Deployment, 2)], c.Deployment, 4)
	wantRefusal(t, err, trust.BrokenChain, "it says that it is number 2")
}

func TestRecheckJudgesTheChangeAgain(t *testing.T) {
	c := deployed(t)
	recheck := func(prev, a *admission) error { return c.rechecker().Recheck(prev, a) }
	wantRefusal(t, recheck(c.forge(c.Inventory(2), func(a *admission) { a.Time = c.in(-time.Hour) })), trust.OutsidePeriod, "issued_at")
	wantRefusal(t, recheck(c.forge(c.Inventory(3), func(a *admission) { a.Inventory.JWKSSHA256 = document.Digest(nil) })),
		trust.BrokenChain, "its documents do not lead to it")
	wantRefusal(t, recheck(c.forge(c.revokeKey("key-0"), func(a *admission) { a.Revocations[0].Thumbprints = nil })),
		trust.BrokenChain, "its documents do not lead to it")

	// An auditor comes years later, and may know the root by another name.
	prev, a := c.forge(c.Policy(2), func(*admission) {})
	c.Root, c.Now = trusttest.Must(c.Root.Named("kept"))(t), c.Now.AddDate(5, 0, 0)
	documenttest.WantError(t, recheck(prev, a), "")
}

func TestParseAdmissionRefusesMalformedRefs(t *testing.T) {
	c, _ := history(t)
	for member, edit := range map[string]func(*admission){
		"policy.sha256":                func(a *admission) { a.Policy.SHA256 = "../heads/x" },
		"inventory.key_thumbprint":     func(a *admission) { a.Inventory.Thumbprint = "" },
		"contract.key_thumbprint":      func(a *admission) { a.Releases[0].Contract.Thumbprint += "/" },
		"inventory.jwks_sha256":        func(a *admission) { a.Inventory.JWKSSHA256 = "AB" },
		"revocations.contract_sha256s": func(a *admission) { a.Revocations[0].Contracts = []string{"a"} },
		"revocations.key_thumbprints":  func(a *admission) { a.Revocations[0].Thumbprints[0] = "kid" },
		"root.sha256":                  func(a *admission) { a.Root.Version = 1 },
		"prev":                         func(a *admission) { a.Prev = "a" },
	} {
		a := trusttest.Must(trust.LoadAdmission(c.Get, c.Deployment, c.Current.Seq))(t)
		edit(a)
		_, err := trust.ParseAdmission(trusttest.Must(document.Canonical(a))(t), c.Deployment, a.Seq)
		wantRefusal(t, err, trust.BrokenChain, member)
	}
}
