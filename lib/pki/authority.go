// Package pki is a private certificate authority for teams that have none, and
// the mutual TLS between verifier, collector and gates.
//
// Sharing an authority makes nobody a peer: each side lists the names that it
// will talk to. A certificate's name is its subject's common name, or one of its
// URIs, such as a SPIFFE id. Its hosts are never names, so a gate that runs on a
// host called "collector" is still a gate.
//
// Only the collector needs hosts, since the verifier checks it as any HTTPS
// client would. Gates are found by address and checked by name.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// How long certificates last. None outlasts its authority.
const (
	AuthorityLifetime = 10 * IdentityLifetime
	IdentityLifetime  = 365 * 24 * time.Hour

	backdate = time.Hour // for peers whose clocks are behind
)

// Identity is a certificate and its private key.
type Identity struct {
	CertificatePEM, KeyPEM []byte
}

// Pair returns the identity for TLS. Its members may be files as people save them.
func (id Identity) Pair() (*tls.Certificate, error) {
	chain, err := document.CertificatesPEM(id.CertificatePEM)
	if err != nil {
		return nil, fmt.Errorf("the certificate's file %w", err)
	}
	key, err := document.PrivateKeyPEM(id.KeyPEM)
	if err != nil {
		return nil, fmt.Errorf("the key's file %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("the certificate and key are not a usable pair: %w", err)
	}
	return &pair, nil
}

// Authority issues identities. Peers need its CertificatePEM, never its KeyPEM.
type Authority struct {
	Identity

	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// NewAuthority makes a self-signed P-256 authority.
func NewAuthority(name string, now time.Time) (*Authority, error) {
	id, err := certify(nil, name, &x509.Certificate{
		NotBefore: now.Add(-backdate), NotAfter: now.Add(AuthorityLifetime),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, MaxPathLenZero: true,
	})
	if err != nil {
		return nil, err
	}
	return LoadAuthority(id.CertificatePEM, id.KeyPEM)
}

// LoadAuthority reads an authority back from its PEM.
func LoadAuthority(certificatePEM, keyPEM []byte) (*Authority, error) {
	id := Identity{certificatePEM, keyPEM}
	pair, err := id.Pair()
	if err != nil {
		return nil, err
	}
	if !pair.Leaf.IsCA {
		return nil, fmt.Errorf("the certificate of %s is not an authority's", document.Quote(pair.Leaf.Subject.CommonName))
	}
	return &Authority{id, pair.Leaf, pair.PrivateKey}, nil
}

var hostName = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)

// Issue makes a P-256 identity that serves as both client and server. Each host
// is a DNS name or an IP address.
func (a *Authority) Issue(name string, hosts []string, now time.Time) (Identity, error) {
	return a.issue(name, hosts, nil, now)
}

// IssueFor is Issue for a gate. A mirror gives it the heads and admissions of those
// deployments alone, and so of none if there are none.
func (a *Authority) IssueFor(name string, hosts []string, deployments []document.Deployment, now time.Time) (Identity, error) {
	uris, err := scopeURIs(deployments)
	if err != nil {
		return Identity{}, err
	}
	return a.issue(name, hosts, uris, now)
}

func (a *Authority) issue(name string, hosts []string, uris []*url.URL, now time.Time) (Identity, error) {
	if now.Before(a.certificate.NotBefore) || !now.Before(a.certificate.NotAfter) {
		return Identity{}, fmt.Errorf("the authority is valid only from %s to %s",
			document.TimeOf(a.certificate.NotBefore), document.TimeOf(a.certificate.NotAfter))
	}
	template := &x509.Certificate{
		NotBefore: now.Add(-backdate), NotAfter: now.Add(min(IdentityLifetime, a.certificate.NotAfter.Sub(now))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		URIs:        uris,
	}
	for _, host := range hosts {
		switch ip, err := netip.ParseAddr(host); {
		case err == nil:
			template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
		case hostName.MatchString(host):
			template.DNSNames = append(template.DNSNames, host)
		default:
			return Identity{}, fmt.Errorf("the host %s is neither a DNS name nor an IP address; give no scheme or port", document.Quote(host))
		}
	}
	return certify(a, name, template)
}

// certify makes a key and its certificate, which is self-signed if issuer is nil.
func certify(issuer *Authority, name string, template *x509.Certificate) (Identity, error) {
	if err := document.CheckIdentifier("name", name); err != nil {
		return Identity{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, fmt.Errorf("making a key: %w", err)
	}
	template.Subject, template.BasicConstraintsValid = pkix.Name{CommonName: name}, true
	if issuer == nil {
		issuer = &Authority{certificate: template, key: key}
	} else if name == issuer.certificate.Subject.CommonName {
		return Identity{}, errors.New("name: is the authority's own, which OpenSSL would take for a self-signed certificate")
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return Identity{}, fmt.Errorf("signing the certificate of %s: %w", document.Quote(name), err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Identity{}, fmt.Errorf("encoding the key: %w", err)
	}
	return Identity{
		CertificatePEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		KeyPEM:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, nil
}
