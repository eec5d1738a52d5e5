package gate

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
)

const keyName = "key.json"

// openState writes an empty floor before it makes the key, so that a key with
// no floor beside it is known for a loss and not for a first start.
func openState(dir string, d document.Deployment) (*document.PrivateKey, *floor, error) {
	if err := durable.MakeDirs(dir); err != nil {
		return nil, nil, err
	}
	keyPath, f := filepath.Join(dir, keyName), &floor{path: filepath.Join(dir, FloorName), file: floorFile{Deployment: d}}
	key, err := loadKey(keyPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s: %w", keyPath, err)
	}
	if err = f.load(); key == nil && errors.Is(err, fs.ErrNotExist) {
		err = f.save()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; restore it, or empty the folder and put the gate's new key in the inventory", f.path, err)
	}
	if key == nil {
		if key, err = createKey(keyPath); err != nil {
			return nil, nil, fmt.Errorf("making the gate's key: %w", err)
		}
	}
	return key, f, nil
}

func loadKey(path string) (*document.PrivateKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := document.ParsePrivateKey(data)
	if err != nil {
		return nil, err
	}
	if _, ok := key.Key().Public().(*ecdsa.PublicKey); !ok {
		return nil, errors.New("is not a P-256 key")
	}
	return key, nil
}

func createKey(path string) (*document.PrivateKey, error) {
	key, err := document.GenerateKey(document.P256, "")
	if err != nil {
		return nil, err
	}
	data, err := key.Marshal()
	if err != nil {
		return nil, err
	}
	return key, durable.WriteBytes(path, filepath.Dir(path), 0o600, os.Link, data) // a link replaces no key
}
