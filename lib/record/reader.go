package record

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// Reader reads what leaves name, and holds it to their digests. What is missing or
// changed is a *ledger.Fault and never port.ErrNotFound, which a caller would take
// for "no such leaf". Signatures are for an audit to check.
type Reader struct {
	Ledger  *ledger.Ledger
	Objects port.Objects
	Roots   []document.Key
}

// storeError is a store that did not answer, as opposed to what it holds.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func (r Reader) source(ctx context.Context) trust.Source {
	return func(key string) ([]byte, error) {
		if err := port.CheckObjectKey(key); err != nil {
			return nil, err
		}
		data, err := r.Objects.Get(ctx, key)
		return data, unanswered(err)
	}
}

func unanswered(err error) error {
	if err == nil || errors.Is(err, port.ErrNotFound) || errors.As(err, new(*ledger.Fault)) {
		return err
	}
	return storeError{err}
}

func damage(where string, err error) error {
	if err == nil || errors.As(err, new(storeError)) || errors.As(err, new(*ledger.Fault)) {
		return err
	}
	return &ledger.Fault{Where: where, What: err.Error()}
}

// Record reads a leaf's record.
func (r Reader) Record(ctx context.Context, leaf ledger.Leaf) (record *Record, err error) {
	data, err := r.Ledger.Record(ctx, leaf.RecordSHA256)
	if err = unanswered(err); err == nil {
		record, err = Parse(data)
	}
	return record, damage(fmt.Sprintf("the record of leaf %d", leaf.Index), err)
}

// Admission reads the admission that a leaf names.
func (r Reader) Admission(ctx context.Context, leaf ledger.Leaf) (*trust.Admission, error) {
	if leaf.Kind != KindVerification {
		kind := leaf.Kind
		if kind == KindRevocation { // OfAdmission gives it an admission's attempt id
			kind = KindAdmission
		}
		return r.admission(ctx, leaf.Deployment, leaf.Admission, func(digest string) bool { return leaf.AttemptID == AttemptIDFor(kind, digest) })
	}
	run, err := r.Record(ctx, leaf)
	if err != nil {
		return nil, err
	}
	return r.admission(ctx, leaf.Deployment, leaf.Admission, func(digest string) bool { return run.Admission != nil && run.Admission.SHA256 == digest })
}

// Before reads the admission before a. Before the first, that is an empty one.
func (r Reader) Before(ctx context.Context, a *trust.Admission) (*trust.Admission, error) {
	if a.Seq == 1 {
		return &trust.Admission{Deployment: a.Deployment}, nil
	}
	return r.admission(ctx, a.Deployment, a.Seq-1, func(digest string) bool { return digest == a.Prev })
}

func (r Reader) admission(ctx context.Context, d document.Deployment, seq int64, named func(digest string) bool) (*trust.Admission, error) {
	a, err := trust.LoadAdmission(r.source(ctx), d, seq)
	if err == nil && !named(a.Digest()) {
		err = errors.New("is not the admission that the ledger names")
	}
	return a, damage(trust.AdmissionKey(d, seq), err)
}

// RootChain reads the root documents up to the one that a rotation's leaf records.
func (r Reader) RootChain(ctx context.Context, leaf ledger.Leaf) (trust.Roots, error) {
	record, err := r.Record(ctx, leaf)
	if err != nil {
		return trust.Roots{}, err
	}
	if record.Rotation == nil || record.Rotation.Version < 1 {
		return trust.Roots{}, damage(trust.RootPrefix, fmt.Errorf("leaf %d names no root document", leaf.Index))
	}
	chain, err := (&trust.Admission{Root: record.Rotation.RootRef}).Roots(r.source(ctx), r.Roots)
	return chain, damage(trust.RootPrefix, err)
}

// Document reads the signed document that ref names.
func Document[T any, P interface {
	*T
	document.Schema
}](ctx context.Context, r Reader, ref trust.Ref) (body *T, err error) {
	data, err := r.source(ctx)(ref.Key())
	var e *document.Envelope
	if err == nil {
		e, err = document.ParseEnvelope(data)
	}
	if err == nil {
		err = document.CheckEqual("payload", e.Digest(), "the admission", ref.SHA256)
	}
	if err == nil {
		body, err = document.Parse[T, P](e.Payload)
	}
	return body, damage(ref.Key(), err)
}

// Inventory reads an admission's inventory, which is empty where it has none.
func (r Reader) Inventory(ctx context.Context, a *trust.Admission) (*trust.Inventory, error) {
	if a.Inventory == nil {
		return &trust.Inventory{}, nil
	}
	return Document[trust.Inventory](ctx, r, a.Inventory.Ref)
}

// Overlaps reads until when an admission's earlier releases stay valid.
func (r Reader) Overlaps(ctx context.Context, a *trust.Admission) ([]trust.Overlap, error) {
	if len(a.Releases) < 2 {
		return nil, nil
	}
	manifest, err := Document[trust.Manifest](ctx, r, a.Releases[0].Manifest.Ref)
	if err != nil {
		return nil, err
	}
	return manifest.Overlap, nil
}

// Evaluation reads a release's evaluation record and its notes. Each is nil where there
// is none. The first rules of admission stored no notes, so it is for an audit to miss them.
func (r Reader) Evaluation(ctx context.Context, release *trust.ReleaseRefs) (*evaluation.Record, *evaluation.Notes, error) {
	if release.Evaluation == nil {
		return nil, nil, nil
	}
	evaluated, err := Document[evaluation.Record](ctx, r, *release.Evaluation)
	if err != nil {
		return nil, nil, err
	}
	ref, named := trust.NotesRef(evaluated)
	if !named {
		return evaluated, nil, nil
	}
	var notes *evaluation.Notes
	data, err := r.source(ctx)(ref.Key())
	if errors.Is(err, port.ErrNotFound) {
		return evaluated, nil, nil
	} else if err == nil {
		notes, err = evaluated.OpenNotes(data)
	}
	return evaluated, notes, damage(ref.Key(), err)
}
