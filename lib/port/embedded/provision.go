package embedded

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
)

// Init provisions an absent or empty folder, pins root in it, and opens it.
func Init(dir string, root document.Key) (*Store, error) {
	s := settings{
		FormatVersion: formatVersion,
		Root:          root.JWK(),
		LedgerOrigin:  "rollcall/" + randomID(),
		DatabaseID:    randomID(),
	}
	if _, err := s.Root.Key(); err != nil {
		return nil, fmt.Errorf("root key: %w", err)
	}
	f, err := newFolder(dir)
	if err != nil {
		return nil, err
	}
	if err := claimFolder(f); err != nil {
		return nil, err
	}
	if err := provision(f, s); err != nil {
		return nil, fmt.Errorf("provisioning %s, which must be emptied before another try: %w", f.root, err)
	}
	return Open(f.root)
}

// claimFolder lets one caller past: the one that creates objects/.
func claimFolder(f *folder) error {
	if err := durable.MakeDirs(f.root); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is %w, or holds other files", f.root, ErrProvisioned)
	}
	err = os.Mkdir(f.path(objectsDir), dirMode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is %w", f.root, ErrProvisioned)
	} else if err != nil {
		return err
	}
	return os.Chmod(f.root, dirMode)
}

func provision(f *folder, s settings) error {
	for _, dir := range []string{secretsDir, path.Dir(contractKeysDir), contractKeysDir, ledgerKeysDir} {
		if err := os.Mkdir(f.path(dir), dirMode); err != nil {
			return err
		}
	}
	// The default folder lies in the working directory, which is often a checkout.
	if err := f.create(".gitignore", []byte("*\n"), privateMode); err != nil {
		return err
	}
	for _, dir := range []string{contractKeysDir, ledgerKeysDir} {
		if _, err := (keyring{f, dir}).Add(); err != nil {
			return err
		}
	}
	if err := createDatabase(f, s.DatabaseID, 0); err != nil {
		return err
	}
	data, err := document.Indented(s)
	if err != nil {
		return err
	}
	// This is the commit. A crash before it leaves a folder that both Open and
	// Init refuse.
	return f.create(settingsFile, data, privateMode)
}

func randomID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never returns an error
	return hex.EncodeToString(id[:])
}
