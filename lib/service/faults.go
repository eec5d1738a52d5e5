package service

import (
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// fault is one thing that a run found wrong. One that is about the whole run, such
// as a collector that is down, has its reason for a state and no gate.
type fault struct {
	notify.Fault
	gravity

	ofRun bool
	group string // faults that also settle together, whichever gates have them
	key   string
}

// gravity says how readily a fault is excused.
type gravity int

const (
	// urgent is forgery, replay or tampering, which no rollout explains.
	urgent gravity = iota

	// serving is a gate that may be allowing actions under something unproved.
	serving

	// unlisted is the same, where an inventory that lags would explain it.
	unlisted

	// stopped is a gate that is absent or has failed closed, as in any restart.
	stopped
)

// A fault that moves from gate to gate would never last on any one, so these groups
// settle as a whole too. A new admission starts the count again for those that it may explain.
const (
	servingGroup  = "serving"
	unlistedGroup = "unlisted"
	crowdGroup    = "crowd" // faults that there is no room to follow one by one
)

const stillActive = "still_active_under_revoked_contract"

// faultsOf lists a run's faults, the gravest first.
func faultsOf(r *record.Record) []fault {
	faults := gateFaults(r.Status, &r.Run.Problems)
	// The gates that obeyed a revocation are mismatched. One that did not has no other fault.
	for _, h := range r.Run.Revoked {
		for _, gate := range h.Active {
			faults = append(faults, newFault(gate, stillActive, serving))
		}
	}
	switch r.Reason {
	case readback.ReasonComplete, pipeline.ReasonIdle:
	case pipeline.ReasonUnaccounted:
		// The run has already waited out the settle window for these.
		for _, s := range r.Run.Silent() {
			if s.Since == r.Run.Silent()[0].Since {
				faults = append(faults, newFault(s.Address, r.Reason, urgent))
			}
		}
	case readback.ReasonMismatched, readback.ReasonMissing, readback.ReasonReplay:
		if len(faults) > 0 {
			break
		}
		fallthrough
	default:
		f := newFault("", r.Reason, stopped)
		if f.ofRun, f.group = true, r.Status; r.Reason == readback.ReasonReplay {
			f.gravity = urgent
		}
		faults = append(faults, f)
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return int(a.gravity - b.gravity) })
	return faults
}

func newFault(gate, state string, g gravity) fault {
	f := fault{Fault: notify.Fault{Gate: gate, State: document.Clip(state, 200)}, gravity: g, key: keyOf(gate, state)}
	switch g {
	case serving:
		f.group = servingGroup
	case unlisted:
		f.group = unlistedGroup
	}
	return f
}

// keyOf is short, since a row holds hundreds.
func keyOf(parts ...string) string {
	sum := document.HashParts(parts...)
	return document.Base64URL.Encode(sum[:12])
}

func gateFaults(status string, p *readback.Problems) []fault {
	// Where a challenge failed, the gates that it would have reached are not known to be missing.
	if status == string(readback.Error) {
		return nil
	}
	var faults []fault
	seen, refuted := map[string]bool{}, map[string]bool{}
	add := func(f fault) {
		if !seen[f.key] {
			seen[f.key], faults = true, append(faults, f)
		}
	}
	for _, token := range p.Invalid {
		refuted[token.Instance] = true
		add(newFault(token.Instance, token.Reason, gravityOfToken(token.Reason)))
	}
	differences := map[string][]readback.Difference{}
	for _, d := range p.Differences {
		differences[d.Instance] = append(differences[d.Instance], d)
	}
	for _, m := range p.Mismatches {
		add(mismatchFault(m, differences[m.Instance]))
	}
	for _, name := range p.Missing {
		if !refuted[name] {
			add(newFault(name, "missing", stopped))
		}
	}
	return faults
}

func gravityOfToken(reason string) gravity {
	switch reason {
	case readback.BadSignature, readback.WrongNonce, readback.DuplicateJTI, readback.ReplayedJTI:
		return urgent
	case readback.UnknownKey, readback.UnexpectedInstance:
		return unlisted
	default:
		return serving
	}
}

func mismatchFault(m readback.Mismatch, differences []readback.Difference) fault {
	g := serving
	for _, d := range differences {
		switch {
		case d.Field == "contract_state" && d.Observed == readback.EngineAltered:
			return newFault(m.Instance, d.Observed, urgent)
		case d.Field == "contract_state":
			return newFault(m.Instance, d.Observed, stopped)
		case d.Observed == "": // an engine that has yet to load its rules
			g = stopped
		case d.Field == "release_id" && g == serving:
			g = unlisted
		}
	}
	return newFault(m.Instance, "mismatched "+strings.Join(m.Fields, ", "), g)
}

// hostile reports whether waiting cannot excuse a result.
func hostile(r *pipeline.Result) bool {
	return r.Reason == readback.ReasonReplay || r.Reason == pipeline.ReasonUnaccounted ||
		slices.ContainsFunc(gateFaults(string(r.Status), &r.Problems), func(f fault) bool { return f.gravity == urgent })
}
