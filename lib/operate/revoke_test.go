package operate_test

import (
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func (s *site) revoke(r operate.Revocation) []operate.Change {
	r.Reason = "test"
	return s.as(s.Keys[trust.TypeRevocation]).Revoke(s.T.Context(), s.Deployment, r)
}

func (s *site) rollback(to string) []operate.Change {
	return s.as(s.Keys[trust.TypeManifest]).Rollback(s.T.Context(), s.Deployment, to, time.Hour)
}

func (s *site) release(version int64, id string) {
	s.Profile.ReleaseID = id
	s.submit(s.Manifest(version), s.SignedProfile())
}

func TestARevocationIsFollowedUntilTheLastGateLetsGo(t *testing.T) {
	s := newSite(t)
	s.pass()
	digest, slow := document.Digest(s.World.Contract()), s.gates["gate-1"]
	want := func(got []record.Holders, h record.Holders) {
		t.Helper()
		h.ContractSHA256 = digest
		documenttest.WantEqual(t, "the holders", got, []record.Holders{h})
	}
	s.want(s.revoke(operate.Revocation{Contracts: []string{document.Digest(nil)}}), "NOT_COVERED: no contract")
	s.stale["gate-1"] = true
	changes := s.revoke(operate.Revocation{Current: true})
	s.want(changes, "ADMITTED FAIL contract_revoked")
	want(changes[0].Result.Revoked, record.Holders{Active: []string{"gate-1"}})

	delete(s.gates, "gate-1")
	want(s.verify("contract_revoked").Revoked, record.Holders{Silent: []string{"gate-1"}})

	// To drop the gate from the inventory proves nothing of it, whether or not it still answers.
	key := s.Gates["gate-1"]
	delete(s.Gates, "gate-1")
	s.submit(s.Inventory(2))
	want(s.verify("contract_revoked").Revoked, record.Holders{Removed: []string{"gate-1"}})
	s.gates["gate-1"] = slow
	want(s.verify("contract_revoked").Revoked, record.Holders{Unlisted: []string{"gate-1"}, Removed: []string{"gate-1"}})
	s.Gates["gate-1"] = key
	s.submit(s.Inventory(3))

	s.stale["gate-1"] = false
	released := s.verify("contract_revoked").Revoked
	want(released, record.Holders{ReleasedAt: document.TimeOf(s.Now)})
	want(s.verify("contract_revoked").Revoked, released[0])
	s.want(s.revoke(operate.Revocation{Contracts: []string{digest}}), "UNCHANGED: revoked already")
	s.audit()
}

func TestAnotherAgentsContractIsNotReportedAsRevoked(t *testing.T) {
	s := newSite(t)
	digest := document.Digest(s.World.Contract())
	s.AgentID = "another-agent"
	s.submit(s.Policy(1))
	s.want(s.revoke(operate.Revocation{Contracts: []string{digest}}), "NOT_COVERED: contract "+digest+" is of the agent")
}

func TestAKeyIsRevokedWhereverItWasListed(t *testing.T) {
	s := newSite(t)
	leaked := s.Keys[trust.TypeGoal]
	others := map[string]*trusttest.World{}
	for _, name := range []string{"dropped", "innocent", "locked"} {
		w := trusttest.New(t)
		w.AgentID, w.Root, others[name] = name, s.Root, w
		if name != "innocent" {
			w.Keys[trust.TypeGoal] = leaked
		}
		s.submit(w.Policy(1))
	}
	// Here the kid has passed to the key's successor.
	dropped := others["dropped"]
	dropped.Keys[trust.TypeGoal] = s.NewKey(document.Ed25519, "goal_manifest")
	s.submit(dropped.Policy(2))

	o := s.as(s.Keys[trust.TypeRevocation], dropped.Keys[trust.TypeRevocation])
	_, err := o.RevokeEverywhere(t.Context(), "leaked", []string{"goal_manifest"})
	documenttest.WantError(t, err, `"goal_manifest" names 3 different keys`)
	_, err = o.RevokeEverywhere(t.Context(), "leaked", []string{"absent"})
	documenttest.WantError(t, err, "no policy or inventory has listed")

	thumbprint := leaked.Key().Thumbprint()
	changes := trusttest.Must(o.RevokeEverywhere(t.Context(), "leaked", []string{thumbprint}))(t)
	s.want(changes, "ADMITTED", "NOT_COVERED: no given key holds the role revocation", "ADMITTED PASS")
	revoked := trusttest.Must(s.Newest(t.Context(), dropped.Deployment))(t).Revocations
	documenttest.WantEqual(t, "the revoked keys", revoked[0].Thumbprints, []string{thumbprint})
	s.audit()
}

func TestRollback(t *testing.T) {
	s := newSite(t)
	s.want(s.rollback(""), `NOT_COVERED: "support-agent" in "production" has had no earlier release`)
	s.Profile.ExpiresAt = document.TimeOf(s.Now.Add(10 * time.Minute))
	s.release(2, "brief")
	s.Profile.ExpiresAt = document.TimeOf(s.Now.Add(time.Hour))
	s.release(3, "1.1.0")
	s.Now = s.Now.Add(10 * time.Minute)
	s.want(s.rollback(""), "NOT_COVERED: the profile was refused (contract_expired)")
	s.want(s.rollback("1.1.0"), "UNCHANGED: release 1.1.0 is current already")
	s.want(s.rollback("0.9"), `NOT_COVERED: "support-agent" in "production" has never had`)
	s.want(s.as(s.Root).Rollback(t.Context(), s.Deployment, "1.0.0", 0), "NOT_COVERED: no given key holds the role manifest")

	// Gates on the release that is being left keep working.
	s.start("1.1.0")
	s.want(s.rollback("1.0.0"), "ADMITTED FAIL invalid_or_mismatched_signed_readback: manifest version 4 has release 1.0.0, and 1.1.0 until")
	s.wantGate(gate.Active)

	s.want(s.revoke(operate.Revocation{Current: true}), "ADMITTED FAIL contract_revoked")
	s.want(s.rollback(""), "NOT_COVERED: rolled back already, from release 1.1.0 to 1.0.0, but gates cannot run it (REVOKED)")
	changes := s.rollback("1.1.0")
	s.want(changes, "ADMITTED PASS")
	documenttest.WantEqual(t, "a rollback from a revoked release", changes[0].Detail, "manifest version 5 has release 1.1.0")
	s.want(s.rollback(""), `NOT_COVERED: release "1.0.0" cannot return`)
	s.audit()
}

func TestRetirement(t *testing.T) {
	s := newSite(t)
	s.pass()
	s.want(s.as(s.Outside).Retire(t.Context(), s.Deployment), "NOT_COVERED: no given key is a current root")
	s.want(s.as(s.Root).Retire(t.Context(), s.Deployment), "ADMITTED: trust policy version 2")
	s.want(s.as(s.Root).Retire(t.Context(), s.Deployment), "UNCHANGED")
	s.wantGate(gate.Retired)
	s.verify(string(trust.Retired))
	s.refused(trust.Retired, s.Inventory(2))
	s.refused(trust.Retired, s.Manifest(2), s.SignedProfile())
	s.want(s.revoke(operate.Revocation{Keys: []string{"goal_manifest"}}), "ADMITTED")
	s.submit(s.Policy(3))
	s.pass()

	s.Now = s.Now.AddDate(1, 0, 0)
	s.want(s.as(s.Root).Retire(t.Context(), s.Deployment), "ADMITTED: trust policy version 4")
	s.audit()
}

func TestRecoveryFromLeakedAuthorityKeys(t *testing.T) {
	s := newSite(t)
	s.pass()
	const highest = document.MaxInteger
	oldInventory, oldManifest := s.Inventory(highest), s.Manifest(highest)
	s.submit(oldInventory, oldManifest, s.SignedProfile())
	falsehood := s.Revocation([]string{document.Digest(s.World.Contract())}, []string{"profile", s.Signer.ID})
	s.submit(falsehood)
	s.wantGate(gate.Revoked)

	// The successors even take the same kids.
	var leaked []string
	for _, role := range []trust.Type{trust.TypeInventory, trust.TypeManifest, trust.TypeRevocation} {
		leaked = append(leaked, s.Keys[role].Key().Thumbprint())
		s.Keys[role] = s.NewKey(document.Ed25519, string(role))
	}
	s.submit(s.Policy(2, func(p *trust.Policy) { p.Epoch, p.VoidedRevocations = 1, []string{falsehood.Digest()} }),
		s.Inventory(2), s.Manifest(2), s.SignedProfile())
	s.want(s.revoke(operate.Revocation{Keys: leaked}), "ADMITTED PASS")

	s.refused(trust.BadSignature, oldInventory)
	s.refused(trust.BadSignature, oldManifest, s.SignedProfile())
	s.refused(trust.StaleVersion, s.Inventory(1))
	s.try(falsehood)
	s.pass()
	s.audit()
}
