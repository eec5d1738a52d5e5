package document_test

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const envelope = `{"key_id":"k","payload_b64":"e30=","signature_b64":"AAEC"}`

func TestParseEnvelope(t *testing.T) {
	e := trusttest.Must(document.ParseEnvelope([]byte(strings.ReplaceAll(envelope, ",", ",\r\n\t"))))(t)
	documenttest.WantEqual(t, "the envelope", e, &document.Envelope{Payload: []byte("{}"), Signature: []byte{0, 1, 2}, KeyID: "k"})
	documenttest.WantEqual(t, "its bytes", string(e.Bytes()), envelope)
	for _, c := range [][3]string{
		{`"key_id":"k",`, ``, "key_id: is missing"},
		{`"k"`, `""`, "key_id: must not be blank"},
		{`{`, `{"verified":true,`, `unknown member "verified"`},
		{`{`, `{"key_id":"j",`, `has the member "key_id" twice`},
		{`e30=`, `e30`, "payload_b64: is not standard base64"},
		{`e30=`, `e3\n0=`, "payload_b64: is not standard base64: it has line breaks"},
		{`AAEC`, `AA_C`, "signature_b64: is not standard base64"},
	} {
		_, err := document.ParseEnvelope([]byte(documenttest.Replace(t, envelope, c[0], c[1])))
		documenttest.WantError(t, err, c[2])
	}
}

func TestEnvelopeBindsPayloadAndKey(t *testing.T) {
	const forged = "signature_b64: is not a signature of this payload"
	for _, algorithm := range algorithms {
		key := newKey(t, algorithm)
		e := trusttest.Must(document.SealValue(t.Context(), key, sample{Name: "a"}))(t)
		documenttest.WantError(t, e.Verify(key.Key()), "")
		documenttest.WantEqual(t, "the digest", e.Digest(), document.Digest([]byte(`{"name":"a"}`)))
		for _, other := range []document.Key{{}, newKey(t, document.Ed25519).Key(), newKey(t, document.P256).Key()} {
			documenttest.WantError(t, e.Verify(other), forged)
		}
		for _, part := range [][]byte{e.Payload, e.Signature} {
			for i := range part {
				part[i] ^= 1
				documenttest.WantError(t, e.Verify(key.Key()), forged)
				part[i] ^= 1
			}
		}
	}
}

// misdirected signs with a key other than the one that it shows.
type misdirected struct {
	*document.PrivateKey
	shown document.Key
}

func (m misdirected) Key() document.Key { return m.shown }

func TestSealChecksItsSigner(t *testing.T) {
	_, err := document.Seal(t.Context(), misdirected{newKey(t, document.P256), newKey(t, document.P256).Key()}, nil)
	documenttest.WantError(t, err, "is not a signature of this payload")
}

func TestReadLabel(t *testing.T) {
	for payload, want := range map[string]string{
		`{"schema_version":"s","other":null}`: "",
		`{"manifest_schema_version":"s"}`:     "",
		`{}`:                                  "schema_version: is missing",
		`[]`:                                  "want an object",
		`{"schema_version":"s","agent_id":1}`: "agent_id: want text",
		`{"schema_version":"s","schema_version":"t"}`: `has the member "schema_version" twice`,
	} {
		label, err := document.ReadLabel([]byte(payload))
		if documenttest.WantError(t, err, want); err == nil {
			documenttest.WantEqual(t, "the type", label.SchemaVersion, "s")
		}
	}
}
