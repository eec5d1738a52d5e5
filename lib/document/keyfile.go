package document

import (
	"bytes"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ParsePublicKey reads a JWK, a "PUBLIC KEY" in PEM, DER or base64, or the JSON of
// aws kms get-public-key. A key without a kid is named by its thumbprint.
func ParsePublicKey(file []byte) (Key, error) {
	if text, ok := objectIn(file); ok {
		return publicInJSON(text)
	}
	return publicInPKIX(file)
}

func publicInJSON(text []byte) (Key, error) {
	var other struct {
		PublicKey string         `json:"PublicKey"`
		KeyUsage  string         `json:"KeyUsage"`
		Keys      jsontext.Value `json:"keys"`
	}
	jwk := JWK{ID: unnamed}
	switch err := First(decodeTexts(text, &other), decodeTexts(text, &jwk)); {
	case err != nil:
		return Key{}, err
	case jwk.Type == "" && other.Keys != nil:
		return Key{}, errors.New("is a set of JWKs; keep one key in a file")
	case jwk.Type == "" && other.KeyUsage != "" && other.KeyUsage != "SIGN_VERIFY":
		return Key{}, Invalid("KeyUsage", `want "SIGN_VERIFY", got %s`, Quote(other.KeyUsage))
	case jwk.Type == "" && other.PublicKey != "":
		key, err := publicInPKIX([]byte(other.PublicKey))
		return key, Within("PublicKey", err)
	}
	key, err := jwk.Key()
	if err == nil && key.ID == unnamed {
		key.ID = key.Thumbprint()
	}
	return key, err
}

func publicInPKIX(file []byte) (Key, error) {
	block, err := keyBlock(file, publicType)
	if err != nil {
		return Key{}, err
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return Key{}, fmt.Errorf("is not a readable public key on Ed25519 or P-256: %w", err)
	}
	return NewKey(public)
}

const unnamed = "\x00unnamed"

// ParsePrivateKey reads a private JWK, or PKCS #8 or SEC 1 in PEM or DER. A key
// without a kid is named by its thumbprint.
func ParsePrivateKey(file []byte) (*PrivateKey, error) {
	raw, kid, err := parsePrivate(file)
	if err != nil {
		return nil, err
	}
	private, ok := raw.(crypto.Signer)
	if !ok {
		return nil, errNotPrivate
	}
	key, err := newPrivateKey(private, kid)
	if err != nil {
		return nil, err
	}
	// A JWK states both halves, and nothing else checks that they agree.
	if signature, err := key.Sign(context.Background(), nil); err != nil || !key.key.Verify(nil, signature) {
		return nil, errors.New("has private and public halves that do not match")
	}
	return key, nil
}

var errNotPrivate = errors.New("holds no private signing key; is it the public half?")

func parsePrivate(file []byte) (raw any, kid string, err error) {
	if text, ok := objectIn(file); ok {
		if _, err := publicInJSON(text); err == nil {
			return nil, "", errNotPrivate
		}
		var jwk JWK
		if err := decodeTexts(text, &jwk); err != nil {
			return nil, "", err
		}
		if _, _, err := jwk.public(); err != nil {
			return nil, "", err
		}
		raw, err = privateFromJWK(text)
		return raw, jwk.ID, err
	}
	block, err := keyBlock(file, privateType)
	if err != nil {
		return nil, "", err
	}
	switch block.Type {
	case privateType:
		raw, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case sec1Type:
		raw, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		return nil, "", fmt.Errorf("holds a %s; want an Ed25519 or P-256 PRIVATE KEY", Quote(block.Type))
	}
	if err != nil {
		return nil, "", fmt.Errorf("is not a readable private key on Ed25519 or P-256: %w", err)
	}
	return raw, "", nil
}

// objectIn returns the file's text, if that is a JSON object.
func objectIn(file []byte) ([]byte, bool) {
	text, err := Text(file)
	return text, err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}

// Marshal returns the key as a private JWK, which unlike PEM keeps its kid.
func (k *PrivateKey) Marshal() ([]byte, error) {
	jwk, err := privateToJWK(k.private, k.key.ID)
	if err != nil {
		return nil, err
	}
	return Indented(jwk)
}
