package author

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
)

// Certificate describes one PEM file of a folder that CreateTLS filled.
type Certificate struct {
	File      string        `json:"file"`
	Name      string        `json:"name"`
	Hosts     []string      `json:"hosts"`
	ExpiresAt document.Time `json:"expires_at"`
}

// ListTLS describes the certificates in dir, which need not exist.
func ListTLS(dir string) ([]Certificate, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, InFile(dir, err)
	}
	var all []Certificate
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".pem" {
			c, err := describe(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, nil
}

func describe(path string) (Certificate, error) {
	return ParseBytes(path, func(file []byte) (Certificate, error) {
		chain, err := document.CertificatesPEM(file)
		if err != nil {
			return Certificate{}, err
		}
		block, _ := pem.Decode(chain)
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return Certificate{}, err
		}
		hosts := c.DNSNames
		for _, ip := range c.IPAddresses {
			hosts = append(hosts, ip.String())
		}
		return Certificate{path, c.Subject.CommonName, hosts, document.TimeOf(c.NotAfter)}, nil
	})
}

var identityName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// IssueTLS adds an identity under dir's CA, or renews one with a new key. With no
// hosts, it keeps those that it has.
func IssueTLS(dir, name string, hosts []string, now time.Time) error {
	if strings.EqualFold(name, authorityName) {
		return errors.New("the CA is not renewed in place; make a new one in another folder")
	} else if !identityName.MatchString(name) {
		return fmt.Errorf("the name %s is not up to 64 letters, digits, dots and dashes", document.Quote(name))
	}
	stem, caStem := filepath.Join(dir, name), filepath.Join(dir, authorityName)
	own, readErr := ReadIdentity(caStem+".pem", caStem+".key")
	ca, err := pki.LoadAuthority(own.CertificatePEM, own.KeyPEM)
	if err := document.First(readErr, InFile(caStem+".pem", err)); err != nil {
		return err
	}
	if len(hosts) == 0 {
		old, err := describe(stem + ".pem")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		hosts = old.Hosts
	}
	id, err := ca.Issue(name, hosts, now)
	if err != nil {
		return err
	}
	// Between the two, a server keeps its last good pair.
	if err := ReplaceBytes(stem+".key", id.KeyPEM, 0o600); err != nil {
		return err
	}
	return ReplaceBytes(stem+".pem", id.CertificatePEM, 0o644)
}
