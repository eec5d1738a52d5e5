package author

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/transparency-dev/formats/log"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// What is known of a signature.
const (
	SignatureUnchecked = "not checked"
	SignatureValid     = "valid"
	SignatureInvalid   = "INVALID"
)

// Inspection is what a file holds. It never includes a private key.
type Inspection struct {
	Type      string         `json:"type"`
	SHA256    string         `json:"sha256,omitzero"`
	KeyID     string         `json:"key_id,omitzero"`
	Signature string         `json:"signature,omitzero"`
	Content   jsontext.Value `json:"content,omitzero"`

	// Fault is why a signed document would be refused whoever had signed it.
	Fault string `json:"fault,omitzero"`

	signedBy func(document.Key) bool
}

// Check tries the signature against key. Nobody has signed a key file.
func (i *Inspection) Check(key document.Key) {
	i.Signature = SignatureInvalid
	if i.signedBy != nil && i.signedBy(key) {
		i.Signature = SignatureValid
	}
}

// Inspect reads a signed document, a readback token, a checkpoint or a key.
func Inspect(file []byte) (*Inspection, error) {
	text, _ := document.Text(file) // only a key may be other than text
	text = bytes.TrimSpace(text)
	checkpoint, isCheckpoint := checkpointIn(text)
	switch {
	case bytes.Contains(text, []byte("payload_b64")) || bytes.Contains(text, []byte("signature_b64")):
		return inspectEnvelope(text)
	case isCheckpoint:
		return inspectCheckpoint(checkpoint)
	case bytes.HasPrefix(text, []byte("eyJ")):
		return inspectToken(text)
	}
	found, err := inspectKey(file)
	if errors.Is(err, document.ErrNoKey) || err != nil && bytes.Contains(text, []byte("schema_version")) {
		return nil, errors.New("is not a signed document, a readback token, a checkpoint or a key")
	}
	return found, err
}

func inspectEnvelope(text []byte) (*Inspection, error) {
	e, err := document.ParseEnvelope(text)
	if err != nil {
		return nil, err
	}
	label, _ := document.ReadLabel(e.Payload) // newDraft gives the fault
	found := &Inspection{
		Type: cmp.Or(string(trust.TypeOf(label.SchemaVersion)), "unknown"), SHA256: e.Digest(), KeyID: e.KeyID,
		Signature: SignatureUnchecked, signedBy: func(key document.Key) bool { return e.Verify(key) == nil },
	}
	if jsontext.Value(e.Payload).IsValid() {
		found.Content = e.Payload
	}
	if _, err := draftIn(e); err != nil {
		found.Fault = err.Error()
	}
	return found, nil
}

func inspectCheckpoint(text []byte) (*Inspection, error) {
	var checkpoint log.Checkpoint
	if _, err := checkpoint.Unmarshal(text); err != nil {
		return nil, err
	}
	return showing(&Inspection{Type: "checkpoint", Signature: SignatureUnchecked, signedBy: func(key document.Key) bool {
		_, err := ledger.OpenCheckpoint(text, key)
		return err == nil
	}}, map[string]any{"origin": checkpoint.Origin, "size": checkpoint.Size, "root": checkpoint.Hash})
}

func inspectToken(compact []byte) (*Inspection, error) {
	token, err := readback.ParseToken(compact)
	if err != nil {
		return nil, err
	}
	return showing(&Inspection{
		Type: "readback", SHA256: document.Digest(compact), KeyID: token.KeyID, Signature: SignatureUnchecked, signedBy: token.SignedBy,
	}, token.Claims)
}

func inspectKey(file []byte) (*Inspection, error) {
	if private, err := document.ParsePrivateKey(file); err == nil {
		return showing(&Inspection{Type: "private key", KeyID: private.Key().ID}, private.Key().JWK())
	} else if errors.Is(err, document.ErrEncrypted) {
		return nil, err
	}
	key, err := document.ParsePublicKey(file)
	if err != nil {
		return nil, err
	}
	return showing(&Inspection{Type: "public key", KeyID: key.ID}, key.JWK())
}

func showing(found *Inspection, content any) (*Inspection, error) {
	var err error
	found.Content, err = document.Canonical(content)
	return found, err
}
