package readback

import (
	"cmp"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// TokenLimit is how many of a reply's tokens are worth judging. More than one a
// gate is a FAIL already; the margin lets the evidence name the extra ones.
func (e *Expected) TokenLimit() int { return 2*len(e.Names) + 1000 }

// judged is one token's outcome, kept small since a run may hold 100,000.
type judged struct {
	Proof
	fault       *fault
	differences []Difference
}

// Judge checks every token, on all cores. Each gate is held to its own binding,
// whichever challenge it answered.
func (e *Expected) Judge(replies ...*Reply) *Findings {
	t := tally{Expected: e, jtis: make(map[string]string, len(e.Names)), answered: make(map[string]*Reply, len(e.Names))}
	t.Proofs = make([]Proof, 0, len(e.Names))
	index := 0
	for _, reply := range replies {
		for _, token := range e.judgeEach(reply) {
			token.Index = index
			t.add(reply, token)
			index++
		}
		if reply.surplus > 0 {
			t.add(reply, judged{Proof: Proof{Index: index}, fault: faultf(TooManyTokens,
				"%d more tokens were not read; the inventory has %d gates", reply.surplus, len(e.Names))})
			index += reply.surplus
		}
	}
	for _, name := range e.Names {
		if t.answered[name] == nil {
			t.Missing = append(t.Missing, name)
		}
	}
	slices.SortStableFunc(t.Proofs, func(a, b Proof) int { return cmp.Compare(a.Instance, b.Instance) })
	return &t.Findings
}

func (e *Expected) judgeEach(reply *Reply) []judged {
	results := make([]judged, len(reply.tokens))
	document.OnAllCores(len(results), func(i int) { results[i] = e.judge(reply.tokens[i], reply) })
	return results
}

func (e *Expected) judge(compact []byte, reply *Reply) judged {
	if compact == nil {
		return judged{fault: faultf(MalformedToken, "is not text")}
	}
	token, err := ParseToken(compact)
	j := judged{Proof: Proof{
		Instance: token.Claims.Instance, KeyID: token.KeyID, JTI: token.Claims.JTI, TokenSHA256: document.Digest(compact),
	}}
	if err != nil {
		j.fault = faultf(MalformedToken, "%v", err)
		return j
	}
	gate, fault := e.check(token, reply)
	if j.fault = fault; fault == nil {
		j.differences = token.Claims.differences(gate.Binding)
	}
	if len(j.differences) > 0 && token.Claims.State == Active {
		j.Instead = new(token.Claims.Binding)
	}
	return j
}

// tally applies the rules that span tokens. It takes them in order, so the
// result does not depend on which core was faster.
type tally struct {
	*Expected
	Findings
	jtis       map[string]string // to the gate that used it
	answered   map[string]*Reply
	mismatched map[string]bool
	owners     map[string]string // kid to gate; empty where gates share the key
}

func (t *tally) add(reply *Reply, j judged) {
	if first, used := t.jtis[j.JTI]; j.fault == nil && t.answered[j.Instance] == reply {
		j.fault = faultf(DuplicateInstance, "the gate answered this challenge twice")
	} else if j.fault == nil && used {
		j.fault = faultf(DuplicateJTI, "its jti was also used by %s", document.Quote(first))
	}
	if j.fault != nil {
		name := cmp.Or(document.Clip(j.Instance, document.MaxIdentifierBytes), t.owner(j.KeyID))
		t.Invalid = append(t.Invalid, InvalidToken{j.Index, j.fault.reason, j.fault.detail, name, j.TokenSHA256})
		return
	}
	t.jtis[j.JTI], t.answered[j.Instance] = j.Instance, reply
	t.Proofs = append(t.Proofs, j.Proof)
	if len(j.differences) == 0 || t.mismatched[j.Instance] {
		return
	}
	if t.mismatched == nil {
		t.mismatched = map[string]bool{}
	}
	t.mismatched[j.Instance] = true
	mismatch := Mismatch{Instance: j.Instance}
	for _, d := range j.differences {
		mismatch.Fields = append(mismatch.Fields, d.Field)
	}
	t.Mismatches, t.Differences = append(t.Mismatches, mismatch), append(t.Differences, j.differences...)
}

// owner names the one gate that may use a key, for a token too broken to say.
func (t *tally) owner(kid string) string {
	if t.owners == nil {
		t.owners = map[string]string{}
		for _, name := range t.Names {
			gate, _ := t.Gate(name)
			for _, id := range gate.KeyIDs {
				if _, shared := t.owners[id]; shared {
					t.owners[id] = ""
				} else {
					t.owners[id] = name
				}
			}
		}
	}
	return t.owners[kid]
}
