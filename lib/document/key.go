package document

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"filippo.io/edwards25519"
	"github.com/go-json-experiment/json/jsontext"
)

// JWK is a public key as documents carry it.
type JWK struct {
	Open `json:"-"`

	ID        string `json:"kid"`
	Type      string `json:"kty"`
	Curve     string `json:"crv,omitzero"`
	X         string `json:"x,omitzero"`
	Y         string `json:"y,omitzero"`
	Algorithm string `json:"alg,omitzero"`
	Use       string `json:"use,omitzero"`

	// Private is declared so that its presence can be refused.
	Private jsontext.Value `json:"d,omitzero"`
}

// Key is a checked Ed25519 or P-256 public key, and the name it goes by.
type Key struct {
	ID     string
	public crypto.PublicKey
}

// Key checks the JWK and returns the key that it holds.
func (j *JWK) Key() (Key, error) {
	if j.Private != nil {
		return Key{}, Invalid("d", "is private key material; give the public key only")
	}
	if err := CheckIdentifier("kid", j.ID); err != nil {
		return Key{}, err
	}
	if j.Use != "" && j.Use != "sig" {
		return Key{}, Invalid("use", `want "sig", got %s`, Quote(j.Use))
	}
	public, algorithms, err := j.public()
	if err != nil {
		return Key{}, err
	}
	if j.Algorithm != "" && !slices.Contains(algorithms, j.Algorithm) {
		return Key{}, Invalid("alg", "want %q for this key, got %s", algorithms[0], Quote(j.Algorithm))
	}
	return Key{ID: j.ID, public: public}, nil
}

var (
	p256Algorithms    = []string{"ES256"}
	ed25519Algorithms = []string{"EdDSA", "Ed25519"}
)

func (j *JWK) public() (crypto.PublicKey, []string, error) {
	switch {
	case j.Type == "EC" && j.Curve == "P-256":
		var point [65]byte
		point[0] = 4
		if err := First(coordinate(point[1:33:33], "x", j.X), coordinate(point[33:], "y", j.Y)); err != nil {
			return nil, nil, err
		}
		public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point[:])
		if err != nil {
			return nil, nil, Invalid("", "x and y are not a point on P-256")
		}
		return public, p256Algorithms, nil
	case j.Type == "OKP" && j.Curve == "Ed25519":
		public := make(ed25519.PublicKey, ed25519.PublicKeySize)
		err := coordinate(public, "x", j.X)
		if err == nil {
			err = checkEd25519(public)
		}
		return public, ed25519Algorithms, err
	default:
		return nil, nil, Invalid("", "want an Ed25519 or P-256 key, got kty %s and crv %s", Quote(j.Type), Quote(j.Curve))
	}
}

func coordinate(into []byte, member, text string) error {
	raw, err := Base64URL.DecodeInto(into, []byte(text))
	if err != nil || len(raw) != len(into) {
		return Invalid(member, "want %d bytes in unpadded base64url", len(into))
	}
	return nil
}

// checkEd25519 refuses points of small order, under which anyone can sign, and
// second encodings of a point, under which a revoked key could return.
func checkEd25519(public ed25519.PublicKey) error {
	point, err := new(edwards25519.Point).SetBytes(public)
	if err != nil || !bytes.Equal(point.Bytes(), public) ||
		point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1 {
		return errors.New("is not a usable Ed25519 key")
	}
	return nil
}

// NewKey checks a public key and names it by its thumbprint.
func NewKey(public crypto.PublicKey) (Key, error) {
	switch public := public.(type) {
	case ed25519.PublicKey:
		if err := checkEd25519(public); err != nil {
			return Key{}, err
		}
	case *ecdsa.PublicKey:
		if _, err := public.Bytes(); err != nil || public.Curve != elliptic.P256() {
			return Key{}, fmt.Errorf("want an Ed25519 or P-256 key, got one on %s", public.Params().Name)
		}
	case *rsa.PublicKey:
		return Key{}, errors.New("want an Ed25519 or P-256 key, got an RSA key")
	default:
		return Key{}, errors.New("want an Ed25519 or P-256 key, got one of another kind")
	}
	key := Key{public: public}
	key.ID = key.Thumbprint()
	return key, nil
}

// Public returns an ed25519.PublicKey or an *ecdsa.PublicKey.
func (k Key) Public() crypto.PublicKey { return k.public }

// JWK returns the key as documents carry it.
func (k Key) JWK() JWK {
	switch public := k.public.(type) {
	case ed25519.PublicKey:
		return JWK{ID: k.ID, Type: "OKP", Curve: "Ed25519", X: Base64URL.Encode(public)}
	case *ecdsa.PublicKey:
		point, _ := public.Bytes() // every constructor has checked it
		return JWK{
			ID: k.ID, Type: "EC", Curve: "P-256", Algorithm: "ES256", Use: "sig",
			X: Base64URL.Encode(point[1:33]), Y: Base64URL.Encode(point[33:]),
		}
	default:
		return JWK{}
	}
}

// Verify reports whether signature is this key's, over message.
func (k Key) Verify(message, signature []byte) bool {
	switch public := k.public.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(public, message, signature)
	case *ecdsa.PublicKey:
		digest := sha256.Sum256(message)
		return ecdsa.VerifyASN1(public, digest[:], signature)
	default:
		return false
	}
}

// KeySet is a list of JWKs, checked and indexed by kid.
type KeySet map[string]Key

// NewKeySet refuses a bad key and a repeated kid.
func NewKeySet(jwks []JWK) (KeySet, error) {
	set := make(KeySet, len(jwks))
	keys, errs := make([]Key, len(jwks)), make([]error, len(jwks))
	OnAllCores(len(jwks), func(i int) { keys[i], errs[i] = jwks[i].Key() })
	for i, key := range keys {
		if errs[i] != nil {
			return nil, Within(At(i), errs[i])
		}
		if _, taken := set[key.ID]; taken {
			return nil, Invalid(At(i)+".kid", "%s names two keys", Quote(key.ID))
		}
		set[key.ID] = key
	}
	return set, nil
}
