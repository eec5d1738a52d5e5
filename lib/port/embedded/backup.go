package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
)

const (
	// unfinishedFile is in a backup from the start of each copy until that has been checked.
	unfinishedFile = "backup-unfinished"

	// draftDir holds a restored store until it is whole, so that no gate reads it early.
	draftDir = "restoring"

	copyLock = "copy.lock"
)

// ErrUnsuitable is a folder that cannot take a backup or a restored store.
var ErrUnsuitable = errors.New("name another folder")

// Copy is a backup, or the draft of a restored store, that is open for writing.
// One process at a time may have it.
type Copy struct {
	*Store
	from     *folder
	top      *folder // the folder that the user named
	settings *settings
	lock     *flock.Flock
}

// BeginBackup opens this store's backup in dir, or makes it where dir is absent or empty.
func (s *Store) BeginBackup(dir string) (*Copy, error) {
	return s.beginCopy(dir, func(c *Copy, entries []string) error {
		held, err := readSettings(c.top)
		switch {
		case errors.Is(err, ErrNotProvisioned) && (len(entries) == 0 || slices.Contains(entries, unfinishedFile)):
		case errors.Is(err, ErrNotProvisioned):
			return fmt.Errorf("%s holds other files; %w", dir, ErrUnsuitable)
		case err != nil:
			return err
		case !held.Backup:
			return fmt.Errorf("%s is a store, and not a backup; %w", dir, ErrUnsuitable)
		case held.LedgerOrigin != s.LedgerOrigin:
			return fmt.Errorf("%s is the backup of another log, or of this one before a restore; %w", dir, ErrUnsuitable)
		default:
			c.settings = held
		}
		if err := os.WriteFile(c.top.path(unfinishedFile), nil, privateMode); err != nil {
			return err
		}
		if err := c.furnish(c.top); err != nil {
			return err
		}
		// Without a write-ahead log, the database can be read on a disk that is mounted read-only.
		conn, err := connect(c.db.path)
		if err != nil {
			return err
		}
		return errors.Join(conn.script(`PRAGMA journal_mode = DELETE`), conn.close())
	})
}

// BeginRestore makes the draft of a store in dir, which must be absent or empty, or hold only
// what an earlier restore left unfinished. The draft cannot be opened until Install.
func (s *Store) BeginRestore(dir string) (*Copy, error) {
	return s.beginCopy(dir, func(c *Copy, entries []string) error {
		_, err := os.Stat(c.top.path(path.Join(draftDir, settingsFile)))
		if halfInstalled := err == nil && !slices.Contains(entries, settingsFile); !halfInstalled && slices.ContainsFunc(entries, func(name string) bool { return name != draftDir }) {
			return fmt.Errorf("%s is not empty, and a restore replaces nothing; move it aside, or %w", dir, ErrUnsuitable)
		}
		if err := c.Discard(); err != nil {
			return err
		}
		return c.furnish(&folder{root: c.top.path(draftDir)})
	})
}

