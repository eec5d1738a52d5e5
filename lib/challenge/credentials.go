package challenge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// Credentials are how the verifier proves itself to one deployment's collector.
type Credentials struct {
	Token          string `json:"bearer_token"`
	CertificatePEM string `json:"certificate_pem"`
	KeyPEM         string `json:"private_key_pem"`

	parsed *tls.Certificate // so that a run parses the pair once
}

// ParseCredentials reads and checks stored credentials.
func ParseCredentials(data []byte) (*Credentials, error) {
	c := new(Credentials)
	err := document.Decode(data, c)
	if err == nil {
		c.parsed, err = c.Identity()
	}
	return c, document.First(err, c.Check())
}

// Check refuses credentials that could never be sent. It quotes none of them.
func (c *Credentials) Check() error {
	if err := CheckToken(c.Token); err != nil {
		return err
	}
	_, err := c.Identity()
	return err
}

// CheckToken refuses a bearer token that cannot stand in an HTTP header.
func CheckToken(token string) error {
	if token == "" {
		return errors.New("the bearer token is empty")
	}
	if i := strings.IndexFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }); i >= 0 {
		return fmt.Errorf("the bearer token has white space, or a character outside printable ASCII, at byte %d", i+1)
	}
	return nil
}

// Identity returns the mTLS client certificate.
func (c *Credentials) Identity() (*tls.Certificate, error) {
	if c.parsed != nil {
		return c.parsed, nil
	}
	identity, err := tls.X509KeyPair([]byte(c.CertificatePEM), []byte(c.KeyPEM))
	if err != nil {
		return nil, fmt.Errorf("the client certificate and key are not a usable pair: %w", err)
	}
	return &identity, nil
}
