package trust

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
)

// Rechecker judges one deployment's stored admissions again. The verifier, the evidence
// step and the audit all use it, so each applies the very rules that admitted them.
type Rechecker struct {
	Source   Source
	Roots    []document.Key // the pinned ones
	Upgrades Upgrades

	// Own are rollcall's contract keys, where the reader has them. A contract that
	// one of them signed must then have come from a profile.
	Own []document.Key

	// Past is optional, and only for a reader that rechecks every admission, in order,
	// from the first. Recheck adds each to it.
	Past *Past
}

// Recheck judges an admission's change again, as of its own time and by the rules of its
// place in the chain, and refuses it unless that gives the very same admission. prev is
// nil before the first.
func (r *Rechecker) Recheck(prev, a *Admission) error {
	err := r.judge(prev, a)
	if r.Past != nil {
		// An audit builds on an admission that fails, so that it hides no later fault.
		err = document.First(err, r.Past.add(a, r.Source))
	}
	return err
}

func (r *Rechecker) judge(prev, a *Admission) error {
	if err := a.Follows(prev); err != nil {
		return err
	}
	admitter := &Admitter{
		Deployment: a.Deployment, Current: prev, Source: r.Source, Now: a.Time.Instant(), Submitter: a.Submitter,
		Rules: r.Upgrades.RulesAt(a.Seq), Past: r.Past,
		Roots: r.Roots, Root: a.Root, rootName: a.Policy.KeyID, // the auditor may know the root by another name
	}
	change, err := admitter.again(a)
	if a.Change == TypeManifest {
		if release := &a.Releases[0]; HasKey(r.Own, release.Contract.Thumbprint) {
			err = document.First(err, checkContractSigner([]string{release.Contract.Thumbprint}, release.Contract, release.Profile == nil))
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("admission %d: %w", a.Seq, err)
	case change == nil || change.Admission.digest != a.digest:
		return a.broken(errors.New("its documents do not lead to it"))
	default:
		return nil
	}
}

func (a *Admitter) again(next *Admission) (*Change, error) {
	ref, admit := next.Policy.Ref, a.Policy
	switch next.Change {
	case TypeInventory:
		ref, admit = next.Inventory.Ref, a.Inventory
	case TypeRevocation:
		ref, admit = next.Revocations[len(next.Revocations)-1].Ref, a.Revocation
	case TypeRoot:
		return a.FollowRoot()
	case TypeManifest:
		return a.releaseAgain(&next.Releases[0])
	}
	e, err := a.Source.envelope(next.Change, ref)
	if err != nil {
		return nil, err
	}
	return admit(e)
}

func (a *Admitter) releaseAgain(refs *ReleaseRefs) (*Change, error) {
	files, err := a.Source.ReleaseFiles(refs)
	if err != nil {
		return nil, err
	}
	files.Notes = func(ref Ref) ([]byte, error) { return a.Source(ref.Key()) }

	// Own is empty, so the stored contract is judged like one from outside.
	return a.Release(files)
}
