package readback_test

import (
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// rewrite changes the JSON of one part of gate-0's token, and signs it again.
func (r *run) rewrite(token string, part int, old, replacement string) string {
	parts := strings.Split(token, ".")
	text := string(trusttest.Must(document.Base64URL.Decode([]byte(parts[part])))(r.T))
	parts[part] = document.Base64URL.Encode([]byte(documenttest.Replace(r.T, text, old, replacement)))
	input := parts[0] + "." + parts[1]
	return input + "." + document.Base64URL.Encode(trusttest.Must(r.Gates["gate-0"].SignES256([]byte(input)))(r.T))
}

func TestTokenSchemaIsClosed(t *testing.T) {
	const header, claims = 0, 1
	for _, c := range []struct {
		part                   int
		old, replacement, want string
	}{
		{claims, `{`, "{ \n", ""},
		{claims, `"aud":"b`, `"aud":"\u0062`, ""},
		{header, `ES256`, `none`, `gate-0 malformed_token: header: want alg "ES256"`},
		{header, `JWT`, `jwt`, `gate-0 malformed_token: header: want alg "ES256" and typ "JWT"`},
		{header, `,"typ":"JWT"`, ``, "gate-0 malformed_token: header.typ: is missing"},
		{header, `{`, `{"crit":["b64"],`, `gate-0 malformed_token: header: has an unknown member "crit"`},
		{header, `{`, `{"kid":"key-1",`, `header: has the member "kid" twice`},
		{claims, `{`, `{"verified":true,`, `gate-0 malformed_token: claims: has an unknown member "verified"`},
		{claims, `{`, `{"contract_state":"REVOKED",`, `gate-0 malformed_token: claims: has the member "contract_state" twice`},
		{claims, `"cert_id":"cert-1",`, ``, "gate-0 malformed_token: claims.cert_id: is missing"},
		{claims, `"cert-1"`, `null`, "claims.cert_id: want text"},
		{claims, `,"nbf"`, `.5,"nbf"`, "claims.iat: want a whole number"},
		{claims, `}`, `}{}`, "claims: has more text after its end"},
	} {
		t.Run(c.want, func(t *testing.T) {
			r := newRun(t)
			tokens := r.Tokens(nonce)
			tokens[0] = r.rewrite(tokens[0], c.part, c.old, c.replacement)
			r.wantFirst(tokens, c.want)
		})
	}
}

func TestMalformedTokenNamesItsGateWhereKeysAreShared(t *testing.T) {
	r := newRun(t)
	r.allowed["gate-1"] = []string{"key-0", "key-1"}
	tokens := r.Tokens(nonce)
	tokens[0] = r.rewrite(tokens[0], 1, `{`, `{"verified":true,`)
	r.wantFirst(tokens, "0 gate-0 malformed_token")
}

func TestCompactFormHasOneSpelling(t *testing.T) {
	r := newRun(t)
	tokens := r.Tokens(nonce)
	good := tokens[0]
	cut := strings.LastIndex(good, ".")
	for token, want := range map[string]string{
		"":                            "is not a compact JWT",
		good[:cut]:                    "is not a compact JWT",
		good + ".":                    "is not a compact JWT",
		" " + good:                    "header: is not unpadded base64url",
		good + "==":                   "gate-0 malformed_token: signature: is not unpadded",
		good + "\n":                   "gate-0 malformed_token: signature: is not unpadded",
		good[:cut+1]:                  "gate-0 bad_signature",
		good[:cut] + "=" + good[cut:]: "gate-0 malformed_token: claims: is not unpadded",
	} {
		tokens[0] = token
		r.wantFirst(tokens, want)
	}
}
