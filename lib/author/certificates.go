package author

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
)

// The names in the certificates that CreateTLS issues, and of their files.
const (
	VerifierName  = "verifier"
	CollectorName = "collector"
	GateName      = "gate"
	MirrorName    = "mirror"

	authorityName = "ca"
)

// ReadCertificates returns a file's certificates as PEM, and nothing else in it.
func ReadCertificates(path string) (string, error) {
	bundle, err := ParseBytes(path, document.CertificatesPEM)
	return string(bundle), err
}

// ReadIdentity reads a certificate chain and its key as PEM. One file may hold both.
func ReadIdentity(certificatePath, keyPath string) (pki.Identity, error) {
	chain, chainErr := ParseBytes(certificatePath, document.CertificatesPEM)
	key, keyErr := ParseBytes(keyPath, document.PrivateKeyPEM)
	return pki.Identity{CertificatePEM: chain, KeyPEM: key}, document.First(chainErr, keyErr)
}

// CreateTLS writes a private CA, an identity for the verifier, the collector, the
// gates and the mirror, and a bearer token. hosts are where the verifier reaches
// the collector, and deployments are those that the gates may read. It replaces no file.
func CreateTLS(dir string, hosts []string, now time.Time, deployments ...document.Deployment) error {
	ca, err := pki.NewAuthority("rollcall CA", now)
	if err != nil {
		return err
	}
	identities := map[string]pki.Identity{authorityName: ca.Identity}
	for name, hosts := range map[string][]string{VerifierName: nil, CollectorName: hosts, MirrorName: nil} {
		if identities[name], err = ca.Issue(name, hosts, now); err != nil {
			return err
		}
	}
	if identities[GateName], err = ca.IssueFor(GateName, nil, deployments, now); err != nil {
		return err
	}
	for name := range identities {
		for _, path := range []string{filepath.Join(dir, name+".pem"), filepath.Join(dir, name+".key")} {
			if _, err := os.Lstat(path); err == nil {
				return InFile(path, errors.New("exists already, so nothing was written"))
			}
		}
	}
	if err := ignoreSecrets(dir); err != nil {
		return err
	}
	if err := CreateFile(filepath.Join(dir, "token"), []byte(rand.Text()+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	for name, id := range identities {
		stem := filepath.Join(dir, name)
		if err := errors.Join(CreateFile(stem+".pem", id.CertificatePEM, 0o644), CreateFile(stem+".key", id.KeyPEM, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// ignoreSecrets keeps a folder's keys and token out of Git, unless it has rules of its own.
func ignoreSecrets(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	return CreateFile(path, []byte("*.key\ntoken\n"), 0o644)
}
