package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
	"github.com/rollcall/rollcall/lib/port"
)

// An update is safe without its lock, so a process that is stopped holds up no other.
//
// Each update makes a folder of its own in tmp/, its desk, and then removes every other
// desk for that key. Only then does it read the object. It writes the new bytes on its
// desk, and renames them into place from there. Of two updates that overlap, one has
// thus lost its desk: its rename fails, and it starts again from the newer bytes.
//
// The lock only keeps running processes from undoing each other's work. A waiter that
// sees one holder keep it for too long removes the lock's file, and locks a new one.
const (
	// takeOverAfter doubles each time that an update is overtaken, so that on a very
	// slow disk two processes do not overtake each other for ever.
	takeOverAfter = 2 * time.Second
	maxOvertaken  = 8

	deskPrefix = "update."
)

var errOvertaken = errors.New("other processes kept overtaking this update")

func (o objects) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	if err := port.CheckObjectKey(key); err != nil {
		return port.About("object", key, err)
	}
	// Within a process, updates queue. None of them can be stopped without the rest.
	stored, _ := o.folder.updating.LoadOrStore(key, make(chan struct{}, 1))
	turn, _ := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return port.About("object", key, ctx.Err())
	}
	err := errOvertaken
	for attempt := 0; attempt < maxOvertaken && errors.Is(err, errOvertaken); attempt++ {
		u := &update{objects: o, key: key, digest: document.Digest([]byte(key)), takeOver: takeOverAfter << attempt}
		err = u.run(ctx, change)
	}
	return port.About("object", key, err)
}

// update is one attempt to change an object.
type update struct {
	objects
	key, digest string
	takeOver    time.Duration
	desk        string

	holding fs.FileInfo // the lock's file, as its present holder left it
	since   time.Time   // when that holder was first seen
}

func (u *update) run(ctx context.Context, change func([]byte) ([]byte, error)) error {
	lock := flock.New(u.folder.path(path.Join(locksDir, u.digest)))
	defer lock.Close()
	err := u.folder.inScratch(locksDir, func() error {
		return u.folder.waits.whileLocked(ctx, u.holder, func() error { return u.tryLock(lock) })
	})
	if err != nil {
		return err
	}
	u.desk = u.folder.path(path.Join(tempDir, fmt.Sprintf("%s%s.%d.%s", deskPrefix, u.digest, os.Getpid(), randomID())))
	if err := u.folder.inScratch(tempDir, func() error { return os.Mkdir(u.desk, dirMode) }); err != nil {
		return err
	}
	defer os.Remove(u.desk)
	if err := u.folder.waits.whileLocked(ctx, u.holder, u.clearOtherDesks); err != nil {
		return err
	}
	return u.apply(change)
}

// tryLock marks the lock's file with the time, by which waiters tell one holder from the next.
func (u *update) tryLock(lock *flock.Flock) error {
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	now := time.Now()
	if locked {
		_ = os.Chtimes(lock.Path(), now, now) // without the mark, this update may be overtaken sooner
		return nil
	}
	file, err := os.Stat(lock.Path())
	if err != nil || u.holding == nil || !os.SameFile(file, u.holding) || !file.ModTime().Equal(u.holding.ModTime()) {
		u.holding, u.since = file, now
	} else if now.Sub(u.since) > u.takeOver {
		_ = os.Remove(lock.Path()) // Windows refuses, and there the wait goes on
	}
	return errLocked
}

func (u *update) clearOtherDesks() error {
	desks, err := u.folder.desks()
	if err != nil {
		return err
	}
	for _, other := range desks {
		if other.digest != u.digest || other.path == u.desk {
			continue
		}
		if err := os.RemoveAll(other.path); errors.Is(err, fs.ErrExist) {
			return errLocked // its owner has just put a file there
		} else if err != nil {
			return fmt.Errorf("overtaking an unfinished update: %w", err)
		}
	}
	return nil
}

func (u *update) apply(change func([]byte) ([]byte, error)) error {
	current, err := u.folder.read(objectsDir, u.key)
	absent := errors.Is(err, port.ErrNotFound)
	if err != nil && !absent {
		return err
	}
	next, err := change(current)
	switch {
	case err != nil || next == nil && absent:
		return err
	case next == nil:
		return u.confirm(u.key)
	case absent:
		// Creation needs no desk, since it fails if another writer got there first.
		err = u.folder.create(path.Join(objectsDir, u.key), next, readOnlyMode)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if _, err := u.folder.read(objectsDir, u.key); errors.Is(err, port.ErrNotFound) {
			return fmt.Errorf("something that is no object has its name: %w", fs.ErrExist)
		}
		return errOvertaken
	}
	err = durable.WriteBytes(u.folder.path(path.Join(objectsDir, u.key)), u.desk, readOnlyMode, durable.Replace, next)
	if errors.Is(err, fs.ErrNotExist) {
		return errOvertaken
	}
	return err
}

func (u *update) holder() *port.BlockedError {
	desks, _ := u.folder.desks() // without them, the holder goes unnamed
	for _, other := range desks {
		if other.digest == u.digest && other.path != u.desk {
			return heldBy(u.key, other.pid)
		}
	}
	return heldBy(u.key, 0)
}

// desk is the folder of an update that is under way, or whose process has died.
type desk struct {
	path   string
	digest string // of the object's key
	pid    int
}

func (f *folder) desks() ([]desk, error) {
	entries, err := os.ReadDir(f.path(tempDir))
	var desks []desk
	for _, entry := range entries {
		name, isDesk := strings.CutPrefix(entry.Name(), deskPrefix)
		if parts := strings.Split(name, "."); isDesk && len(parts) == 3 {
			pid, _ := strconv.Atoi(parts[1]) // 0 stands for an unknown process
			desks = append(desks, desk{f.path(path.Join(tempDir, entry.Name())), parts[0], pid})
		}
	}
	return desks, err
}