// beginCopy locks dir, and gives prepare the names of what it holds.
func (s *Store) beginCopy(dir string, prepare func(c *Copy, entries []string) error) (*Copy, error) {
	top, err := newFolder(dir)
	if err != nil {
		return nil, err
	}
	if within, err := filepath.Rel(s.folder.root, top.root); err == nil && filepath.IsLocal(within) {
		return nil, fmt.Errorf("%s lies within %s; %w", dir, s.folder.root, ErrUnsuitable)
	}
	if err := durable.MakeDirs(top.root); err != nil {
		return nil, err
	}
	c := &Copy{from: s.folder, top: top, lock: flock.New(top.path(copyLock)), settings: &settings{
		FormatVersion: copiedFormat, Root: s.Root.JWK(), LedgerOrigin: s.LedgerOrigin, DatabaseID: randomID(), Backup: true,
	}}
	_, absent := os.Stat(top.path(copyLock))
	if locked, err := c.lock.TryLock(); !locked {
		return nil, document.First(err, fmt.Errorf("another backup or restore is writing to %s", dir))
	}
	entries, err := c.entries()
	if err == nil {
		err = prepare(c, entries)
	}
	if errors.Is(err, ErrUnsuitable) && absent != nil {
		_ = os.Remove(top.path(copyLock)) // the folder is someone else's, and is left as it was
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// entries passes over the lock, and what a file system keeps at the top of a disk.
func (c *Copy) entries() (names []string, err error) {
	entries, err := os.ReadDir(c.top.root)
	for _, entry := range entries {
		if name := entry.Name(); name != copyLock && name != "lost+found" {
			names = append(names, name)
		}
	}
	return names, err
}

// furnish gives a folder whatever it lacks of an empty store, but for its settings, and opens it.
func (c *Copy) furnish(f *folder) (err error) {
	for _, dir := range []string{objectsDir, secretsDir, contractKeysDir, ledgerKeysDir} {
		if err := durable.MakeDirs(f.path(dir)); err != nil {
			return err
		}
	}
	if err := document.First(os.Chmod(c.top.root, dirMode), f.replace(".gitignore", []byte("*\n"))); err != nil {
		return err
	}
	if _, err := os.Stat(f.path(settingsFile)); errors.Is(err, fs.ErrNotExist) {
		// The database of a first backup that was cut short has an id that nothing names.
		for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
			if err := os.RemoveAll(f.path(databaseFile + suffix)); err != nil {
				return err
			}
		}
	}
	if c.Store, err = open(f, c.settings); err != nil {
		return err
	}
	return c.RemakeDatabase()
}

// CopySecrets copies the keys and credentials. A key is made before anything names it,
// so this comes after the objects have been read.
func (c *Copy) CopySecrets() error {
	for _, dir := range []string{contractKeysDir, ledgerKeysDir, secretsDir} {
		err := fs.WalkDir(os.DirFS(c.from.root), dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			data, err := durable.Read(c.from.path(name))
			if err != nil {
				return err
			}
			switch held, err := durable.Read(c.folder.path(name)); {
			case err == nil && bytes.Equal(held, data):
				return nil
			case err == nil && dir != secretsDir:
				return fmt.Errorf("%s differs from the backup's; one of them is damaged", c.from.path(name))
			default:
				return c.folder.replace(name, data)
			}
		})
		if err != nil {
			return fmt.Errorf("copying %s: %w", dir, err)
		}
	}
	return nil
}

// FinishBackup lets the backup be opened, and says that it is whole.
func (c *Copy) FinishBackup() error {
	if err := c.writeSettings(); err != nil {
		return err
	}
	return document.First(os.Remove(c.top.path(unfinishedFile)), durable.Flush(c.top.root))
}

// Unfinished reports whether the last copy into this backup was cut short, or failed its check.
func (s *Store) Unfinished() bool {
	_, err := os.Stat(s.folder.path(unfinishedFile))
	return s.IsBackup && err == nil
}

func (c *Copy) writeSettings() error {
	data, err := document.Indented(c.settings)
	if err != nil {
		return err
	}
	return c.folder.replace(settingsFile, data)
}

// installed is what a store is made of, in the order in which Install moves it.
var installed = []string{".gitignore", path.Dir(contractKeysDir), secretsDir, databaseFile, objectsDir, settingsFile}

// Install moves the draft into place, as a store whose log is named origin. The settings
// go last, and are the commit: after a crash before that, a restore starts again.
func (c *Copy) Install(origin string) error {
	c.settings.LedgerOrigin, c.settings.Backup = origin, false
	if err := document.First(c.Store.Close(), c.writeSettings()); err != nil {
		return err
	}
	// SQLite folds its log into the database when the last connection closes.
	if _, err := os.Stat(c.db.path + "-wal"); err == nil {
		return fmt.Errorf("%s is open in another process", c.db.path)
	}
	for _, name := range installed {
		if err := document.First(os.Rename(c.folder.path(name), c.top.path(name)), durable.Flush(c.top.root)); err != nil {
			return err
		}
	}
	return os.RemoveAll(c.folder.root)
}

// Discard removes what an unfinished restore has written. It never touches a finished store.
func (c *Copy) Discard() error {
	if _, err := os.Stat(c.top.path(settingsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if c.Store != nil {
		_ = c.Store.Close() // its files are about to go
	}
	for _, name := range append(slices.Clone(installed), draftDir) {
		if err := os.RemoveAll(c.top.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// Close lets another process have the folder.
func (c *Copy) Close() (err error) {
	if c.Store != nil {
		err = c.Store.Close()
	}
	return errors.Join(err, c.lock.Close())
}
