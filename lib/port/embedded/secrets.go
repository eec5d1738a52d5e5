package embedded

import (
	"context"
	"path"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

type secrets struct{ folder *folder }

func (s secrets) Get(ctx context.Context, name string) (value []byte, err error) {
	if err = document.First(ctx.Err(), port.CheckSecret(name, nil)); err == nil {
		value, err = s.folder.read(secretsDir, name)
	}
	return value, port.About("secret", name, err)
}

func (s secrets) Put(ctx context.Context, name string, value []byte) error {
	err := document.First(ctx.Err(), port.CheckSecret(name, value))
	if err == nil {
		err = s.folder.replace(path.Join(secretsDir, name), value)
	}
	return port.About("secret", name, err)
}
