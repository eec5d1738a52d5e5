package trust

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
)

// OpenPolicy checks an admission's policy back to the pinned roots. It opens one
// whose root has since been removed: call CheckInForce before relying on it.
func OpenPolicy(a *Admission, source Source, pinned []document.Key) (*Policy, error) {
	roots, err := a.Roots(source, pinned)
	if err != nil {
		return nil, err
	}
	e, err := source.envelope(TypePolicy, a.Policy.Ref)
	if err != nil {
		return nil, err
	}
	ref, err := byRoot(roots.ever(), e)
	if err != nil {
		return nil, err
	}
	policy, err := parseFor[Policy](TypePolicy, e, a.Deployment)
	if err != nil {
		return nil, err
	}
	ref.KeyID = a.Policy.KeyID // readers may know one root by different names
	policy.removed = roots.CheckPolicy(ref)
	same := a.Policy == VersionedRef{ref, policy.Version, policy.Epoch} &&
		slices.EqualFunc(a.Revocations, a.Revocations.under(policy), func(x, y Revoked) bool { return x.Voided == y.Voided })
	return policy, checkAdmitted(TypePolicy, same)
}

// OpenInventory checks an admitted inventory against the policy.
func (p *Policy) OpenInventory(admitted *InventoryRef, source Source) (*Inventory, error) {
	if admitted == nil {
		return nil, TypeInventory.refuse(Missing, errors.New("none has been submitted"))
	}
	e, err := source.envelope(TypeInventory, admitted.Ref)
	if err != nil {
		return nil, err
	}
	// An inventory is large, so it is hashed on one core while another parses it.
	var ref Ref
	var inventory *Inventory
	var distrusted error
	fanout.All(2, func(i int) {
		if i == 0 {
			inventory, err = parseFor[Inventory](TypeInventory, e, p.Deployment)
		} else {
			ref, distrusted = p.authenticate(TypeInventory, e)
		}
	})
	if err := document.First(distrusted, err); err != nil {
		return nil, err
	}
	return inventory, checkAdmitted(TypeInventory, ref == admitted.Ref && inventory.Version == admitted.Version)
}

// OpenRelease checks an admitted release against the policy.
func (p *Policy) OpenRelease(admitted *ReleaseRefs, source Source) (*Release, error) {
	files, err := source.ReleaseFiles(admitted)
	if err != nil {
		return nil, err
	}
	release, err := p.checkRelease(files)
	if err != nil {
		return nil, err
	}
	release.Refs.Manifest.Epoch = admitted.Manifest.Epoch
	return release, checkAdmitted(TypeManifest, sameRelease(release.Refs, *admitted))
}

// ReleaseFiles reads a release's stored documents, and checks none.
func (source Source) ReleaseFiles(refs *ReleaseRefs) (ReleaseFiles, error) {
	var files ReleaseFiles
	into := map[Type]**document.Envelope{
		TypeManifest: &files.Manifest, TypeProfile: &files.Profile, TypeContract: &files.Contract, TypeGoal: &files.Goal,
		TypeEvaluation: &files.Evaluation,
	}
	for _, doc := range refs.Documents() {
		var err error
		if doc.Type == TypeAuthority {
			files.Authority, err = source(doc.Key())
		} else {
			*into[doc.Type], err = source.envelope(doc.Type, doc.Ref)
		}
		if err != nil {
			return files, err
		}
	}
	return files, nil
}

// CheckPublished reads the contract back from where gates fetch it.
func (r *Release) CheckPublished(source Source) error {
	return CheckPublished(source, r.Refs.Contract, r.Signer)
}

// CheckPublished refuses a publication that is not the contract ref, signed by key.
func CheckPublished(source Source, ref Ref, key document.Key) error {
	where := ContractKey(ref.SHA256, ref.KeyID)
	data, err := source(where)
	if err != nil {
		return fmt.Errorf("reading back the published contract: %w", err)
	}
	if err := StoredAs(data, ref, key); err != nil {
		return TypeContract.distrust(BadSignature, fmt.Errorf("%s: %w", where, err))
	}
	return nil
}
