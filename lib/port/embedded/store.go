// Package embedded implements every port on one folder of a local disk, which
// several processes may use at once.
//
//	rollcall.json    the format version, pinned root, ledger origin and database id
//	objects/<key>    the objects, as read-only files, and nothing else
//	keys/contract/   P-256 keys in PKCS #8 PEM, numbered from 000001.pem
//	keys/ledger/     likewise
//	secrets/<name>   credentials
//	rollcall.db      SQLite in WAL mode: rows, replay ids and the queue
//	tmp/, locks/     unfinished files and empty lock files; made when needed
//
// Only the owner can read any of it. Init writes rollcall.json last, so a folder
// that has it is complete.
//
// Init alone creates objects/, and only a recovery makes rollcall.db again. Were
// either made silently after a loss, the store would forget a revocation or a JTI.
// The database is opened on first use, so the objects stay readable without it. Its
// id tells it from another store's, and its count of claims from an older copy.
//
// The file system must have hard links and working locks, which rules out FAT
// and most network mounts. As keys are paths, no key can be a folder of another.
package embedded

import (
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

const (
	settingsFile    = "rollcall.json"
	databaseFile    = "rollcall.db"
	objectsDir      = "objects"
	contractKeysDir = "keys/contract"
	ledgerKeysDir   = "keys/ledger"
	secretsDir      = "secrets"
	tempDir         = "tmp"
	locksDir        = "locks"
)

var (
	// ErrProvisioned means that Init was given a folder that is in use.
	ErrProvisioned = errors.New("already provisioned")

	// ErrNotProvisioned means that Open found no state.
	ErrNotProvisioned = errors.New("not provisioned")
)

// Store is an open state folder.
type Store struct {
	port.Backend
	Root         document.Key
	LedgerOrigin string

	// IsBackup is set for a backup, whose ports refuse every write with ErrBackup.
	IsBackup bool

	folder *folder
	db     *database
}

// Open opens a folder that Init has provisioned. It writes nothing.
func Open(dir string) (*Store, error) {
	f, err := newFolder(dir)
	if err != nil {
		return nil, err
	}
	s, err := readSettings(f)
	if err != nil {
		return nil, err
	}
	store, err := open(f, s)
	if err == nil && s.Backup {
		store.Backend, store.IsBackup = readOnly(store.Backend), true
	}
	return store, err
}

func open(f *folder, s *settings) (*Store, error) {
	root, err := s.Root.Key()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(settingsFile), document.Within("root", err))
	}
	db := newDatabase(f.path(databaseFile), s.DatabaseID, &f.waits)
	return &Store{
		Backend: port.Backend{
			ContractKeys: keyring{f, contractKeysDir},
			LedgerKeys:   keyring{f, ledgerKeysDir},
			Objects:      objects{f},
			Rows:         rows{db},
			Replay:       replay{db, objects{f}},
			Queue:        queue{db},
			Secrets:      secrets{f},
		},
		Root:         root,
		LedgerOrigin: s.LedgerOrigin,
		folder:       f,
		db:           db,
	}, nil
}

// AddContractKey appends a new key to ContractKeys, for every process.
func (s *Store) AddContractKey() (document.Key, error) {
	return keyring{s.folder, contractKeysDir}.Add()
}

// AddLedgerKey appends a new key to LedgerKeys, for every process.
func (s *Store) AddLedgerKey() (document.Key, error) {
	return keyring{s.folder, ledgerKeysDir}.Add()
}

// Close releases the database. No promise of durability depends on it.
func (s *Store) Close() error {
	return s.db.close()
}
