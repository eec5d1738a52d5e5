package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/gofrs/flock"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
	"github.com/rollcall/rollcall/lib/port"
)

type objects struct{ folder *folder }

func (o objects) Get(ctx context.Context, key string) (data []byte, err error) {
	if err = document.First(ctx.Err(), port.CheckObjectKey(key)); err == nil {
		data, err = o.folder.read(objectsDir, key)
	}
	return data, port.About("object", key, err)
}

func (o objects) Create(ctx context.Context, key string, data []byte) error {
	err := document.First(ctx.Err(), port.CheckObjectKey(key))
	if err == nil {
		err = o.create(key, data)
	}
	if o.prunedMeanwhile(key, err) {
		return nil
	}
	return port.About("object", key, err)
}

func (o objects) create(key string, data []byte) error {
	current, err := o.folder.read(objectsDir, key)
	if errors.Is(err, port.ErrNotFound) {
		taken := o.folder.create(path.Join(objectsDir, key), data, readOnlyMode)
		if !errors.Is(taken, fs.ErrExist) {
			return taken
		}
		if current, err = o.folder.read(objectsDir, key); errors.Is(err, port.ErrNotFound) {
			return fmt.Errorf("something that is no object has its name: %w", taken)
		}
	}
	if err != nil {
		return err
	}
	if !bytes.Equal(current, data) {
		return port.ErrConflict
	}
	return o.confirm(key)
}

// confirm makes an object durable, as its writer may not have lived to do.
func (o objects) confirm(key string) error {
	name := path.Join(objectsDir, key)
	if err := durable.Flush(o.folder.path(name)); err != nil {
		return err
	}
	return durable.Flush(o.folder.path(path.Dir(name)))
}

func (o objects) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	if err := port.CheckObjectKey(key); err != nil {
		return port.About("object", key, err)
	}
	// Lock files are never removed: two writers could then lock different ones.
	lock := flock.New(o.folder.path(path.Join(locksDir, document.Digest([]byte(key)))))
	defer lock.Close()
	err := o.folder.inScratch(locksDir, func() error {
		return whileLocked(ctx, func() error {
			if locked, err := lock.TryLock(); locked || err != nil {
				return err
			}
			return errLocked
		})
	})
	if err == nil {
		err = o.update(key, change)
	}
	return port.About("object", key, err)
}

func (o objects) update(key string, change func([]byte) ([]byte, error)) error {
	current, err := o.folder.read(objectsDir, key)
	absent := errors.Is(err, port.ErrNotFound)
	if err != nil && !absent {
		return err
	}
	next, err := change(current)
	switch {
	case err != nil || next == nil && absent:
		return err
	case next == nil:
		return o.confirm(key)
	case !absent:
		return o.folder.replace(path.Join(objectsDir, key), next, readOnlyMode)
	}
	// Create takes no lock, so it may have got there first.
	if err := o.create(key, next); !errors.Is(err, port.ErrConflict) {
		return err
	}
	return o.update(key, change)
}
