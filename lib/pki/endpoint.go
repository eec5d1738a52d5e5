package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Endpoint is one side of mutual TLS: an identity, and the authorities whose
// certificates it believes.
type Endpoint struct {
	current func() (*tls.Certificate, *x509.CertPool, error)
}

// FromPEM returns an endpoint that never changes, for a gate's host that keeps its
// certificates elsewhere than in files.
func FromPEM(id Identity, authoritiesPEM []byte) (*Endpoint, error) {
	pair, err := id.Pair()
	if err != nil {
		return nil, err
	}
	pool, err := parseAuthorities(authoritiesPEM)
	if err != nil {
		return nil, err
	}
	return &Endpoint{func() (*tls.Certificate, *x509.CertPool, error) { return pair, pool, nil }}, nil
}

func parseAuthorities(file []byte) (*x509.CertPool, error) {
	bundle, err := document.CertificatesPEM(file)
	if err != nil {
		return nil, fmt.Errorf("the authorities' file %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, errors.New("the authorities' file holds no certificate that can be used")
	}
	return pool, nil
}

// ServerConfig admits only clients that have one of the names. With no name it
// admits nobody.
func (e *Endpoint) ServerConfig(clients ...string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			pair, pool, err := e.current()
			if err != nil {
				return nil, err
			}
			return &tls.Config{
				MinVersion:             tls.VersionTLS12,
				Certificates:           []tls.Certificate{*pair},
				ClientAuth:             tls.RequireAndVerifyClientCert,
				ClientCAs:              pool,
				SessionTicketsDisabled: true, // every connection meets the current authorities
				VerifyConnection: func(state tls.ConnectionState) error {
					return checkName(state.PeerCertificates[0], clients)
				},
			}, nil
		},
	}
}

// ClientConfig accepts only servers that have one of the names, at whatever
// address they were found. With no name it accepts none.
func (e *Endpoint) ClientConfig(servers ...string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the chain, and the name in place of the host
		VerifyConnection: func(state tls.ConnectionState) error {
			return e.checkServer(state.PeerCertificates, servers)
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, _, err := e.current()
			return pair, err
		},
	}
}

// checkServer relies on crypto/tls to refuse a server with an empty chain.
func (e *Endpoint) checkServer(chain []*x509.Certificate, names []string) error {
	_, pool, err := e.current()
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: pool, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return checkName(chain[0], names)
}

// NameError is a peer whose certificate is good, but is someone else's.
type NameError struct {
	Got  string
	Want []string
}

func (e *NameError) Error() string {
	return fmt.Sprintf("the peer's certificate names %s; want one of %q", document.Quote(e.Got), e.Want)
}

func checkName(peer *x509.Certificate, names []string) error {
	listed := func(name string) bool { return name != "" && slices.Contains(names, name) }
	if listed(peer.Subject.CommonName) || slices.ContainsFunc(peer.URIs, func(u *url.URL) bool { return listed(u.String()) }) {
		return nil
	}
	return &NameError{peer.Subject.CommonName, names}
}
