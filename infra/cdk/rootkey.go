package cdk

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	errPrivate = errors.New("is private, and a template is no secret; give its public half")
	errKeyType = errors.New("is neither Ed25519 nor P-256")
)

// rootKeyPEM writes the key afresh, so that nothing else in its file can reach the template.
func rootKeyPEM(file string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), file)
	text = strings.TrimSpace(text)
	_, notDER := asn1.Unmarshal([]byte(file), new([]asn1.RawValue))
	decoded, notBase64 := base64.StdEncoding.DecodeString(strings.Trim(text, `"`))
	var key any
	switch {
	case notDER == nil:
		key, err = parseDER([]byte(file))
	case err != nil || strings.Contains(text, "\x00"):
		err = errors.New("is not text; save it as UTF-8")
	case text == "":
		err = errors.New("is missing; make one with rollcall keygen root, and give root.pub")
	case strings.Contains(text, "PRIVATE KEY"):
		err = errPrivate
	case strings.HasPrefix(text, "{"):
		key, err = parseJSON(text)
	case notBase64 == nil:
		key, err = parseDER(decoded)
	default:
		key, err = parsePEM(text)
	}
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), err
}

func parsePEM(text string) (any, error) {
	block, rest := pem.Decode([]byte(text))
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, errors.New("is neither a JWK nor a PEM PUBLIC KEY")
	}
	if second, _ := pem.Decode(rest); second != nil {
		return nil, errors.New("has more than one PEM block; give one key")
	}
	return parseDER(block.Bytes)
}

func parseDER(der []byte) (any, error) {
	key, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		return nil, fmt.Errorf("is unreadable as a public key: %w", err)
	}
	_, edwards := key.(ed25519.PublicKey)
	if ec, ok := key.(*ecdsa.PublicKey); edwards || ok && ec.Curve == elliptic.P256() {
		return key, nil
	}
	return nil, errKeyType
}

// parseJSON reads a JWK, or what aws kms get-public-key prints.
func parseJSON(text string) (any, error) {
	var jwk struct {
		Type    string  `json:"kty"`
		Curve   string  `json:"crv"`
		X       string  `json:"x"`
		Y       string  `json:"y"`
		Private *string `json:"d"`

		DER   []byte `json:"PublicKey"`
		Usage string `json:"KeyUsage"`
	}
	if err := json.Unmarshal([]byte(text), &jwk); err != nil {
		return nil, fmt.Errorf("is not a JWK: %w", err)
	}
	x, errX := base64.RawURLEncoding.DecodeString(jwk.X)
	y, errY := base64.RawURLEncoding.DecodeString(jwk.Y)
	switch kind := jwk.Type + " " + jwk.Curve; {
	case jwk.Private != nil:
		return nil, errPrivate
	case jwk.DER != nil && jwk.Usage != "" && jwk.Usage != "SIGN_VERIFY":
		return nil, errors.New("is a KMS key that is not for SIGN_VERIFY")
	case jwk.DER != nil:
		return parseDER(jwk.DER)
	case kind != "OKP Ed25519" && kind != "EC P-256":
		return nil, errKeyType
	case errX != nil || errY != nil || len(x) != 32:
		return nil, errors.New("has a coordinate that is not 32 bytes of base64url")
	case jwk.Type == "OKP":
		return ed25519.PublicKey(x), nil
	}
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, x, y))
	if err != nil {
		return nil, fmt.Errorf("is unreadable: %w", err)
	}
	return key, nil
}
