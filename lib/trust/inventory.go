package trust

import (
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// MaxGates bounds an inventory, and so the time that a run takes and the size of its record.
const MaxGates = 100_000

// Inventory is the orchestrator's list of gates, and the keys each may attest with.
type Inventory struct {
	Header
	Version   int64               `json:"version"`
	ExpiresAt document.Time       `json:"expires_at"`
	Issuer    string              `json:"readback_issuer"`
	Instances map[string]Instance `json:"instances"`
	Idle      bool                `json:"idle,omitzero"`
	JWKS      JWKS                `json:"jwks"`

	keys  document.KeySet
	names []string
}

// Instance is one gate.
type Instance struct {
	KeyIDs    []string `json:"key_ids"`
	ReleaseID *string  `json:"release_id,omitzero"` // absent: the manifest's
}

// JWKS holds the readback keys. Being in it lets a key attest for no gate.
type JWKS struct {
	Keys []document.JWK `json:"keys"`
}

// Check applies every rule that needs no other document and no clock.
func (v *Inventory) Check() error {
	if len(v.Instances) > MaxGates || len(v.JWKS.Keys) > 2*MaxGates {
		return document.Invalid("", "has %d gates and %d keys; the limit is %d gates, and twice as many keys", len(v.Instances), len(v.JWKS.Keys), MaxGates)
	}
	if v.Idle && len(v.Instances) > 0 {
		return document.Invalid("idle", "is true, but instances lists gates")
	}
	if !v.Idle && len(v.Instances) == 0 {
		return document.Invalid("instances", "is empty; set idle to true for a deployment that is scaled to zero")
	}
	return document.First(
		v.check(InventorySchema),
		document.CheckPositive("version", v.Version),
		v.Period().Check(),
		document.CheckIdentifier("readback_issuer", v.Issuer),
		document.Within("jwks.keys", v.checkKeys()),
		document.Within("instances", v.checkInstances()),
	)
}

func (v *Inventory) checkKeys() (err error) {
	for i := range v.JWKS.Keys {
		if k := &v.JWKS.Keys[i]; k.Type != "EC" || k.Curve != "P-256" || k.Algorithm != "ES256" || k.Use != "sig" {
			return document.Invalid(document.At(i), `a readback key needs kty "EC", crv "P-256", alg "ES256" and use "sig"`)
		}
	}
	v.keys, err = document.NewKeySet(v.JWKS.Keys)
	return err
}

func (v *Inventory) checkInstances() error {
	v.names = slices.Sorted(maps.Keys(v.Instances))
	known := inKeySet(v.keys, "jwks")
	for _, name := range v.names {
		gate := v.Instances[name]
		err := document.First(
			document.CheckIdentifier("", name),
			document.CheckFilled("key_ids", gate.KeyIDs),
			document.CheckSet("key_ids", gate.KeyIDs, known),
		)
		if err == nil && gate.ReleaseID != nil {
			err = document.CheckIdentifier("release_id", *gate.ReleaseID)
		}
		if err != nil {
			return document.Within(document.At(name), err)
		}
	}
	return nil
}

// Period is when the inventory is valid.
func (v *Inventory) Period() document.Period { return v.until(v.ExpiresAt) }

// Names returns the gates in order. The caller must not change the slice.
func (v *Inventory) Names() []string { return v.names }

// KeySet returns the readback keys by kid.
func (v *Inventory) KeySet() document.KeySet { return v.keys }

// Release returns the release that the gate runs, given the manifest's.
func (g Instance) Release(current string) string {
	if g.ReleaseID == nil {
		return current
	}
	return *g.ReleaseID
}
