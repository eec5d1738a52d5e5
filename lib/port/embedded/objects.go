package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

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
