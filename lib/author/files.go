// Package author helps people write rollcall's documents: it reads YAML and JSON
// as they save it, makes keys and manifests, and scaffolds a deployment.
package author

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
)

// FileError says which of a user's files is wrong.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// InFile blames path for err, if there is an error.
func InFile(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // only a bare one repeats the path
		err = inner.Err
	}
	return &FileError{path, err}
}

// ReadFile reads a file of up to document.MaxFileBytes.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, InFile(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, document.MaxFileBytes+1))
	if len(data) > document.MaxFileBytes {
		err = fmt.Errorf("is larger than the limit of %d MiB", document.MaxFileBytes>>20)
	}
	return data, InFile(path, err)
}

// ParseBytes reads a file that need not be text and parses it, blaming the file for any fault.
func ParseBytes[T any](path string, parse func(file []byte) (T, error)) (v T, err error) {
	data, err := ReadFile(path)
	if err != nil {
		return v, err
	}
	v, err = parse(data)
	return v, InFile(path, err)
}

// ParseFile is ParseBytes for text.
func ParseFile[T any](path string, parse func(text []byte) (T, error)) (T, error) {
	return ParseBytes(path, func(file []byte) (v T, err error) {
		text, err := document.Text(file)
		if err != nil {
			return v, err
		}
		return parse(text)
	})
}

// ReadText reads a text file as UTF-8.
func ReadText(path string) ([]byte, error) {
	return ParseFile(path, func(text []byte) ([]byte, error) { return text, nil })
}

// CreateFile writes a new file, and never replaces one.
func CreateFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return InFile(path, err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return InFile(path, errors.New("exists already, and was left as it is"))
	} else if err != nil {
		return InFile(path, err)
	}
	_, err = f.Write(data)
	return InFile(path, errors.Join(err, f.Sync(), f.Close()))
}

// ReplaceFile streams into path. After an error, what was there is untouched.
// The path is one that a person typed, so it never replaces a private key.
func ReplaceFile(path string, write func(io.Writer) error) error {
	if holdsPrivateKey(path) {
		return InFile(path, errors.New("holds a private key, and was left as it is"))
	}
	return replaceFile(path, 0o666, write)
}

// ReplaceBytes is ReplaceFile for bytes in hand, with a mode that the umask narrows.
func ReplaceBytes(path string, data []byte, mode fs.FileMode) error {
	return replaceFile(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return InFile(path, err)
	})
}

func replaceFile(path string, mode fs.FileMode, write func(io.Writer) error) error {
	// Renaming over a device or a pipe would remove it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return InFile(path, errors.New("is not a regular file"))
	}
	var own error // the caller's, which is not the file's fault
	err := durable.Write(path, filepath.Dir(path), mode, durable.Replace, func(w io.Writer) error {
		own = write(w)
		return own
	})
	return document.First(own, InFile(path, err))
}
