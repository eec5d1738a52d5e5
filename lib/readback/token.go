// Package readback makes and judges the signed tokens by which gates prove what
// they hold. It does no I/O and reads no clock.
//
// A readback is a compact ES256 JWT whose header is exactly alg, typ and kid,
// and whose claims are exactly those of [Claims]. Many byte strings verify as
// one token, so a replay is known by its jti and never by its digest.
package readback

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Fixed parts of the protocol.
const (
	Path          = "/v1/behavior-contract-readback"
	Audience      = "behavior-contract-release"
	Active        = "ACTIVE"
	EngineAltered = "ENGINE_ALTERED" // the state of a gate that has found tampering
	MaxTokenBytes = 16 << 10
)

// Binding is what a gate must be holding.
type Binding struct {
	AgentID            string `json:"agent_id"`
	AgentReleaseDigest string `json:"agent_release_digest"`
	CertID             string `json:"cert_id"`
	ContractSHA256     string `json:"contract_sha256"`
	ContractSignerID   string `json:"contract_signer_key_id"`
	PolicyVersion      string `json:"policy_version"`
	ReleaseID          string `json:"release_id"`
}

// Claims are a gate's statement of what it holds, in answer to one challenge.
type Claims struct {
	Issuer    string         `json:"iss"`
	Audience  jsontext.Value `json:"aud"` // text, or a list of it
	Instance  string         `json:"sub"`
	JTI       string         `json:"jti"`
	IssuedAt  int64          `json:"iat"`
	NotBefore int64          `json:"nbf"`
	ExpiresAt int64          `json:"exp"`
	Nonce     string         `json:"nonce"`
	Binding
	State string `json:"contract_state"`
}

type header struct {
	Algorithm string `json:"alg"`
	KeyID     string `json:"kid"`
	Type      string `json:"typ"`
}

var quotedAudience = jsontext.Value(`"` + Audience + `"`)

// Sign returns the claims as a token, filling in the audience where it is unset.
func Sign(key *document.PrivateKey, claims Claims) (string, error) {
	if claims.Audience == nil {
		claims.Audience = quotedAudience
	}
	head, err := json.Marshal(header{"ES256", key.Key().ID, "JWT"})
	if err != nil {
		return "", err
	}
	body, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	input := document.Base64URL.Encode(head) + "." + document.Base64URL.Encode(body)
	signature, err := key.SignES256([]byte(input))
	if err != nil {
		return "", err
	}
	return input + "." + document.Base64URL.Encode(signature), nil
}

// Token is a readback that has been read but not yet believed.
type Token struct {
	KeyID  string
	Claims Claims

	input, signature []byte
}

// ParseToken reads the compact form strictly. On an error, the token holds
// whatever had been read, which may serve to name the gate.
func ParseToken(compact []byte) (*Token, error) {
	t := &Token{}
	if len(compact) > MaxTokenBytes {
		return t, document.Invalid("", "is %d bytes long; the limit is %d", len(compact), MaxTokenBytes)
	}
	if bytes.Count(compact, dot) != 2 {
		return t, document.Invalid("", "is not a compact JWT of three parts")
	}
	head, rest, _ := bytes.Cut(compact, dot)
	body, signature, _ := bytes.Cut(rest, dot)
	t.input = compact[:len(head)+1+len(body)]

	var h header
	if err := decodePart(head, &h); err != nil {
		t.KeyID = glean(head, "kid")
		return t, document.Within("header", err)
	}
	t.KeyID = h.KeyID
	if h.Algorithm != "ES256" || h.Type != "JWT" {
		return t, document.Invalid("header", `want alg "ES256" and typ "JWT", got %s and %s`,
			document.Quote(h.Algorithm), document.Quote(h.Type))
	}
	if err := decodePart(body, &t.Claims); err != nil {
		t.Claims.Instance = glean(body, "sub")
		return t, document.Within("claims", err)
	}
	var err error
	if t.signature, err = document.Base64URL.Decode(signature); err != nil {
		return t, document.Invalid("signature", "is not unpadded base64url")
	}
	return t, nil
}

// SignedBy reports whether the token's signature is key's.
func (t *Token) SignedBy(key document.Key) bool { return key.VerifyES256(t.input, t.signature) }

var dot = []byte{'.'}

var scratch = sync.Pool{New: func() any { return new([MaxTokenBytes]byte) }}

func decodePart(part []byte, v any) error {
	buffer := scratch.Get().(*[MaxTokenBytes]byte) //nolint:errcheck // the pool holds nothing else
	defer scratch.Put(buffer)
	data, err := document.Base64URL.DecodeInto(buffer[:], part)
	if err != nil {
		return document.Invalid("", "is not unpadded base64url")
	}
	return document.Decode(data, v)
}

// glean reads one member of a part that was refused, or returns "".
func glean(part []byte, name string) string {
	var members map[string]any
	data, _ := document.Base64URL.Decode(part)
	_ = json.Unmarshal(data, &members) // what came before the fault is kept
	text, _ := members[name].(string)
	return text
}

func (c *Claims) hasAudience() bool {
	if bytes.Equal(c.Audience, quotedAudience) {
		return true
	}
	list := c.Audience
	if list.Kind() != '[' {
		list = slices.Concat([]byte("["), list, []byte("]"))
	}
	var audiences []string
	return document.Decode(list, &audiences) == nil && slices.Contains(audiences, Audience)
}
