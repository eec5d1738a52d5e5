package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// What a run found of one gate.
const (
	GateInvalid    = "invalid" // a token in its name proved nothing
	GateMismatched = "mismatched"
	GateRevoked    = "revoked" // it proved that it still holds a revoked contract
	GateMissing    = "missing"
	GateUnchecked  = "unchecked" // the run ended before it judged any token
	GateProved     = "proved"
)

// GateStates lists them, worst first.
var GateStates = []string{GateRevoked, GateInvalid, GateMismatched, GateMissing, GateUnchecked, GateProved}

// GateWords words a state for people, to whom "revoked" alone would say that the gate had obeyed.
func GateWords(state string) string {
	if state == GateRevoked {
		return "still active, though revoked"
	}
	return state
}

// A hostile collector chooses how many bad tokens name one gate.
const maxInvalidShown = 10

// Gate is one gate in one run. Tokens that name no gate are under the empty name.
type Gate struct {
	Name         string                  `json:"instance_id"`
	State        string                  `json:"state"`
	Expected     bool                    `json:"expected"` // the inventory lists it
	KeyID        string                  `json:"key_id,omitzero"`
	TokenSHA256  string                  `json:"token_sha256,omitzero"`
	Differences  []readback.Difference   `json:"differences,omitzero"`
	Invalid      []readback.InvalidToken `json:"invalid_tokens,omitzero"` // the first few
	HoldsRevoked string                  `json:"holds_revoked_contract,omitzero"`
	InvalidCount int                     `json:"invalid_token_count,omitzero"`
}

func (g *Gate) atFault() bool { return g.State != GateProved && g.State != GateUnchecked }

// Gates lists every gate that a run expected or heard of, worst first and then by
// name. A record of another kind has none.
func Gates(r *record.Record) []*Gate {
	if r.Run == nil {
		return nil
	}
	gates := make(map[string]*Gate, len(r.Run.Expected))
	mark := func(name, state string) *Gate {
		if gates[name] == nil {
			gates[name] = &Gate{Name: name}
		}
		gates[name].State = state
		return gates[name]
	}
	for _, name := range r.Run.Expected {
		mark(name, GateUnchecked).Expected = true
	}
	for _, proof := range r.Run.Readbacks {
		g := mark(proof.Instance, GateProved)
		g.KeyID, g.TokenSHA256 = proof.KeyID, proof.TokenSHA256
	}
	for _, name := range r.Run.Missing {
		mark(name, GateMissing)
	}
	for _, d := range r.Run.Differences {
		g := mark(d.Instance, GateMismatched)
		g.Differences = append(g.Differences, d)
	}
	for _, token := range r.Run.Invalid {
		g := mark(token.Instance, GateInvalid)
		if g.InvalidCount++; g.InvalidCount <= maxInvalidShown {
			g.Invalid = append(g.Invalid, token)
		}
	}
	for _, revoked := range r.Run.Revoked {
		for _, name := range revoked.Active {
			mark(name, GateRevoked).HoldsRevoked = revoked.ContractSHA256
		}
	}
	return slices.SortedFunc(maps.Values(gates), func(a, b *Gate) int {
		return cmp.Or(slices.Index(GateStates, a.State)-slices.Index(GateStates, b.State), cmp.Compare(a.Name, b.Name))
	})
}

// PageOfGates pages what Gates returns.
func PageOfGates(r *record.Record, paging Paging) (Page[*Gate], error) {
	return pageOf(list{"gates", r.AttemptID}, paging, Gates(r))
}

// Summary is a record with counts in place of its lists of gates.
type Summary struct {
	Leaf   Row            `json:"leaf"`
	Record record.Record  `json:"record"`
	Gates  map[string]int `json:"gates,omitzero"` // by state
}

// Summarize makes a record small, however many gates it has.
func Summarize(leaf Row, r *record.Record) *Summary {
	s := &Summary{Leaf: leaf, Record: *r}
	if r.Run == nil {
		return s
	}
	run := *r.Run
	run.Expected, run.Readbacks, run.Problems = nil, nil, readback.Problems{}
	run.Revoked = slices.Clone(run.Revoked)
	for i := range run.Revoked {
		run.Revoked[i].Active, run.Revoked[i].Silent = nil, nil
	}
	s.Record.Run, s.Gates = &run, countStates(Gates(r))
	return s
}

func countStates(gates []*Gate) map[string]int {
	counts := map[string]int{}
	for _, g := range gates {
		counts[g.State]++
	}
	return counts
}
