package trust

import (
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Revocation withdraws contracts and keys from one deployment.
type Revocation struct {
	Header
	Reason    string   `json:"reason"`
	Contracts []string `json:"contract_sha256s"`
	KeyIDs    []string `json:"key_ids"`
}

// Check applies every rule that needs no other document and no clock.
func (r *Revocation) Check() error {
	if len(r.Contracts)+len(r.KeyIDs) == 0 {
		return document.Invalid("", "names no contract and no key")
	}
	return document.First(
		r.check(RevocationSchema),
		document.CheckIdentifier("reason", r.Reason),
		document.CheckSet("contract_sha256s", r.Contracts, document.CheckDigest),
		document.CheckSet("key_ids", r.KeyIDs, document.CheckIdentifier),
	)
}

// Revoked is a revocation as it was judged on admission. It holds thumbprints,
// so that a key cannot return under another kid.
type Revoked struct {
	Ref
	Contracts   []string `json:"contract_sha256s"`
	Thumbprints []string `json:"key_thumbprints"`
	Voided      bool     `json:"voided,omitzero"` // by the admission's policy
}

// Revocations is every revocation of a deployment, oldest first.
type Revocations []Revoked

// CheckContract refuses a revoked contract.
func (rs Revocations) CheckContract(digest string) error {
	for _, r := range rs {
		if !r.Voided && slices.Contains(r.Contracts, digest) {
			return TypeContract.refuse(ContractRevoked, fmt.Errorf("%s was revoked by revocation %s", digest, r.SHA256))
		}
	}
	return nil
}

// CheckSigner refuses a document that a revoked key signed.
func (rs Revocations) CheckSigner(t Type, ref Ref) error {
	for _, r := range rs {
		if !r.Voided && slices.Contains(r.Thumbprints, ref.Thumbprint) {
			return t.distrust(KeyRevoked, fmt.Errorf("its signer %s was revoked by revocation %s", document.Quote(ref.KeyID), r.SHA256))
		}
	}
	return nil
}

// CheckRelease refuses a release whose contract, or any of whose signers, is revoked.
func (rs Revocations) CheckRelease(release *ReleaseRefs) error {
	if err := rs.CheckContract(release.Contract.SHA256); err != nil {
		return err
	}
	for _, doc := range release.Documents() {
		if err := rs.CheckSigner(doc.Type, doc.Ref); err != nil {
			return err
		}
	}
	return nil
}

// checkGates refuses an inventory that lets a gate attest with a revoked key.
func (rs Revocations) checkGates(inventory *Inventory) error {
	revoked := map[string]string{}
	for _, r := range rs {
		for _, thumbprint := range r.Thumbprints {
			if !r.Voided {
				revoked[thumbprint] = r.SHA256
			}
		}
	}
	if len(revoked) == 0 {
		return nil
	}
	for _, name := range inventory.names {
		for _, kid := range inventory.Instances[name].KeyIDs {
			if by, ok := revoked[inventory.keys[kid].Thumbprint()]; ok {
				return TypeInventory.refuse(KeyRevoked, document.Invalid("instances"+document.At(name),
					"its key %s was revoked by revocation %s", document.Quote(kid), by))
			}
		}
	}
	return nil
}

// under returns the revocations as a policy leaves them.
func (rs Revocations) under(policy *Policy) Revocations {
	marked := slices.Clone(rs)
	for i := range marked {
		marked[i].Voided = slices.Contains(policy.VoidedRevocations, marked[i].SHA256)
	}
	return marked
}
