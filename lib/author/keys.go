package author

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/lib/document"
)

// CreateKey makes a key and writes it to stem.key and stem.pub. Unless kid is
// given, it is the stem's last element and part of the thumbprint, so that a
// replacement never takes the name of the key that it replaces.
func CreateKey(stem string, algorithm document.Algorithm, kid string) (*document.PrivateKey, error) {
	key, err := document.GenerateKey(algorithm, kid)
	if err == nil && kid == "" {
		key, err = key.Named(filepath.Base(stem) + "-" + key.Key().ID[:8])
	}
	if err != nil {
		return nil, err
	}
	private, err := key.Marshal()
	if err != nil {
		return nil, err
	}
	if err := CreateFile(stem+".key", private, 0o600); err != nil {
		return nil, err
	}
	if err := CreatePublicKey(stem+".pub", key.Key()); err != nil {
		return nil, errors.Join(err, os.Remove(stem+".key"))
	}
	return key, nil
}

// CreatePublicKey writes a public key as a JWK.
func CreatePublicKey(path string, key document.Key) error {
	public, err := document.Indented(key.JWK())
	if err != nil {
		return err
	}
	return CreateFile(path, public, 0o644)
}

// ReadPublicKey reads a file in any form that document.ParsePublicKey takes.
func ReadPublicKey(path string) (document.Key, error) {
	return ParseBytes(path, document.ParsePublicKey)
}

// ReadPrivateKey reads a JWK, PEM or DER file. A kid replaces the file's own.
func ReadPrivateKey(path, kid string) (*document.PrivateKey, error) {
	key, err := ParseBytes(path, document.ParsePrivateKey)
	if err != nil {
		return nil, err
	}
	return key.Named(kid)
}

// holdsPrivateKey also finds keys that rollcall cannot use: RSA, encrypted, damaged.
func holdsPrivateKey(path string) bool {
	const largestKeyFile = 64 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestKeyFile {
		return false
	}
	file, _ := ReadFile(path) // what cannot be read holds nothing
	text, _ := document.Text(file)
	_, signing := document.ParsePrivateKey(file)
	_, other := document.PrivateKeyPEM(file)
	return signing == nil || other == nil || errors.Is(other, document.ErrEncrypted) || bytes.Contains(text, []byte("PRIVATE KEY-----\n"))
}
