package readback_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func FuzzParseToken(f *testing.F) {
	token := strings.Split(trusttest.New(f).Tokens(nonce)[0], ".")
	decoded := func(part int) []byte { return trusttest.Must(document.Base64URL.Decode([]byte(token[part])))(f) }
	f.Add(decoded(0), decoded(1), token[2])
	f.Add([]byte(`{"alg":"none","kid":"k","typ":"JWT"}`), []byte(`{"sub":"a","sub":"b"}`), "")
	f.Fuzz(func(t *testing.T, header, claims []byte, signature string) {
		encode := base64.RawURLEncoding.EncodeToString
		parsed, err := readback.ParseToken([]byte(encode(header) + "." + encode(claims) + "." + signature))
		if err != nil {
			documenttest.WantFitForEvidence(t, err)
			_, err = document.Canonical([]string{parsed.KeyID, parsed.Claims.Instance}) // a record must hold them
			documenttest.WantError(t, err, "")
			return
		}
		// Whatever is accepted must mean the same to a lenient reader.
		var lenient readback.Claims
		var members map[string]string
		documenttest.WantError(t, document.First(json.Unmarshal(claims, &lenient), json.Unmarshal(header, &members)), "")
		documenttest.WantEqual(t, "the claims", parsed.Claims, lenient)
		documenttest.WantEqual(t, "the header", members, map[string]string{"alg": "ES256", "typ": "JWT", "kid": parsed.KeyID})
		raw, _ := base64.RawURLEncoding.DecodeString(signature)
		documenttest.WantEqual(t, "the signature's one spelling", encode(raw), signature)
	})
}

func TestATokenKeepsItsClaimsAndNoChangedOneVerifies(t *testing.T) {
	w := trusttest.New(t)
	key, text, number := w.Gates["gate-0"], rapid.StringN(0, 40, -1), rapid.Int64Range(-document.MaxInteger, document.MaxInteger)
	samples := rapid.Custom(func(t *rapid.T) readback.Claims {
		c := w.Claims(text.Draw(t, "sub"), text.Draw(t, "nonce"), w.Binding())
		c.Audience, c.JTI, c.ReleaseID = []byte(`["a"]`), text.Draw(t, "jti"), text.Draw(t, "release")
		c.IssuedAt, c.ExpiresAt = number.Draw(t, "iat"), number.Draw(t, "exp")
		return c
	})
	for seed := range 300 {
		claims := samples.Example(seed)
		token := []byte(trusttest.Must(readback.Sign(key, claims))(t))
		parsed := trusttest.Must(readback.ParseToken(token))(t)
		documenttest.WantEqual(t, "the claims", parsed.Claims, claims)
		documenttest.WantEqual(t, "signed", parsed.SignedBy(key.Key()), true)

		token[len(token)-1-rapid.IntRange(0, 1<<30).Example(seed)%len(token)] ^= 1 << (seed % 7)
		if changed, err := readback.ParseToken(token); err == nil && changed.SignedBy(key.Key()) {
			t.Fatalf("seed %d: %s verifies", seed, token)
		}
	}
}
