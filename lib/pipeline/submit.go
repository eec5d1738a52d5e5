package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// What became of a submitted file, besides record.Admitted and record.Refused.
const (
	Unchanged = "UNCHANGED"
	Skipped   = "SKIPPED" // after another file was refused, or where a root document did not reach a deployment
)

// Outcome is what became of one submitted document. A manifest's companions
// share its outcome. A root document has one of no deployment, then one for each.
type Outcome struct {
	File   string     `json:"file"`
	Type   trust.Type `json:"type,omitzero"`
	Status string     `json:"status"`
	document.Deployment
	Admission      int64  `json:"admission,omitzero"`
	ContractSHA256 string `json:"contract_sha256,omitzero"`
	Reason         string `json:"reason,omitzero"`
	Detail         string `json:"detail,omitzero"`
	Effect
}

// Submit admits files, and says in the outcomes which gates that stops.
func (p *Pipeline) Submit(ctx context.Context, files []File, submitter string) ([]Outcome, error) {
	outcomes, err := p.Admit(ctx, files, submitter)
	p.NoteEffects(ctx, files, outcomes)
	return outcomes, err
}

// Admit admits files one by one: roots, policies, revocations, inventories, manifests.
//
// A file that cannot be read or placed refuses the whole call. After any other
// refusal only revocations are still tried, since the rest may have been meant
// to be judged under what was refused. An error means that the backend failed;
// the outcomes so far stand, and the call is safe to repeat.
func (p *Pipeline) Admit(ctx context.Context, files []File, submitter string) ([]Outcome, error) {
	steps, bad, err := plan(files)
	if err != nil {
		outcome, err := p.refuse(ctx, bad, nil, &trust.Refusal{Code: trust.Malformed, Type: bad.kind, Err: err}, submitter)
		return []Outcome{outcome}, err
	}
	var outcomes []Outcome
	refused := false
	for _, step := range steps {
		its := []Outcome{step.outcome(Skipped)}
		switch {
		case refused && step.kind != trust.TypeRevocation:
		case step.kind == trust.TypeRoot:
			its, err = p.submitRoot(ctx, step, submitter)
		default:
			its[0], err = p.submit(ctx, step, submitter)
		}
		outcomes = append(outcomes, slices.DeleteFunc(its, func(o Outcome) bool { return o.Status == "" })...)
		if err != nil {
			return outcomes, fmt.Errorf("%s: %w", step.Name, err)
		}
		refused = refused || its[0].Status == record.Refused
	}
	return outcomes, nil
}

// Screen returns the refusal of a call whose files cannot be read or placed, or
// nil. It needs no store, and records nothing.
func Screen(files []File) *Outcome {
	_, bad, err := plan(files)
	if err == nil {
		return nil
	}
	outcome := bad.outcome(record.Refused)
	outcome.Reason, outcome.Detail = string(trust.Malformed), err.Error()
	return &outcome
}

func (s *submitted) outcome(status string) Outcome {
	return Outcome{File: s.Name, Type: s.kind, Status: status, Deployment: s.claims.Deployment}
}

func (p *Pipeline) submit(ctx context.Context, s *submitted, submitter string) (Outcome, error) {
	newest, changed, err := p.admit(ctx, s.claims.Deployment, submitter, func(a *trust.Admitter) (*trust.Change, error) {
		change, err := s.judge(a)

		// These guard a submission, and are no rules of the chain.
		switch {
		case err != nil || change == nil:
		case s.kind == trust.TypeManifest:
			err = a.CheckNotProlonged(s.envelope)
		case s.kind == trust.TypePolicy && !s.Force:
			err = p.checkReadable(ctx, a.Current, s.envelope)
		}
		return change, err
	})
	if refusal, ok := trust.AsRefusal(err); ok {
		blamed := *cmp.Or(s.companions[refusal.Type], s)
		blamed.claims.Deployment = s.claims.Deployment
		return p.refuse(ctx, &blamed, newest, refusal, submitter)
	}
	if err == nil && !changed && s.kind == trust.TypeManifest {
		err = p.republish(ctx, newest)
	}
	if err != nil {
		return Outcome{}, err
	}
	outcome := s.outcome(statusOf(changed))
	outcome.Admission = newest.Seq
	if s.kind == trust.TypeManifest {
		outcome.ContractSHA256 = newest.Releases[0].Contract.SHA256
	}
	return outcome, nil
}

func statusOf(changed bool) string {
	if changed {
		return record.Admitted
	}
	return Unchanged
}

// republish makes a repeat's success mean what the first one's did.
func (p *Pipeline) republish(ctx context.Context, a *trust.Admission) error {
	policy, err := p.OpenPolicy(ctx, a)
	if err == nil {
		_, err = p.publish(ctx, a, policy)
	}
	return storeFault(err)
}
