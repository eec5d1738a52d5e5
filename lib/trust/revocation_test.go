package trust_test

import (
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAnyRevokedKeyInTheChainFails(t *testing.T) {
	for _, role := range []trust.Type{trust.TypeInventory, trust.TypeManifest, trust.TypeProfile, trust.TypeContract, trust.TypeGoal} {
		c := deployed(t)
		release := c.withUpstream(trusttest.Authority)
		c.admit(release, c.revokeKey(c.Keys[role].Key().ID))
		wantRefusal(t, c.standing(), trust.KeyRevoked, string(role)+": its signer")
		var again any = release
		if role == trust.TypeInventory {
			again = c.Inventory(2)
		}
		c.refuse(again, trust.KeyRevoked, string(role)+": its signer")
	}
}

func TestRevocationBindsTheKeyAndNotItsName(t *testing.T) {
	c := deployed(t)
	c.admit(c.revokeKey("key-1"))
	wantRefusal(t, c.standing(), trust.KeyRevoked, `instances["gate-1"]`)
	c.Gates["gate-1"] = trusttest.Must(c.Gates["gate-1"].Named("renamed"))(t)
	c.refuse(c.Inventory(2), trust.KeyRevoked, `its key "renamed"`)
	c.Gates["gate-1"] = c.NewKey(document.P256, "key-1")
	c.admit(c.Inventory(2))
	c.sound()
}

func TestDroppedKeyCanStillBeRevoked(t *testing.T) {
	c := deployed(t)
	leaked := c.Keys[trust.TypeInventory]
	c.Keys[trust.TypeInventory] = c.NewKey(document.Ed25519, "inventory-2")
	c.admit(c.Policy(2), c.Inventory(2), c.revokeKey("inventory"))
	c.sound()
	c.Keys[trust.TypeInventory] = trusttest.Must(leaked.Named("inventory-3"))(t)
	c.admit(c.Policy(3))
	c.refuse(c.Inventory(3), trust.KeyRevoked, `its signer "inventory-3"`)
}

func TestOnlyVoidingUndoesARevocation(t *testing.T) {
	c := deployed(t)
	revocation := c.Revocation([]string{document.Digest(c.Contract())}, []string{"revocation"})
	c.admit(revocation)
	c.unchanged(revocation)
	c.refuse(c.revokeKey("key-0"), trust.KeyRevoked, `revocation: its signer "revocation"`)

	c.admit(c.Policy(2, epoch(1), func(p *trust.Policy) { p.Roles.Revocation = nil }))
	wantRefusal(t, c.standing(), trust.ContractRevoked, revocation.Digest())
	c.refuse(c.Release(2), trust.ContractRevoked, revocation.Digest())

	c.admit(c.Policy(3, epoch(1), func(p *trust.Policy) { p.VoidedRevocations = []string{revocation.Digest()} }))
	c.unchanged(revocation)
	c.sound()
	c.admit(c.Policy(4, epoch(1)))
	wantRefusal(t, c.standing(), trust.ContractRevoked, revocation.Digest())
}

func TestUnusableRevocations(t *testing.T) {
	c := deployed(t)
	c.admit(c.Policy(2, func(p *trust.Policy) {
		p.Keys = append(p.Keys, trusttest.Must(c.Root.Named("alias"))(t).Key().JWK())
	}))
	c.refuse(c.revokeKey("root"), trust.ExceedsAuthority, "names a root key")
	c.refuse(c.revokeKey("alias"), trust.ExceedsAuthority, "names a root key")
	c.refuse(c.revokeKey("typo"), trust.Misbound, `key_ids: "typo" has never named a key`)
	c.refuse(c.Revocation(nil, nil), trust.Malformed, "names no contract and no key")
	c.refuse(c.Revocation([]string{"x"}, nil), trust.Malformed, "contract_sha256s[0]")
}

func TestHeadNeedsAnUnrevokedContractKey(t *testing.T) {
	c := deployed(t)
	head, e, err := trust.ParseHead(c.Objects[trust.HeadKey(c.Deployment)], c.Deployment)
	documenttest.WantError(t, err, "")
	policy := trusttest.Must(trust.OpenPolicy(c.Current, c.Get, c.Roots()))(t)
	signers := trust.HeadSigners{Policy: policy}
	documenttest.WantError(t, signers.Check(e), "")
	wantRefusal(t, signers.Check(c.Resign(c.Keys[trust.TypeManifest], e)), trust.UnauthorizedSigner, "the role contract")
	c.admit(c.revokeKey(e.KeyID))
	signers.Revocations = c.Current.Revocations
	wantRefusal(t, signers.Check(e), trust.KeyRevoked, "head: its signer")

	head.Seq++
	_, err = head.Admission(c.Get)
	wantRefusal(t, err, trust.BrokenChain, "but the signed head has")
}
