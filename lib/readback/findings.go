package readback

import (
	"fmt"
	"strings"
)

// Status is a run's verdict.
type Status string

// The four verdicts.
const (
	Pass         Status = "PASS"
	Fail         Status = "FAIL"
	Insufficient Status = "INSUFFICIENT_DATA"
	Error        Status = "ERROR"
)

// The reasons that readbacks alone can give.
const (
	ReasonComplete   = "complete_exact_signed_handoff"
	ReasonMismatched = "invalid_or_mismatched_signed_readback"
	ReasonMissing    = "missing_gate_readback"
	ReasonReplay     = "readback_replay"
)

// Problems is all that keeps a run from passing, gate by gate.
type Problems struct {
	Differences []Difference   `json:"differences"`
	Invalid     []InvalidToken `json:"invalid_tokens"`
	Mismatches  []Mismatch     `json:"mismatches"`
	Missing     []string       `json:"missing_instances"`
}

// InvalidToken is a token that proves nothing.
type InvalidToken struct {
	Index  int    `json:"index"` // counted across a run's replies, in order
	Reason string `json:"reason"`
	Detail string `json:"detail"`

	// Instance is the gate that the token claims to be from, or whose key it names.
	Instance    string `json:"instance_id,omitzero"`
	TokenSHA256 string `json:"token_sha256,omitzero"`
}

// Mismatch is a gate that proved that it holds something else.
type Mismatch struct {
	Instance string   `json:"instance_id"`
	Fields   []string `json:"fields"`
}

// Difference gives the values behind one field of a Mismatch.
type Difference struct {
	Instance string `json:"instance_id"`
	Field    string `json:"field"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
}

// Proof is an authentic, fresh token. What it attests may still be a Mismatch.
type Proof struct {
	Instance    string `json:"instance_id"`
	KeyID       string `json:"key_id"`
	TokenSHA256 string `json:"token_sha256"`

	Index int    `json:"-"`
	JTI   string `json:"-"`

	// Instead is the binding that the gate attested as active, where it had to hold another.
	Instead *Binding `json:"-"`
}

// Findings is what a run's replies show.
type Findings struct {
	Problems
	Proofs []Proof // by gate; one that answered several challenges has several
}

// Verdict ranks the findings. A Pass here still needs its JTIs consumed.
func (f *Findings) Verdict() (Status, string) {
	switch {
	case len(f.Invalid)+len(f.Mismatches) > 0:
		return Fail, ReasonMismatched
	case len(f.Missing) > 0 || len(f.Proofs) == 0:
		return Insufficient, ReasonMissing
	default:
		return Pass, ReasonComplete
	}
}

// Summary counts the problems in one line.
func (p *Problems) Summary(gates int) string {
	var parts []string
	for _, kind := range []struct {
		label string
		count int
	}{{"mismatched gates", len(p.Mismatches)}, {"invalid tokens", len(p.Invalid)}, {"gates without a readback", len(p.Missing)}} {
		if kind.count > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", kind.label, kind.count))
		}
	}
	return fmt.Sprintf("%s; gates expected: %d", strings.Join(parts, "; "), gates)
}
