package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
)

// File is any engine that loads the Document from a file, and gives a Report of
// its own. The file shows only what it was offered, so it is never read back.
type File struct {
	path   string
	report func(context.Context) ([]byte, error)
	onDisk bool // the report is a file, which outlives its engine
}

// NewFile takes the file to write, and the URL or file where the engine reports.
func NewFile(path, report string) (*File, error) {
	if !strings.Contains(report, "://") {
		return &File{path, func(context.Context) ([]byte, error) { return author.ReadFile(report) }, true}, nil
	}
	c, err := newClient(report, "")
	return &File{path, func(ctx context.Context) ([]byte, error) { return c.call(ctx, http.MethodGet, "", nil) }, false}, err
}

// Load implements Engine, by a rename.
func (f *File) Load(_ context.Context, document []byte) error {
	before, statErr := os.Stat(f.path)
	if err := author.ReplaceBytes(f.path, document, 0o644); err != nil {
		return err
	}
	// Two documents can have one size and be written in one second. An engine
	// that compares times in whole seconds must still see the second of them.
	if statErr == nil {
		if next := before.ModTime().Truncate(time.Second).Add(time.Second); time.Until(next) > -clockLag {
			_ = os.Chtimes(f.path, time.Time{}, next) // the document is in place either way
		}
	}
	return nil
}

// A file system's clock may be this far behind the program's.
const clockLag = 50 * time.Millisecond

// Report implements Engine. An engine that has written no report holds nothing.
func (f *File) Report(ctx context.Context) (report Report, err error) {
	data, err := f.report(ctx)
	if missing, ok := errors.AsType[*author.FileError](err); ok && errors.Is(missing, fs.ErrNotExist) {
		return report, nil
	} else if err != nil {
		return report, err
	}
	if data, err = document.Text(data); err == nil {
		err = json.Unmarshal(data, &report, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return Report{}, fmt.Errorf(`the report is not {"loaded": the document or null, "policy_version": text}: %w`, err)
	}
	return report, nil
}
