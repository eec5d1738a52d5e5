package pki_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestFilesAreReloaded(t *testing.T) {
	var log bytes.Buffer
	dir := t.TempDir()
	files := pki.Files{
		Certificate: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key"), Authorities: filepath.Join(dir, "ca"),
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}
	write := func(path string, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	ca, nextCA := authority(t), authority(t)
	first, second := issue(t, ca, "first"), issue(t, ca, "second")
	write(files.Authorities, ca.CertificatePEM)
	write(files.Certificate, first.CertificatePEM)
	_, err := pki.FromFiles(files)
	wantError(t, err, files.Key)
	write(files.Key, first.KeyPEM)

	self := trusttest.Must(pki.FromFiles(files))(t)
	server, client := self.ServerConfig("peer"), self.ClientConfig("peer")
	meet := func(peerCA *pki.Authority, name, want string) {
		t.Helper()
		peer := trusttest.Must(pki.FromPEM(issue(t, peerCA, "peer"), ca.CertificatePEM))(t)
		err, _ := handshake(t, server, peer.ClientConfig(name))
		wantError(t, err, want)
		_, err = handshake(t, peer.ServerConfig(name), client)
		wantError(t, err, want)
	}
	meet(ca, "first", "")
	write(files.Certificate, second.CertificatePEM)
	meet(ca, "first", "") // its key has yet to come
	write(files.Key, second.KeyPEM)
	meet(ca, "second", "")
	if n := strings.Count(log.String(), "keeping the last good certificate"); n != 1 {
		t.Errorf("warned %d times, want once", n)
	}

	meet(nextCA, "second", "unknown authority")
	write(files.Authorities, nil)
	meet(ca, "second", "no certificate in PEM or DER")
	write(files.Authorities, nextCA.CertificatePEM)
	meet(nextCA, "second", "")
	meet(ca, "second", "unknown authority")
}
