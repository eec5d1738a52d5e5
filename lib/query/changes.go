package query

import (
	"context"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Event is when a change was logged, and who submitted it.
type Event struct {
	Time         document.Time `json:"time"`
	Submitter    string        `json:"submitter"`
	RecordSHA256 string        `json:"record_sha256"`
}

// Release is a manifest's admission.
type Release struct {
	Event
	Holding
	trust.Provenance
	Signer   string               `json:"signer"`
	Previous string               `json:"previous_release_id,omitzero"`
	Changes  *contract.Difference `json:"changes,omitzero"` // absent for the first

	Evaluation *Evaluated `json:"evaluation,omitzero"`

	// The first PASS with every gate on it. These are absent if none came before the next release.
	DeliveredAt document.Time `json:"delivered_at,omitzero"`
	Delivery    *Seconds      `json:"delivery_seconds,omitzero"`
}

// Revocation is one that was admitted, or that a policy voided or restored.
type Revocation struct {
	Event
	Action    string   `json:"action"` // revoked, voided or restored
	SHA256    string   `json:"sha256"`
	Signer    string   `json:"signer"`
	Reason    string   `json:"reason"`
	Contracts []string `json:"contract_sha256s"`
	KeyIDs    []string `json:"key_ids"`
}

// delivery is a release of the period that has yet to reach every gate.
type delivery struct {
	release *Release
	partial int64 // an admission whose inventory has gates on another release
}

func (a *accountant) noteChange(ctx context.Context, leaf ledger.Leaf, at time.Time) error {
	change := trust.Type(leaf.Reason)
	if change == trust.TypeManifest {
		a.delivery = delivery{}
	}
	if !a.has(at) || change == trust.TypeInventory {
		return nil
	}
	after, err := a.Admission(ctx, leaf)
	if err != nil {
		return err
	}
	before, err := a.Before(ctx, after)
	if err != nil {
		return err
	}
	event := Event{leaf.LoggedAt, after.Submitter, leaf.RecordSHA256}
	if change == trust.TypeManifest && len(after.Releases) > 0 {
		return a.noteRelease(ctx, event, before, &after.Releases[0])
	}
	if err := a.noteRevocations(ctx, event, before.Revocations, after.Revocations); err != nil || change != trust.TypePolicy || before.Seq == 0 {
		return err
	}
	rotations, err := roleRotations(ctx, a.Reader, event, before, after)
	a.history.Rotations = append(a.history.Rotations, rotations...)
	return err
}

func (a *accountant) noteRelease(ctx context.Context, event Event, before *trust.Admission, refs *trust.ReleaseRefs) error {
	manifest, err := record.Document[trust.Manifest](ctx, a.Reader, refs.Manifest.Ref)
	if err != nil {
		return err
	}
	r := &Release{Event: event, Holding: Holding{refs.ReleaseID, refs.Contract.SHA256}, Provenance: manifest.Provenance, Signer: refs.Manifest.KeyID}
	if r.Evaluation, err = Evaluation(ctx, a.Reader, refs); err != nil {
		return err
	}
	if a.history.Releases, a.delivery.release = append(a.history.Releases, r), r; len(before.Releases) == 0 {
		return nil
	}
	old, oldErr := record.Document[contract.Contract](ctx, a.Reader, before.Releases[0].Contract)
	now, nowErr := record.Document[contract.Contract](ctx, a.Reader, refs.Contract)
	if err := document.First(oldErr, nowErr); err != nil {
		return err
	}
	r.Previous, r.Changes = before.Releases[0].ReleaseID, new(contract.Diff(&old.Profile, &now.Profile))
	return nil
}

// Evaluated sums up a release's evaluation.
type Evaluated struct {
	evaluation.Summary
	Notes *evaluation.Notes `json:"notes,omitzero"` // absent where the store has none
}

func (e *Evaluated) String() string {
	if e.Notes == nil {
		return e.Summary.String() + "; the store has no notes on its waivers and classification"
	}
	return e.Summary.String() + "; " + e.Notes.String()
}

// Evaluation is nil for a release that came with no evaluation record.
func Evaluation(ctx context.Context, reader record.Reader, release *trust.ReleaseRefs) (*Evaluated, error) {
	evaluated, notes, err := reader.Evaluation(ctx, release)
	if err != nil || evaluated == nil {
		return nil, err
	}
	return &Evaluated{*evaluated.Summary(), notes}, nil
}

// EvaluationOf is Evaluation for the release that a leaf published, and nil for any other leaf.
func EvaluationOf(ctx context.Context, reader record.Reader, leaf ledger.Leaf) (*Evaluated, error) {
	if leaf.Kind != record.KindPublication {
		return nil, nil
	}
	a, err := reader.Admission(ctx, leaf)
	if err != nil || len(a.Releases) == 0 {
		return nil, err
	}
	return Evaluation(ctx, reader, &a.Releases[0])
}

// noteDelivery takes a PASS. During an overlap, that may be of gates on an earlier release.
func (a *accountant) noteDelivery(ctx context.Context, run ledger.Leaf, at time.Time) error {
	r := a.delivery.release
	if r == nil || a.delivery.partial == run.Admission {
		return nil
	}
	under := a.admission
	if run.Admission != under.Seq {
		var err error
		if under, err = a.Admission(ctx, run); err != nil || under.Releases[0].Contract.SHA256 != r.ContractSHA256 {
			return err
		}
	}
	if len(under.Releases) > 1 {
		inventory, err := a.Inventory(ctx, under)
		if err != nil {
			return err
		}
		for _, gate := range inventory.Instances {
			if gate.Release(r.ReleaseID) != r.ReleaseID {
				a.delivery.partial = run.Admission
				return nil
			}
		}
	}
	r.DeliveredAt, r.Delivery, a.delivery = run.LoggedAt, new(Seconds(at.Sub(r.Time.Instant()).Seconds())), delivery{}
	return nil
}

func (a *accountant) noteRevocations(ctx context.Context, event Event, before, after trust.Revocations) error {
	for i, revoked := range after {
		action := "revoked"
		switch known := i < len(before); {
		case known && before[i].Voided == revoked.Voided:
			continue
		case revoked.Voided:
			action = "voided"
		case known:
			action = "restored"
		}
		doc, err := record.Document[trust.Revocation](ctx, a.Reader, revoked.Ref)
		if err != nil {
			return err
		}
		a.history.Revocations = append(a.history.Revocations, Revocation{event, action, revoked.SHA256, revoked.KeyID, doc.Reason, doc.Contracts, doc.KeyIDs})
	}
	return nil
}
