package trust

import (
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Revocation admits a revocation.
func (a *Admitter) Revocation(e *document.Envelope) (*Change, error) {
	// A revocation is judged once. It may have revoked its own signer since.
	if a.Current != nil && a.admittedBefore(e) {
		return nil, nil
	}
	policy, ref, err := a.authenticate(TypeRevocation, e)
	if err != nil {
		return nil, err
	}
	revocation, err := parseFor[Revocation](TypeRevocation, e, a.Deployment)
	if err != nil {
		return nil, err
	}
	if err := document.First(
		checkCanonical(TypeRevocation, e),
		TypeRevocation.refuse(OutsidePeriod, revocation.until("").Covers(a.Now)),
	); err != nil || slices.ContainsFunc(a.Current.Revocations, func(r Revoked) bool { return r.SHA256 == ref.SHA256 }) {
		return nil, err
	}
	thumbprints, err := a.resolve(revocation.KeyIDs, ref)
	if err != nil {
		return nil, err
	}
	next := a.next(TypeRevocation)
	added := Revoked{Ref: ref, Contracts: revocation.Contracts, Thumbprints: thumbprints}
	next.Revocations = append(slices.Clone(next.Revocations), added).under(policy)
	return a.change(next, signed(e, ref, policy.keys[ref.KeyID]))
}

func (a *Admitter) admittedBefore(e *document.Envelope) bool {
	digest := e.Digest()
	return slices.ContainsFunc(a.Current.Revocations, func(r Revoked) bool {
		if r.SHA256 != digest {
			return false
		}
		stored, err := a.Source.envelope(TypeRevocation, r.Ref)
		return err == nil && stored.KeyID == e.KeyID && slices.Equal(stored.Signature, e.Signature)
	})
}

// resolve binds kids to keys, none of which may be a root.
func (a *Admitter) resolve(kids []string, signer Ref) ([]string, error) {
	thumbprints, unknown, err := a.Current.Resolve(a.Source, kids)
	if err != nil {
		return nil, err
	}
	roots, err := a.Current.Roots(a.Source, a.Roots)
	if err != nil {
		return nil, unusable("the chain of roots", err)
	}
	for _, root := range roots.Current() {
		if slices.Contains(unknown, root.ID) || slices.Contains(slices.Concat(thumbprints, unknown), root.Thumbprint()) {
			return nil, TypeRevocation.refuse(ExceedsAuthority, document.Invalid("key_ids", "names a root key, which cannot be revoked"))
		}
	}
	// A restore must revoke keys that only the lost documents listed. So a root that
	// holds the role may name any key by its thumbprint.
	if HasKey(roots.Current(), signer.Thumbprint) && document.CheckSet("key_ids", unknown, checkThumbprint) == nil {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(thumbprints, unknown)))), nil
	}
	if len(unknown) > 0 {
		return nil, TypeRevocation.refuse(Misbound, document.Invalid("key_ids",
			"%s has never named a key in this deployment's policy or inventory", document.Quote(unknown[0])))
	}
	return thumbprints, nil
}
