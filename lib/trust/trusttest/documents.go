package trusttest

import (
	"crypto/rand"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// Sign seals any value with any key.
func (w *World) Sign(key *document.PrivateKey, v any) *document.Envelope {
	return Must(document.SealValue(w.T.Context(), key, v))(w.T)
}

// Resign puts another key's signature on the same payload.
func (w *World) Resign(key *document.PrivateKey, e *document.Envelope) *document.Envelope {
	return Must(document.Seal(w.T.Context(), key, e.Payload))(w.T)
}

func edited[T any](v *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(v)
	}
	return v
}

func (w *World) header(schema string) trust.Header {
	return trust.Header{SchemaVersion: schema, Deployment: w.Deployment, IssuedAt: w.issued}
}

// Policy returns a signed policy that gives each of Keys its role.
func (w *World) Policy(version int64, edits ...func(*trust.Policy)) *document.Envelope {
	p := &trust.Policy{Header: w.header(trust.PolicySchema), Version: version, ExpiresAt: w.expires, Readback: w.Readback}
	grant := func(key document.Key) []string {
		p.Keys = append(p.Keys, key.JWK())
		return []string{key.ID}
	}
	role := func(t trust.Type) []string { return grant(w.Keys[t].Key()) }
	p.Roles = trust.Roles{
		Profile: role(trust.TypeProfile), Manifest: role(trust.TypeManifest), Inventory: role(trust.TypeInventory),
		Revocation: role(trust.TypeRevocation), Goal: role(trust.TypeGoal), Contract: grant(w.Outside.Key()),
	}
	if w.Signer.ID != w.Outside.Key().ID {
		p.Roles.Contract = append(p.Roles.Contract, grant(w.Signer)...)
	}
	return w.Sign(w.Root, edited(p, edits))
}

// Inventory returns a signed inventory of Gates.
func (w *World) Inventory(version int64, edits ...func(*trust.Inventory)) *document.Envelope {
	v := &trust.Inventory{
		Header: w.header(trust.InventorySchema), Version: version, ExpiresAt: w.expires, Issuer: w.Issuer,
		Instances: map[string]trust.Instance{},
	}
	for _, name := range w.Names() {
		key := w.Gates[name].Key()
		v.Instances[name] = trust.Instance{KeyIDs: []string{key.ID}}
		v.JWKS.Keys = append(v.JWKS.Keys, key.JWK())
	}
	return w.Sign(w.Keys[trust.TypeInventory], edited(v, edits))
}

// SignedProfile returns Profile, signed.
func (w *World) SignedProfile() *document.Envelope {
	return w.Sign(w.Keys[trust.TypeProfile], w.Profile)
}

// Contract returns the payload that Profile leads to, valid or not.
func (w *World) Contract() []byte {
	c := contract.Contract{Profile: w.Profile, SourceProfileSHA256: w.profileDigest()}
	c.SchemaVersion = contract.Schema
	return Must(document.Canonical(c))(w.T)
}

func (w *World) profileDigest() string {
	return document.Digest(Must(document.Canonical(w.Profile))(w.T))
}

func (w *World) manifest(version int64) *trust.Manifest {
	return &trust.Manifest{
		Header: w.header(trust.ManifestSchema), Version: version, Release: w.Profile.Release,
		ProfileSHA256: w.profileDigest(), ContractSHA256: document.Digest(w.Contract()), ContractSignerID: w.Signer.ID,
	}
}

// Manifest returns a signed manifest for Profile.
func (w *World) Manifest(version int64, edits ...func(*trust.Manifest)) *document.Envelope {
	return w.Sign(w.Keys[trust.TypeManifest], edited(w.manifest(version), edits))
}

// Release returns the signed profile and its manifest.
func (w *World) Release(version int64, edits ...func(*trust.Manifest)) trust.ReleaseFiles {
	return trust.ReleaseFiles{Manifest: w.Manifest(version, edits...), Profile: w.SignedProfile()}
}

// Revocation returns a signed revocation.
func (w *World) Revocation(contracts, kids []string) *document.Envelope {
	return w.Sign(w.Keys[trust.TypeRevocation],
		&trust.Revocation{Header: w.header(trust.RevocationSchema), Reason: "leaked", Contracts: contracts, KeyIDs: kids})
}

// Authority is an authority envelope that permits a new World's profile.
const Authority = `envelope:
  tool_scope: [search_tickets, close_ticket]
  data_scope: [tickets]
  env_scope: [staging, production]
  effect_scope: [read, reversible]
  resource_budget: {calls_per_hour: 900}
  delegation_scope: {max_depth: 0, cross_trust_boundary: false}
`

// BindUpstream binds Profile to an authority envelope and a goal manifest, and
// returns the latter, signed.
func (w *World) BindUpstream(authority string, edits ...func(*contract.Goal)) *document.Envelope {
	w.Profile.AuthorityEnvelopeSHA256 = document.Digest([]byte(authority))
	goal := w.Sign(w.Keys[trust.TypeGoal], edited(&contract.Goal{
		SchemaVersion: contract.GoalSchema, GoalID: "support", AgentID: w.Profile.AgentID,
		AgentReleaseDigest: w.Profile.AgentReleaseDigest, AuthorityEnvelopeDigest: w.Profile.AuthorityEnvelopeSHA256,
		Objectives: []string{"Answer tickets"}, Boundaries: []string{"One tenant a request"},
		Hierarchy:  []contract.Objective{{Objective: "Answer tickets"}},
		Generation: 1, Predecessor: jsontext.Value("null"), EffectiveFrom: w.issued, ExpiresAt: w.expires,
	}, edits))
	w.Profile.GoalManifestSHA256 = goal.Digest()
	return goal
}

// Build makes Profile that of a new build, with a goal manifest of a generation, and returns its release.
func (w *World) Build(version, generation int64, edits ...func(*contract.Goal)) trust.ReleaseFiles {
	w.Profile.AgentReleaseDigest = document.Digest([]byte(rand.Text()))
	w.Profile.ReleaseID = w.Profile.AgentReleaseDigest[:8]
	goal := w.BindUpstream(Authority, func(g *contract.Goal) {
		if g.Generation = generation; generation > 1 {
			g.Predecessor = jsontext.Value(strconv.Quote(document.Digest(nil)))
		}
		edited(g, edits)
	})
	files := w.Release(version)
	files.Goal = goal
	return files
}

// Binding is what a gate that holds Profile's contract attests.
func (w *World) Binding() readback.Binding { return *w.manifest(1).Binding() }

// Claims are a gate's honest answer, at Now, that it holds binding.
func (w *World) Claims(gate, nonce string, binding readback.Binding) readback.Claims {
	now := w.Now.Unix()
	return readback.Claims{
		Issuer: w.Issuer, Instance: gate, JTI: rand.Text(), Nonce: nonce,
		IssuedAt: now, NotBefore: now, ExpiresAt: now + 60, Binding: binding, State: readback.Active,
	}
}

// Tokens returns every gate's readback in order, the first one's claims edited.
func (w *World) Tokens(nonce string, edits ...func(*readback.Claims)) []string {
	var tokens []string
	binding := w.Binding()
	for _, name := range w.Names() {
		claims := w.Claims(name, nonce, binding)
		tokens = append(tokens, Must(readback.Sign(w.Gates[name], *edited(&claims, edits)))(w.T))
		edits = nil
	}
	return tokens
}
