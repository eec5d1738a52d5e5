package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Holders says how far the revocation of a contract has reached the gates.
type Holders struct {
	ContractSHA256 string   `json:"contract_sha256"`
	Active         []string `json:"active_instances"`
	Silent         []string `json:"silent_instances"` // gave no valid readback, so may hold it

	// Unlisted are gates and addresses that the collector found and the inventory lacks.
	// Removed are gates that left the inventory before they proved that they had let go.
	// Either may hold it. Each list has at most a hundred.
	Unlisted []string `json:"unlisted,omitzero"`
	Removed  []string `json:"removed_instances,omitzero"`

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
	for _, token := range r.Invalid {
		if !r.Lists(token.Instance) {
			h.Unlisted = append(h.Unlisted, cmp.Or(token.Instance, "(unnamed)"))
		}
	}
	for _, s := range r.Silent() {
		h.Unlisted = append(h.Unlisted, s.Address)
	}
	h.Unlisted = firstHundred(h.Unlisted)
	return h
}

func firstHundred(names []string) []string {
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), 100)]
}

// Follow completes the entry from the one in the run before, if that had one. A gate that
// has proved that it let go cannot take the contract up again, so its later silence casts no doubt.
func (h *Holders) Follow(before Holders, run *Run, now time.Time) {
	if before.ReleasedAt == "" {
		h.Removed = firstHundred(slices.DeleteFunc(slices.Concat(before.Active, before.Silent, before.Removed), run.Lists))
		if len(h.Removed) == 0 {
			h.Removed = nil
		}
	}
	switch {
	case len(h.Active) > 0 || len(h.Unlisted) > 0:
	case before.ReleasedAt != "":
		h.ReleasedAt = before.ReleasedAt
	case h.InDoubt() == 0:
		h.ReleasedAt = document.TimeOf(now)
	}
}

// InDoubt counts what may hold the contract, and has not said.
func (h Holders) InDoubt() int {
	if h.ReleasedAt != "" {
		return 0
	}
	return len(h.Silent) + len(h.Unlisted) + len(h.Removed)
}

// Sentences words the entry, and names at most so many gates in each list.
func (h Holders) Sentences(named int) (sentences []string) {
	contract := Short(h.ContractSHA256)
	if h.ReleasedAt != "" {
		return []string{fmt.Sprintf("Every listed gate had let go of contract %s by %s.", contract, h.ReleasedAt.Instant().UTC().Format(time.RFC3339))}
	}
	list := func(label string, gates []string) {
		if more := len(gates) - named; more > 0 {
			gates = append(gates[:named:named], fmt.Sprintf("and %d more", more))
		}
		if len(gates) > 0 {
			sentences = append(sentences, fmt.Sprintf("Contract %s %s: %s", contract, label, strings.Join(gates, ", ")))
		}
	}
	list("is still active in", h.Active)
	list("may still be active in the silent gates", h.Silent)
	list("may still be active in what the inventory does not list", h.Unlisted)
	list("may still be active in gates that left the inventory before they let go", h.Removed)
	return sentences
}

// Lists reports whether the run's inventory had the gate.
func (r *Run) Lists(gate string) bool {
	_, found := slices.BinarySearch(r.Expected, gate)
	return found
}
