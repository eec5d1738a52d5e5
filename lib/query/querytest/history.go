package querytest

import (
	"testing"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// Hostile is a name that a page, a spreadsheet or Markdown might run.
const Hostile = "=<script>alert(1)</script> *[a](b)\n"

// History is two hours of two deployments. A run stays fresh for 11 minutes.
type History struct {
	*Store
	Support, Other *trusttest.World

	// What Support's gates held: before it was deployed, in 1.0.0 and in 1.1.0.
	Ancient, First, Second readback.Binding
}

// NewHistory leaves the clock at minute 120.
func NewHistory(t testing.TB) *History {
	type held = map[string]readback.Binding
	h := &History{Store: New(t)}
	w, other := h.World("support-agent", "production"), h.World(Hostile, "staging")
	h.Support, h.Other, h.First, h.Ancient = w, other, w.Binding(), w.Binding()
	h.Ancient.ReleaseID, h.Ancient.ContractSHA256 = "0.9.0", document.Digest([]byte("ancient"))

	h.At(0).Deploy(w)
	h.At(1).Run(w, readback.Pass, nil)
	h.At(6).Run(w, readback.Pass, nil)
	h.At(10).Run(w, readback.Fail, held{"gate-0": h.Ancient})
	h.At(15).Run(w, readback.Fail, held{"gate-1": h.Ancient})
	h.At(22).Run(w, readback.Insufficient, held{"gate-2": {}})
	h.At(26).Run(w, readback.Pass, nil)
	h.At(30).Run(w, readback.Pass, nil)

	h.At(40).Deploy(other)
	h.At(45).Run(other, readback.Pass, nil)
	h.At(50).Run(w, readback.Pass, nil)

	// A rollout, which gate-0 joins last. Then gate-3 takes the place of gate-2.
	w.Profile.ReleaseID, w.Profile.Capabilities.Tools["refund"] = "1.1.0", contract.Limits{}
	h.Second = w.Binding()
	h.At(52).Admit(w.SignedProfile(), w.Inventory(2, func(v *trust.Inventory) {
		v.Instances["gate-0"] = trust.Instance{KeyIDs: []string{"key-0"}, ReleaseID: new("1.0.0")}
	}), w.Manifest(2, func(m *trust.Manifest) {
		m.Overlap, m.Provenance.Approver = []trust.Overlap{{ReleaseID: "1.0.0", Until: h.Minute(60)}}, "change-board"
	}))
	h.At(53).Admit(other.Inventory(2, func(v *trust.Inventory) { v.Idle, v.Instances = true, map[string]trust.Instance{} }))
	h.At(53).Run(other, readback.Insufficient, held{"gate-0": {}, "gate-1": {}, "gate-2": {}})
	h.At(54).Run(w, readback.Pass, held{"gate-0": h.First})
	delete(w.Gates, "gate-2")
	w.Gates["gate-3"] = w.NewKey(document.P256, "key-3")
	h.At(56).Admit(w.Inventory(3))
	h.At(57).Run(w, readback.Pass, nil)

	h.At(60).Admit(other.Policy(2, func(p *trust.Policy) { p.Retired = true }))
	w.Keys[trust.TypeRevocation] = w.NewKey(document.Ed25519, "revocation-2")
	h.At(60).Admit(w.Policy(2))
	h.At(61).Admit(w.Revocation([]string{h.First.ContractSHA256}, nil))
	h.At(62).Run(w, readback.Pass, nil)

	h.At(70).Run(w, readback.Error, nil)
	w.Gates["stray"] = w.NewKey(document.P256, "stray-key")
	h.At(90).Run(w, readback.Fail, nil)
	h.At(98).Run(w, readback.Fail, nil)
	delete(w.Gates, "stray")
	h.At(105).Run(w, readback.Fail, held{"gate-0": h.Ancient})
	h.At(110).Run(w, readback.Pass, nil)
	h.At(120)
	return h
}
