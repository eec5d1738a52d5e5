package author

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

	// Deployments are each AGENT/ENV. It is nil where the certificate has no list, and empty where it lists none.
	Deployments []string `json:"deployments,omitzero"`
	listed      []document.Deployment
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
		described := Certificate{File: path, Name: c.Subject.CommonName, Hosts: hosts, ExpiresAt: document.TimeOf(c.NotAfter)}
		if listed, hasList := pki.Deployments(c); hasList {
			described.listed, described.Deployments = listed, make([]string, len(listed))
			for i, d := range listed {
				described.Deployments[i] = pki.FormatDeployment(d)
			}
		}
		return described, nil
	})
}

var identityName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// IssueTLS adds an identity under dir's CA, or renews one with a new key. With no
// hosts or no deployments, it keeps those that it has.
func IssueTLS(dir, name string, hosts []string, deployments []document.Deployment, now time.Time) error {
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
	id, err := reissue(ca, stem, hosts, deployments, now)
	if err != nil {
		return err
	}
	// Between the two, a server keeps its last good pair.
	if err := ReplaceBytes(stem+".key", id.KeyPEM, 0o600); err != nil {
		return err
	}
	return ReplaceBytes(stem+".pem", id.CertificatePEM, 0o644)
}

// reissue makes the identity for the files at stem, from what they hold and what is given.
func reissue(ca *pki.Authority, stem string, hosts []string, deployments []document.Deployment, now time.Time) (pki.Identity, error) {
	name := filepath.Base(stem)
	isGate := !slices.Contains([]string{VerifierName, CollectorName, MirrorName}, name)
	if !isGate && len(deployments) > 0 {
		return pki.Identity{}, fmt.Errorf("the %s is no gate, so it lists no deployments", name)
	}
	old, err := describe(stem + ".pem")
	isNew := errors.Is(err, fs.ErrNotExist)
	// A damaged file can be replaced, if nothing has to be taken from it.
	replaced := len(deployments) > 0 || !isGate && len(hosts) > 0
	if err != nil && !isNew && !replaced {
		return pki.Identity{}, err
	}
	if len(hosts) == 0 {
		hosts = old.Hosts
	}
	switch {
	case len(deployments) > 0:
		// Collectors and mirrors admit the name gate, whatever the file is called.
		return ca.IssueFor(cmp.Or(old.Name, GateName), hosts, deployments, now)
	case isGate && (isNew || old.Deployments != nil):
		return ca.IssueFor(cmp.Or(old.Name, name), hosts, old.listed, now)
	case isGate && old.Name == GateName:
		// Listing none would cut its gates off, and having no list would let it read everything.
		return pki.Identity{}, InFile(old.File, errors.New("lists no deployments, so it reads all of them at a mirror; renew it with --deployment AGENT/ENV for each that its gates serve"))
	default:
		return ca.Issue(name, hosts, now)
	}
}
