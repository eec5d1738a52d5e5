package record

import (
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Holders says how far the revocation of a contract has reached the gates.
type Holders struct {
	ContractSHA256 string   `json:"contract_sha256"`
	Active         []string `json:"active_instances"`
	Silent         []string `json:"silent_instances"` // gave no valid readback, so may hold it

	// ReleasedAt is the first run in which every gate proved that it had let go.
	ReleasedAt document.Time `json:"released_at,omitzero"`
}

// HoldersOf reads from the run who holds a contract. expected gives the contract
// that a gate was held to, which is what it attested unless a difference says otherwise.
func (r *Run) HoldersOf(contract string, expected func(gate string) string) Holders {
	type field struct{ gate, name string }
	observed := map[field]string{}
	for _, d := range r.Differences {
		observed[field{d.Instance, d.Field}] = d.Observed
	}
	answered := map[string]bool{}
	for _, proof := range r.Readbacks {
		answered[proof.Instance] = true
	}
	h := Holders{ContractSHA256: contract}
	for _, gate := range r.Expected {
		held, differs := observed[field{gate, "contract_sha256"}]
		if !differs {
			held = expected(gate)
		}
		_, stopped := observed[field{gate, "contract_state"}]
		switch {
		case !answered[gate]:
			h.Silent = append(h.Silent, gate)
		case held == contract && !stopped:
			h.Active = append(h.Active, gate)
		}
	}
	return h
}

// Lists reports whether the run's inventory had the gate.
func (r *Run) Lists(gate string) bool {
	_, found := slices.BinarySearch(r.Expected, gate)
	return found
}
