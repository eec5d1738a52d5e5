package pki

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// Files names an endpoint's files, in PEM or DER.
type Files struct {
	Certificate, Key, Authorities string

	Logger *slog.Logger // default slog.Default()
}

// FromFiles returns an endpoint that reads its files at each handshake, so that
// they can be replaced with no restart.
//
// A certificate and its key cannot be replaced in one step, so while they are
// unusable the last good pair serves. Unusable authorities fail the handshake:
// the old ones may be what somebody meant to withdraw.
func FromFiles(files Files) (*Endpoint, error) {
	r := &reloader{files: files}
	if _, _, err := r.current(); err != nil {
		return nil, err
	}
	return &Endpoint{r.current}, nil
}

// reloader compares contents, since a swapped file may keep its size and time.
type reloader struct {
	files Files

	mu          sync.Mutex
	identity    Identity
	pair        *tls.Certificate
	authorities []byte
	pool        *x509.CertPool
	warned      bool
}

func (r *reloader) current() (*tls.Certificate, *x509.CertPool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.readAuthorities(); err != nil {
		return nil, nil, fmt.Errorf("loading %s: %w", r.files.Authorities, err)
	}
	err := r.readIdentity()
	if err != nil && r.pair == nil {
		return nil, nil, fmt.Errorf("loading %s and %s: %w", r.files.Certificate, r.files.Key, err)
	}
	if err != nil && !r.warned {
		cmp.Or(r.files.Logger, slog.Default()).Warn("keeping the last good certificate", "file", r.files.Certificate, "error", err)
	}
	r.warned = err != nil
	return r.pair, r.pool, nil
}

func (r *reloader) readAuthorities() error {
	file, err := os.ReadFile(r.files.Authorities)
	if err != nil || r.pool != nil && bytes.Equal(file, r.authorities) {
		return err
	}
	r.authorities = file
	r.pool, err = parseAuthorities(file)
	return err
}

func (r *reloader) readIdentity() (err error) {
	var id Identity
	if id.CertificatePEM, err = os.ReadFile(r.files.Certificate); err != nil {
		return err
	}
	if id.KeyPEM, err = os.ReadFile(r.files.Key); err != nil {
		return err
	}
	if r.pair != nil && bytes.Equal(id.CertificatePEM, r.identity.CertificatePEM) && bytes.Equal(id.KeyPEM, r.identity.KeyPEM) {
		return nil
	}
	pair, err := id.Pair()
	if err == nil {
		r.identity, r.pair = id, pair
	}
	return err
}
