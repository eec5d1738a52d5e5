package document

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
)

// MaxFileBytes bounds a signed document. An inventory of 100,000 gates with
// ARNs for names takes about half of it.
const MaxFileBytes = 96 << 20

// Envelope is a signed document. Nothing in it is trusted until Verify passes.
type Envelope struct {
	KeyID     string `json:"key_id"`
	Payload   []byte `json:"payload_b64"`
	Signature []byte `json:"signature_b64"`
}

// ParseEnvelope reads an envelope, but not the payload inside it.
func ParseEnvelope(data []byte) (*Envelope, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	e := new(Envelope)
	if err := Decode(data, e); err != nil {
		return nil, err
	}
	if err := CheckIdentifier("key_id", e.KeyID); err != nil {
		return nil, err
	}
	return e, nil
}

// ParsePayload parses the document in an envelope. It checks no signature, so it is
// for bytes that are vouched for otherwise, as by their digest.
func ParsePayload[T any, P interface {
	*T
	Schema
}](envelope []byte) (*T, error) {
	e, err := ParseEnvelope(envelope)
	if err != nil {
		return nil, err
	}
	return Parse[T, P](e.Payload)
}

// Seal signs payload. It checks the signature, since a remote signer may be
// pointed at another key, and what is published cannot be taken back.
func Seal(ctx context.Context, signer Signer, payload []byte) (*Envelope, error) {
	signature, err := signer.Sign(ctx, payload)
	if err != nil {
		return nil, fmt.Errorf("signing with %s: %w", Quote(signer.Key().ID), err)
	}
	envelope := &Envelope{Payload: payload, Signature: signature, KeyID: signer.Key().ID}
	return envelope, envelope.Verify(signer.Key())
}

// SealValue signs the canonical form of v.
func SealValue(ctx context.Context, signer Signer, v any) (*Envelope, error) {
	payload, err := Canonical(v)
	if err != nil {
		return nil, err
	}
	return Seal(ctx, signer, payload)
}

// Bytes returns the envelope as canonical JSON.
func (e *Envelope) Bytes() []byte {
	// The members are in order and the kid is valid UTF-8, so this cannot fail.
	data, _ := json.Marshal(e)
	return data
}

// Digest is the digest of the payload.
func (e *Envelope) Digest() string { return Digest(e.Payload) }

// Verify refuses an envelope that key did not sign.
func (e *Envelope) Verify(key Key) error {
	if !key.Verify(e.Payload, e.Signature) {
		return Invalid("signature_b64", "is not a signature of this payload by the key %s", Quote(key.ID))
	}
	return nil
}

// Label is what a payload says of itself. It serves to find the key and the
// schema that will judge the payload, and for nothing else.
type Label struct {
	SchemaVersion string `json:"schema_version"`
	Deployment

	// GoalSchemaVersion is where a goal manifest names its type.
	GoalSchemaVersion string `json:"manifest_schema_version"`
}

// ReadLabel finds the label in a payload of any type.
func ReadLabel(payload []byte) (Label, error) {
	var label Label
	if err := decodeTexts(payload, &label); err != nil {
		return label, err
	}
	if label.SchemaVersion == "" {
		label.SchemaVersion = label.GoalSchemaVersion
	}
	if label.SchemaVersion == "" {
		return label, Invalid("schema_version", "is missing")
	}
	return label, nil
}
