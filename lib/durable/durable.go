// Package durable writes files so that a crash leaves the old one or the new one.
package durable

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/rogpeppe/go-internal/robustio"
)

// Place gives a draft its name: Replace, or os.Link to give fs.ErrExist instead.
type Place func(draft, path string) error

// Replace renames. Windows refuses that while another process reads path, so there it waits a little.
func Replace(draft, path string) error { return robustio.Rename(draft, path) }

// Read reads a file that another process may be replacing, and waits likewise.
func Read(path string) ([]byte, error) { return robustio.ReadFile(path) }

// Write streams a draft into scratch, a folder on path's file system, and puts it
// at path once it is whole. The umask narrows mode.
func Write(path, scratch string, mode fs.FileMode, place Place, write func(io.Writer) error) error {
	if runtime.GOOS == "windows" {
		mode |= 0o200 // it cannot rename over a read-only file
	}
	draft := filepath.Join(scratch, ".draft-"+rand.Text())
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := write(file); err != nil {
		_ = file.Close() // the draft is thrown away
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(draft, path); err != nil {
		return err
	}
	return Flush(filepath.Dir(path))
}

// WriteBytes is Write for bytes in hand.
func WriteBytes(path, scratch string, mode fs.FileMode, place Place, data []byte) error {
	return Write(path, scratch, mode, place, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// MakeDirs is a durable os.MkdirAll, for the owner alone.
func MakeDirs(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if parent != dir {
		if err := MakeDirs(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Flush(parent)
}

// Flush makes an existing file or folder durable.
func Flush(name string) error {
	if runtime.GOOS == "windows" {
		return nil // it flushes nothing that is open for reading
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
