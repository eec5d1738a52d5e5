package document_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func FuzzParseEnvelope(f *testing.F) {
	f.Add([]byte(envelope))
	f.Add([]byte(`{"signature_b64":"", "payload_b64":"\u0065w==", "key_id":"<é\u2028>"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := document.ParseEnvelope(data)
		if err != nil {
			documenttest.WantFitForEvidence(t, err)
			return
		}
		documenttest.WantError(t, document.CheckCanonical(e.Bytes()), "")
		documenttest.WantEqual(t, "read again", trusttest.Must(document.ParseEnvelope(e.Bytes()))(t), e)

		// The standard library must see just these members, each in its one spelling.
		var members map[string]string
		documenttest.WantError(t, json.Unmarshal(data, &members), "")
		encode := base64.StdEncoding.EncodeToString
		documenttest.WantEqual(t, "the members", members,
			map[string]string{"key_id": e.KeyID, "payload_b64": encode(e.Payload), "signature_b64": encode(e.Signature)})
	})
}

func TestAChangedEnvelopeNeverVerifiesWithAnotherPayload(t *testing.T) {
	w := trusttest.New(t)
	keys := []*document.PrivateKey{w.NewKey(document.P256, ""), w.NewKey(document.Ed25519, "")}
	for seed := range 300 {
		key, payload := keys[seed%2], rapid.SliceOf(rapid.Byte()).Example(seed)
		data := trusttest.Must(document.Seal(t.Context(), key, payload))(t).Bytes()
		e := trusttest.Must(document.ParseEnvelope(data))(t)
		documenttest.WantError(t, e.Verify(key.Key()), "")
		documenttest.WantEqual(t, "the payload", e.Payload, payload)

		data[rapid.IntRange(0, 1<<30).Example(seed)%len(data)] ^= 1 << (seed % 7)
		changed, err := document.ParseEnvelope(data)
		if err == nil && changed.Verify(key.Key()) == nil && (!bytes.Equal(changed.Payload, payload) || !bytes.Equal(changed.Signature, e.Signature)) {
			t.Fatalf("seed %d: %s verifies", seed, data)
		}
	}
}
