package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/rollcall/rollcall/lib/document"
)

const formatVersion = 1

// copiedFormat is that of rollcall.json in a backup, and in a store that was restored from one.
// A program that knows nothing of them must not write to the first, nor audit the second.
const copiedFormat = 2

// settings is rollcall.json.
type settings struct {
	FormatVersion int          `json:"format_version"`
	Root          document.JWK `json:"root"`
	LedgerOrigin  string       `json:"ledger_origin"`
	DatabaseID    string       `json:"replay_store_id"`
	Backup        bool         `json:"backup,omitzero"`
}

// Check implements document.Schema.
func (s *settings) Check() error {
	return document.First(
		document.CheckIdentifier("ledger_origin", s.LedgerOrigin),
		document.CheckIdentifier("replay_store_id", s.DatabaseID),
	)
}

func readSettings(f *folder) (*settings, error) {
	path := f.path(settingsFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w: it has no %s", f.root, ErrNotProvisioned, settingsFile)
	} else if err != nil {
		return nil, err
	}
	if err := checkFormat(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, err := document.Parse[settings](data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// checkFormat reads the version alone, since a newer format may have any members.
func checkFormat(data []byte) error {
	var format struct {
		document.Open `json:"-"`

		Version int `json:"format_version"`
	}
	switch err := document.Decode(data, &format); {
	case err != nil:
		return err
	case format.Version > copiedFormat:
		return document.Invalid("format_version", "%d is newer than the %d that this program reads; upgrade rollcall", format.Version, copiedFormat)
	case format.Version < formatVersion:
		return document.Invalid("format_version", "want %d, got %d", formatVersion, format.Version)
	}
	return nil
}
