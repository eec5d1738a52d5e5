package trust

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Release admits a manifest with the documents that came with it.
func (a *Admitter) Release(files ReleaseFiles) (*Change, error) {
	policy, ref, err := a.authenticate(TypeManifest, files.Manifest)
	if err != nil {
		return nil, err
	}
	floor := a.Current.floor(TypeManifest)
	if ref.SHA256 == floor.SHA256 {
		if files, err = a.complete(files); err != nil {
			return nil, err
		}
	}
	release, err := policy.checkRelease(files)
	if refusal, ok := AsRefusal(err); ok && refusal.Code == Misbound {
		// Stray white space changes a digest, and is then the cause to name.
		return nil, document.First(files.checkCanonical(policy), err)
	} else if err != nil {
		return nil, err
	}
	refs := &release.Refs
	notes, unfit := a.checkEvaluationOnEntry(release, policy, files)
	if err := document.First(
		files.checkCanonical(policy),
		checkContractSigner(a.Own, refs.Contract, files.Contract != nil),
		TypeManifest.refuse(StaleVersion, refs.Manifest.replaces(floor, policy.Epoch)),
		TypeManifest.refuse(OutsidePeriod, release.Manifest.until("").Covers(a.Now)),
		release.CheckPeriod(a.Now),
		unfit,
		a.Current.Revocations.CheckRelease(refs),
	); err != nil {
		return nil, err
	}
	// After an epoch has risen, a repeat is a change: it sets the floor again.
	if len(a.Current.Releases) > 0 && sameRelease(*refs, a.Current.Releases[0]) {
		return nil, nil
	}
	next := a.next(TypeManifest)
	next.Releases = []ReleaseRefs{*refs}
	for i, overlap := range release.Manifest.Overlap {
		earlier := a.Current.Release(overlap.ReleaseID)
		if earlier == nil {
			return nil, TypeManifest.refuse(ReleaseNotActive, document.Invalid("overlap"+document.At(i)+".release_id",
				"%s is neither the current release nor in its overlap", document.Quote(overlap.ReleaseID)))
		}
		next.Releases = append(next.Releases, *earlier)
	}
	// These may search the chain, so they come after every cheaper reason to refuse.
	if err := a.checkNotRevived(TypeManifest, refs.Manifest); err != nil {
		return nil, err
	}
	if err := a.checkGoalCurrent(release); err != nil {
		return nil, err
	}
	change, err := a.change(next, append(files.documents(refs, policy), notes...)...)
	if err == nil && files.Contract == nil {
		change.Unsigned = release
	}
	return change, err
}

// complete fills in what came with the current manifest before, so that a repeat
// needs no companions and cannot shed one.
func (a *Admitter) complete(files ReleaseFiles) (ReleaseFiles, error) {
	current := &a.Current.Releases[0]
	stored, err := a.Source.ReleaseFiles(current)
	if err != nil {
		return files, unusable("the current release", err)
	}
	if slices.Contains(a.Own, current.Contract.Thumbprint) {
		stored.Contract = nil
	}
	if files.Authority == nil {
		files.Authority = stored.Authority
	}
	files.Profile = cmp.Or(files.Profile, stored.Profile)
	files.Contract = cmp.Or(files.Contract, stored.Contract)
	files.Goal = cmp.Or(files.Goal, stored.Goal)
	files.Evaluation = cmp.Or(files.Evaluation, stored.Evaluation)
	return files, nil
}

// checkContractSigner has rollcall's own keys sign only what a profile leads to.
// supplied says whether the contract came signed already.
func checkContractSigner(ownKeys []string, signer Ref, supplied bool) error {
	own := slices.Contains(ownKeys, signer.Thumbprint)
	switch {
	case own && supplied:
		// Otherwise staging's contract could enter production past its profile role.
		return TypeContract.refuse(UnauthorizedSigner, errors.New("was signed by rollcall itself; submit its profile instead"))
	case own && signer.KeyID != signer.Thumbprint:
		return TypeManifest.refuse(UnauthorizedSigner, document.Invalid("contract_signer_key_id",
			"%s is an alias for rollcall's contract key; name it %s", document.Quote(signer.KeyID), signer.Thumbprint))
	case !own && !supplied:
		return TypeManifest.refuse(Missing, document.Invalid("contract_signer_key_id",
			"%s is not a key of this rollcall; submit the contract that it signed", document.Quote(signer.KeyID)))
	default:
		return nil
	}
}

func (f ReleaseFiles) envelopes() map[Type]*document.Envelope {
	return map[Type]*document.Envelope{
		TypeManifest: f.Manifest, TypeProfile: f.Profile, TypeContract: f.Contract, TypeGoal: f.Goal, TypeEvaluation: f.Evaluation,
	}
}

// checkCanonical passes over a forgery, whose content no refusal may vouch for.
func (f ReleaseFiles) checkCanonical(policy *Policy) error {
	envelopes := f.envelopes()
	for _, t := range signedByRole {
		if e := envelopes[t]; e != nil {
			if _, forged := policy.authenticate(t, e); forged != nil {
				continue
			}
			if err := checkCanonical(t, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f ReleaseFiles) documents(refs *ReleaseRefs, policy *Policy) []Document {
	envelopes := f.envelopes()
	var documents []Document
	for _, doc := range refs.Documents() {
		if doc.Type == TypeAuthority {
			documents = append(documents, Document{Ref: doc.Ref, Bytes: f.Authority})
		} else if e := envelopes[doc.Type]; e != nil {
			documents = append(documents, signed(e, doc.Ref, policy.keys[doc.KeyID]))
		}
	}
	return documents
}
