package trust

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
)

func (r *Release) checkEvaluation(p *Policy, files ReleaseFiles) error {
	if files.Evaluation == nil {
		return p.checkOptional(TypeEvaluation)
	}
	ref, err := p.authenticate(TypeEvaluation, files.Evaluation)
	if err != nil {
		return err
	}
	r.Refs.Evaluation = &ref
	if r.Evaluation, err = document.Parse[evaluation.Record](files.Evaluation.Payload); err != nil {
		return TypeEvaluation.refuse(Malformed, err)
	}
	m := r.Manifest
	if m.EvaluationSHA256 == nil {
		return TypeManifest.refuse(Misbound, document.Invalid("evaluation_sha256", "is missing, but an evaluation record came with it"))
	}
	unmet := r.Evaluation.CheckPassed()
	if unmet == nil && !r.Evaluation.Applies && p.requires(TypeEvaluation) {
		unmet = errors.New("its repository declares the standard N/A, but the trust policy requires an evaluation")
	}
	return document.First(
		TypeEvaluation.refuse(Misbound, r.Evaluation.CheckBinding(m.AgentID, m.AgentReleaseDigest)),
		TypeManifest.refuse(Misbound, document.CheckEqual("evaluation_sha256", *m.EvaluationSHA256, "the evaluation record", ref.SHA256)),
		TypeEvaluation.refuse(EvaluationFailed, unmet),
		r.checkFloor(p, p.EvaluationFloor != nil),
	)
}

// checkFloor holds the evaluation to the policy's floor, if binds says so. A floor that the
// root has signed binds every release, as a ceiling does. The default binds only on entry,
// so that no release stops because the program was upgraded.
func (r *Release) checkFloor(p *Policy, binds bool) error {
	if !binds || !r.Evaluation.Applies {
		return nil
	}
	return TypeEvaluation.refuse(BelowFloor, p.EvaluationFloor.Admits(r.Evaluation.Controls, p.Environment))
}

// checkEvaluationOnEntry binds a release when it enters, and returns the notes to store
// with it, if any. Once it is active, a lapse is a warning, and must not stand in the way
// of a new manifest that only changes its signer or its overlap.
func (a *Admitter) checkEvaluationOnEntry(r *Release, p *Policy, files ReleaseFiles) ([]Document, error) {
	if r.Evaluation == nil || slices.ContainsFunc(a.Current.Releases, func(active ReleaseRefs) bool {
		return active.Contract.SHA256 == r.Refs.Contract.SHA256 && active.Evaluation != nil && active.Evaluation.SHA256 == r.Refs.Evaluation.SHA256
	}) {
		return nil, nil
	}
	err := document.First(TypeEvaluation.refuse(EvaluationStale, r.Evaluation.CheckFresh(a.Now)), r.checkFloor(p, a.binds(SecondRules)))
	ref, named := NotesRef(r.Evaluation)
	if err != nil || !named || !a.binds(SecondRules) {
		return nil, err
	}
	var data []byte
	if files.Notes != nil {
		if data, err = files.Notes(ref); err != nil {
			return nil, fmt.Errorf("reading the evaluation's notes: %w", err)
		}
	}
	if data == nil {
		return nil, TypeEvaluation.refuse(Missing, errors.New("its notes must be submitted with it, unchanged; rollcall eval sign wrote them beside it, as a .notes.json file"))
	}
	_, err = r.Evaluation.OpenNotes(data)
	return []Document{{Ref: ref, Bytes: data}}, TypeEvaluation.refuse(Misbound, err)
}

// NotesRef names a record's notes, if it has any. No admission can name them, since
// released gates parse admissions.
func NotesRef(r *evaluation.Record) (ref Ref, named bool) {
	ref.SHA256, named = r.Inputs[evaluation.NotesInput]
	return ref, named
}

// Notes names the notes of the evaluation that the admission brings, if there are any.
func (a *Admission) Notes(source Source) (ref Ref, named bool, err error) {
	if a.Change != TypeManifest || len(a.Releases) == 0 || a.Releases[0].Evaluation == nil {
		return Ref{}, false, nil
	}
	record, err := admitted[evaluation.Record](source, TypeEvaluation, *a.Releases[0].Evaluation)
	if err != nil {
		return Ref{}, false, err
	}
	ref, named = NotesRef(record)
	return ref, named, nil
}
