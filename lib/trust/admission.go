package trust

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Ref names a stored document and its signer. An authority envelope has none.
type Ref struct {
	SHA256     string `json:"sha256"`
	KeyID      string `json:"key_id,omitzero"`
	Thumbprint string `json:"key_thumbprint,omitzero"`
}

// TypedRef is a Ref with its document's type.
type TypedRef struct {
	Type Type `json:"type"`
	Ref
}

// VersionedRef is a Ref with the floor that its document sets.
type VersionedRef struct {
	Ref
	Version int64 `json:"version"`
	Epoch   int64 `json:"epoch"` // the policy's, when the document was admitted
}

// InventoryRef adds the digest of the inventory's canonical jwks member.
type InventoryRef struct {
	VersionedRef
	JWKSSHA256 string `json:"jwks_sha256"`
}

// ReleaseRefs names the documents of one release.
type ReleaseRefs struct {
	ReleaseID string       `json:"release_id"`
	Manifest  VersionedRef `json:"manifest"`
	Contract  Ref          `json:"contract"`
	Profile   *Ref         `json:"profile,omitzero"` // absent where a signed contract was reused
	Authority *Ref         `json:"authority_envelope,omitzero"`
	Goal      *Ref         `json:"goal_manifest,omitzero"`

	Evaluation *Ref `json:"evaluation,omitzero"`
}

// Documents lists the release's documents.
func (r *ReleaseRefs) Documents() []TypedRef {
	refs := []TypedRef{{TypeManifest, r.Manifest.Ref}, {TypeContract, r.Contract}}
	add := func(t Type, ref *Ref) {
		if ref != nil {
			refs = append(refs, TypedRef{t, *ref})
		}
	}
	add(TypeProfile, r.Profile)
	add(TypeAuthority, r.Authority)
	add(TypeGoal, r.Goal)
	add(TypeEvaluation, r.Evaluation)
	return refs
}

// Admission is one change to a deployment, and its whole set of documents after it.
type Admission struct {
	SchemaVersion string `json:"schema_version"`
	document.Deployment
	Seq       int64         `json:"seq"`  // from 1
	Prev      string        `json:"prev"` // the digest of admission Seq-1, or empty
	Time      document.Time `json:"time"`
	Change    Type          `json:"change"`
	Submitter string        `json:"submitter"`

	Root        RootRef       `json:"root,omitzero"` // absent until the first root document
	Policy      VersionedRef  `json:"policy"`
	Inventory   *InventoryRef `json:"inventory,omitzero"`
	Releases    []ReleaseRefs `json:"releases"` // the manifest's, then those in its overlap
	Revocations Revocations   `json:"revocations"`

	// Replaced are earlier signatures of current documents, which may not return.
	Replaced []TypedRef `json:"replaced_signatures,omitzero"`

	digest string
}

// LoadAdmission reads a deployment's admission number seq.
func LoadAdmission(source Source, d document.Deployment, seq int64) (*Admission, error) {
	data, err := source(AdmissionKey(d, seq))
	if err != nil {
		return nil, fmt.Errorf("reading admission %d: %w", seq, err)
	}
	return ParseAdmission(data, d, seq)
}

// ParseAdmission reads the object stored as a deployment's admission number seq.
func ParseAdmission(data []byte, d document.Deployment, seq int64) (*Admission, error) {
	a := &Admission{digest: document.Digest(data)}
	err := document.Decode(data, a)
	if err == nil {
		err = document.First(document.CheckSchema(a.SchemaVersion, AdmissionSchema), a.Time.Check("time"), a.checkRefs())
	}
	if err = document.UnlessNewer(err, data, AdmissionSchema); err == nil && (a.Deployment != d || a.Seq != seq) {
		err = fmt.Errorf("it says that it is number %d of %s", a.Seq, a.Deployment)
	}
	if err != nil {
		return nil, TypeAdmission.distrust(BrokenChain, fmt.Errorf("number %d: %w", seq, err))
	}
	return a, nil
}

// checkRefs comes before anything makes an object's key out of a ref.
func (a *Admission) checkRefs() error {
	var errs []error
	for _, ref := range slices.Concat(a.Documents(), a.Replaced) {
		err := document.CheckDigest("sha256", ref.SHA256)
		if ref.Type != TypeAuthority || ref.Thumbprint != "" {
			err = document.First(err, checkThumbprint("key_thumbprint", ref.Thumbprint))
		}
		errs = append(errs, document.Within(string(ref.Type), err))
	}
	for _, r := range a.Revocations {
		for _, digest := range r.Contracts {
			errs = append(errs, document.CheckDigest("revocations.contract_sha256s", digest))
		}
		for _, thumbprint := range r.Thumbprints {
			errs = append(errs, checkThumbprint("revocations.key_thumbprints", thumbprint))
		}
	}
	if a.Inventory != nil {
		errs = append(errs, document.CheckDigest("inventory.jwks_sha256", a.Inventory.JWKSSHA256))
	}
	if a.Root != (RootRef{}) {
		errs = append(errs, document.CheckDigest("root.sha256", a.Root.SHA256))
	}
	if a.Prev != "" {
		errs = append(errs, document.CheckDigest("prev", a.Prev))
	}
	return document.First(errs...)
}

func checkThumbprint(member, value string) error {
	if sum, err := document.Base64URL.Decode([]byte(value)); err != nil || len(sum) != sha256.Size {
		return document.Invalid(member, "want an RFC 7638 thumbprint, got %s", document.Quote(value))
	}
	return nil
}

// Digest is the SHA-256 of the stored admission.
func (a *Admission) Digest() string { return a.digest }

// Documents lists every document that the admission names.
func (a *Admission) Documents() []TypedRef {
	refs := []TypedRef{{TypePolicy, a.Policy.Ref}}
	if a.Inventory != nil {
		refs = append(refs, TypedRef{TypeInventory, a.Inventory.Ref})
	}
	for i := range a.Releases {
		refs = append(refs, a.Releases[i].Documents()...)
	}
	for _, r := range a.Revocations {
		refs = append(refs, TypedRef{TypeRevocation, r.Ref})
	}
	return refs
}

// Release returns the release with that id, or nil.
func (a *Admission) Release(id string) *ReleaseRefs {
	for i := range a.Releases {
		if a.Releases[i].ReleaseID == id {
			return &a.Releases[i]
		}
	}
	return nil
}

// HeldTo returns the release that a gate must attest: the one that its inventory gives
// it, or else the manifest's. The admission must have a release.
func (a *Admission) HeldTo(gate Instance) *ReleaseRefs {
	return cmp.Or(a.Release(gate.Release(a.Releases[0].ReleaseID)), &a.Releases[0])
}
