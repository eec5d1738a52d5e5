package trust

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// Head is rollcall's short-lived statement of a deployment's newest admission.
// It expires so that a gate notices when a revocation is being withheld from it.
type Head struct {
	Header
	ExpiresAt       document.Time `json:"expires_at"`
	Seq             int64         `json:"seq"`
	AdmissionSHA256 string        `json:"admission_sha256"`
}

// NewHead states that a is the newest admission at now.
func NewHead(a *Admission, now time.Time, lifetime time.Duration) *Head {
	return &Head{
		Header:    Header{HeadSchema, a.Deployment, document.TimeOf(now)},
		ExpiresAt: document.TimeOf(now.Add(lifetime)), Seq: a.Seq, AdmissionSHA256: a.digest,
	}
}

// ParseHead reads a head without authenticating it: the keys that may sign it
// are in the policy that it leads to.
func ParseHead(data []byte, d document.Deployment) (*Head, *document.Envelope, error) {
	e, err := document.ParseEnvelope(data)
	if err != nil {
		return nil, nil, TypeHead.distrust(Malformed, err)
	}
	head, err := parseFor[Head](TypeHead, e, d)
	return head, e, err
}

// Check applies every rule that needs no other document and no clock.
func (h *Head) Check() error {
	return document.First(
		h.check(HeadSchema),
		h.Period().Check(),
		document.CheckPositive("seq", h.Seq),
		document.CheckDigest("admission_sha256", h.AdmissionSHA256),
	)
}

// Period is when the head is valid.
func (h *Head) Period() document.Period { return h.until(h.ExpiresAt) }

// Due reports whether a quarter of the head's lifetime has passed.
func (h *Head) Due(now time.Time) bool {
	issued := h.IssuedAt.Instant()
	return now.Sub(issued) >= h.ExpiresAt.Instant().Sub(issued)/4
}

// Admission loads the admission that the head names.
func (h *Head) Admission(source Source) (*Admission, error) {
	a, err := LoadAdmission(source, h.Deployment, h.Seq)
	if err != nil {
		return nil, err
	}
	if a.digest != h.AdmissionSHA256 {
		return nil, a.broken(fmt.Errorf("its digest is %s, but the signed head has %s", a.digest, h.AdmissionSHA256))
	}
	return a, nil
}

// HeadSigners are the keys from which a reader takes a head. A gate has only the policy.
// The pipeline has only its own keys, since it skips the admissions that a head vouches
// for. An audit has both.
type HeadSigners struct {
	// Own are rollcall's contract keys. Even a revoked one signs, if there is no other,
	// since that is how gates learn of its revocation.
	Own []document.Key

	// Policy, if set, adds its keys of the role contract, unless they are revoked.
	Policy      *Policy
	Revocations Revocations
}

// Check refuses a head that none of the keys signed.
func (s HeadSigners) Check(e *document.Envelope) error {
	for _, key := range s.Own {
		if key.ID == e.KeyID && e.Verify(key) == nil {
			return nil
		}
	}
	if s.Policy == nil {
		return TypeHead.distrust(UnauthorizedSigner, errors.New("is not signed by a contract key of this rollcall"))
	}
	ref, err := s.Policy.authenticate(TypeHead, e)
	if err != nil {
		return err
	}
	return s.Revocations.CheckSigner(TypeHead, ref)
}
