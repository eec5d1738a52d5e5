package document_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pemPair(t *testing.T, key crypto.Signer) (private, public string) {
	return armor("PRIVATE KEY", trusttest.Must(x509.MarshalPKCS8PrivateKey(key))(t)),
		armor("PUBLIC KEY", trusttest.Must(x509.MarshalPKIXPublicKey(key.Public()))(t))
}

func TestKeyFilesAsToolsWriteThem(t *testing.T) {
	ec := trusttest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	ecPrivate, ecPublic := pemPair(t, ec)
	edPrivate, edPublic := pemPair(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	sec1 := armor("EC PARAMETERS", []byte{6, 8, 42, 134, 72, 206, 61, 3, 1, 7}) + armor("EC PRIVATE KEY", trusttest.Must(x509.MarshalECPrivateKey(ec))(t))
	for name, pair := range map[string][2]string{
		"P-256":                 {ecPrivate, ecPublic},
		"Ed25519":               {edPrivate, edPublic},
		"SEC 1 with parameters": {sec1, ecPublic},
		"saved on Windows":      {"\uFEFF" + strings.ReplaceAll(ecPrivate, "\n", "\r\n"), string(utf16LE(ecPublic))},
	} {
		t.Run(name, func(t *testing.T) {
			private := trusttest.Must(document.ParsePrivateKey([]byte(pair[0])))(t)
			public := trusttest.Must(document.ParsePublicKey([]byte(pair[1])))(t)
			documenttest.WantEqual(t, "the kids", []string{private.Key().ID, public.ID}, []string{public.Thumbprint(), public.Thumbprint()})
			documenttest.WantError(t, trusttest.Must(document.Seal(t.Context(), private, []byte("{}")))(t).Verify(public), "")
		})
	}
}

func TestJWKFilesKeepTheKid(t *testing.T) {
	for _, algorithm := range algorithms {
		key := newKey(t, algorithm)
		want := key.Key().JWK()
		private := trusttest.Must(document.ParsePrivateKey(trusttest.Must(key.Marshal())(t)))(t)
		documenttest.WantEqual(t, "the private key", private.Key().JWK(), want)
		text := string(trusttest.Must(document.Canonical(want))(t))
		documenttest.WantEqual(t, "the public key", trusttest.Must(document.ParsePublicKey([]byte(text)))(t).JWK(), want)
		unnamed := trusttest.Must(document.ParsePublicKey([]byte(documenttest.Replace(t, text, `"kid":"k",`, ""))))(t)
		documenttest.WantEqual(t, "the default kid", unnamed.ID, key.Key().Thumbprint())
	}
}

func TestUnusableKeyFiles(t *testing.T) {
	_, publicRSA := pemPair(t, trusttest.Must(rsa.GenerateKey(rand.Reader, 1024))(t))
	private384, public384 := pemPair(t, trusttest.Must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))(t))
	key := newKey(t, document.P256)
	own, other := key.Key().JWK(), newKey(t, document.P256).Key().JWK()
	private := string(trusttest.Must(key.Marshal())(t))
	for text, want := range map[string]string{
		"":                    "is not a key in PEM or DER",
		`{"keys":[]}`:         "is a set of JWKs",
		public384 + public384: "holds 2 keys",
		public384[:90]:        "cut short",
		`{"PublicKey":"AA==","KeyUsage":"KEY_AGREEMENT"}`: `KeyUsage: want "SIGN_VERIFY"`,
		public384:                "got one on P-384",
		publicRSA:                "got an RSA key",
		private384:               `holds a "PRIVATE KEY"; want a PUBLIC KEY`,
		private:                  "d: is private key material",
		`{"kty":"RSA"}`:          `got kty "RSA"`,
		`{"kty":"EC","kid":7}`:   "kid: want text",
		armor("PUBLIC KEY", nil): "is not a readable public key",
	} {
		_, err := document.ParsePublicKey([]byte(text))
		documenttest.WantError(t, err, want)
	}
	for text, want := range map[string]string{
		private384:                          "got one on P-384",
		public384:                           "want a PRIVATE KEY",
		armor("ENCRYPTED PRIVATE KEY", nil): "is encrypted",
		string(trusttest.Must(document.Canonical(own))(t)):                   "is it the public half?",
		strings.Replace(private, own.X, own.Y, 1):                            "not a point on P-256",
		strings.NewReplacer(own.X, other.X, own.Y, other.Y).Replace(private): "halves that do not match",
	} {
		_, err := document.ParsePrivateKey([]byte(text))
		documenttest.WantError(t, err, want)
	}
}
