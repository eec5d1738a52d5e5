package trust

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// MaxRotationBytes bounds a stored root document with its signatures.
const MaxRotationBytes = 1 << 20

// RootRef names a root document. The zero value stands for the pinned roots.
type RootRef struct {
	Version int64  `json:"version"`
	SHA256  string `json:"sha256"`
}

// Rotation is a root document as it was admitted.
type Rotation struct {
	Root      *Root
	Ref       RootRef
	Time      document.Time
	Submitter string
	Bytes     []byte // what is stored under RootKey

	envelopes []*document.Envelope
}

// storedRotation holds one payload twice where two keys had to sign it.
type storedRotation struct {
	SchemaVersion string           `json:"schema_version"`
	Time          document.Time    `json:"time"`
	Submitter     string           `json:"submitter"`
	Envelopes     []jsontext.Value `json:"envelopes"`
}

func parseRotation(data []byte) (*Rotation, error) {
	if len(data) > MaxRotationBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", MaxRotationBytes>>20)
	}
	var stored storedRotation
	if err := document.Decode(data, &stored); err != nil {
		return nil, err
	}
	if n := len(stored.Envelopes); n < 1 || n > 2*maxRoots {
		return nil, document.Invalid("envelopes", "want 1 to %d, got %d", 2*maxRoots, n)
	}
	r := &Rotation{Time: stored.Time, Submitter: stored.Submitter, Bytes: data}
	for i, raw := range stored.Envelopes {
		e, err := document.ParseEnvelope(raw)
		if err == nil && i > 0 && e.Digest() != r.envelopes[0].Digest() {
			err = errors.New("has another payload than the first")
		}
		if err != nil {
			return nil, document.Within("envelopes"+document.At(i), err)
		}
		r.envelopes = append(r.envelopes, e)
	}
	var err error
	if r.Root, err = document.Parse[Root](r.envelopes[0].Payload); err != nil {
		return nil, err
	}
	r.Ref = RootRef{r.Root.Version, r.envelopes[0].Digest()}
	return r, document.First(document.CheckSchema(stored.SchemaVersion, RotationSchema), r.Time.Check("time"))
}

// signedBy returns the envelopes that the keys signed, one for each key.
func signedBy(keys []document.Key, envelopes []*document.Envelope) (signed []*document.Envelope) {
	for _, key := range keys {
		if i := slices.IndexFunc(envelopes, func(e *document.Envelope) bool { return e.Verify(key) == nil }); i >= 0 {
			signed = append(signed, &document.Envelope{Payload: envelopes[i].Payload, Signature: envelopes[i].Signature, KeyID: key.ID})
		}
	}
	return signed
}

// Admit judges a root document, given as one envelope for each signer. It returns
// nil for one that the chain has already.
func (c Roots) Admit(envelopes []*document.Envelope, now time.Time, submitter string) (*Rotation, error) {
	first := envelopes[0]
	digest := first.Digest()
	admitted := slices.ContainsFunc(c.Rotations, func(r *Rotation) bool { return r.Ref.SHA256 == digest })
	if admitted && signedBy(c.ever(), envelopes) != nil {
		return nil, nil
	}
	signed := signedBy(c.Current(), envelopes)
	if signed == nil {
		return nil, TypeRoot.distrust(BadSignature, errNoRoot)
	}
	root, err := document.Parse[Root](first.Payload)
	if err != nil {
		return nil, TypeRoot.refuse(Malformed, err)
	}
	added := slices.DeleteFunc(slices.Clone(root.roots), func(k document.Key) bool { return HasKey(c.Current(), k.Thumbprint()) })
	stored := storedRotation{SchemaVersion: RotationSchema, Time: document.TimeOf(now), Submitter: submitter}
	for _, e := range append(signed, signedBy(added, envelopes)...) {
		stored.Envelopes = append(stored.Envelopes, e.Bytes())
	}
	data, err := document.Canonical(stored)
	if err != nil {
		return nil, err
	}
	rotation, err := parseRotation(data)
	if err != nil {
		return nil, TypeRoot.refuse(Malformed, err)
	}
	if err := document.First(
		checkCanonical(TypeRoot, first),
		c.checkNext(rotation),
		TypeRoot.refuse(OutsidePeriod, document.Period{StartMember: "issued_at", Start: root.IssuedAt}.Covers(now)),
	); err != nil {
		return nil, err
	}
	return rotation, nil
}

// checkNext applies all rules but that an old root has signed r.
func (c Roots) checkNext(r *Rotation) error {
	newest := c.Ref()
	if r.Root.Version != newest.Version+1 {
		return TypeRoot.refuse(StaleVersion, document.Invalid("version", "is %d, but the next is %d", r.Root.Version, newest.Version+1))
	}
	if signedBy(r.Root.roots, r.envelopes) == nil {
		return TypeRoot.refuse(Missing, errors.New("none of the roots that it lists has signed it; submit a copy that one has, in the same call"))
	}
	err := document.CheckEqual("prev", r.Root.Prev, "the version before", newest.SHA256)
	if prev := c.Newest(); prev != nil {
		err = document.First(err, r.Root.keepsLedger(prev))
	}
	return TypeRoot.refuse(Misbound, err)
}

// LedgerKeysIn returns the ledger keys that a stored root document lists. It checks no signature.
func LedgerKeysIn(stored []byte) ([]document.Key, error) {
	r, err := parseRotation(stored)
	if err != nil {
		return nil, err
	}
	return r.Root.ledgerKeys, nil
}
