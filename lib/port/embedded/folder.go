package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rollcall/rollcall/lib/durable"
	"github.com/rollcall/rollcall/lib/port"
)

const (
	dirMode      fs.FileMode = 0o700
	privateMode  fs.FileMode = 0o600
	readOnlyMode fs.FileMode = 0o400

	// staleAfter is far longer than any write. Removing a live temporary file
	// would only fail that write.
	staleAfter = time.Hour
)

// folder writes files atomically and durably. Names are slash-separated and
// relative to root. It never creates a name's first element as a folder.
type folder struct {
	root  string
	swept sync.Once
	inUse sync.Map // the path of a folder that has been seen with an entry, to its fs.FileInfo

	updating sync.Map // the key of an object that has been updated, to the channel that its updates queue on
	waits    waits
}

func newFolder(dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("the state folder has no name")
	}
	root, err := filepath.Abs(dir)
	return &folder{root: root}, err
}

func (f *folder) path(name string) string {
	return filepath.Join(f.root, filepath.FromSlash(name))
}

// read returns the file at name beneath top, or port.ErrNotFound.
func (f *folder) read(top, name string) ([]byte, error) {
	data, err := durable.Read(f.path(path.Join(top, name)))
	if !isAbsent(err) {
		return data, err
	}
	if err := f.checkPresent(top); err != nil {
		return nil, err
	}
	return nil, port.ErrNotFound
}

// checkPresent tells a lost store from an empty one.
func (f *folder) checkPresent(top string) error {
	info, err := os.Stat(f.path(top))
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s: %w", f.path(top), syscall.ENOTDIR)
	}
	if err != nil {
		return fmt.Errorf("the store has lost its %s folder: %w", top, err)
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}

// create gives fs.ErrExist where the name is taken.
func (f *folder) create(name string, data []byte, mode fs.FileMode) error {
	return f.write(name, data, mode, os.Link)
}

func (f *folder) replace(name string, data []byte) error {
	return f.write(name, data, privateMode, durable.Replace)
}

func (f *folder) write(name string, data []byte, mode fs.FileMode, place durable.Place) error {
	f.swept.Do(f.sweep)
	if err := f.settle(path.Dir(name)); err != nil {
		return err
	}
	return f.inScratch(tempDir, func() error { return durable.WriteBytes(f.path(name), f.path(tempDir), mode, place, data) })
}

// inScratch runs do, which needs a folder that holds nothing of value.
func (f *folder) inScratch(dir string, do func() error) error {
	if err := do(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(f.path(dir)); err != nil {
		return err
	}
	return do()
}

// settle makes dir exist durably. Nothing enters a folder before that, so one
// with an entry needs no flush. An empty one does: its maker may have crashed.
func (f *folder) settle(dir string) error {
	parent := path.Dir(dir)
	if parent == "." {
		return f.checkPresent(dir)
	}
	if f.isInUse(dir) {
		return nil
	}
	if err := f.settle(parent); err != nil {
		return err
	}
	if err := makeDir(f.path(dir)); err != nil {
		return err
	}
	return durable.Flush(f.path(parent))
}

// isInUse remembers the few folders at the top of a store, which are large and slow to read.
func (f *folder) isInUse(dir string) bool {
	now, err := os.Stat(f.path(dir))
	if err != nil {
		return false
	}
	seen, _ := f.inUse.Load(dir)
	if before, ok := seen.(fs.FileInfo); ok && os.SameFile(before, now) {
		return true
	}
	used := hasEntry(f.path(dir))
	if used && strings.Count(dir, "/") == 1 {
		f.inUse.Store(dir, now)
	}
	return used
}

func hasEntry(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.Readdirnames(1)
	return len(names) > 0
}

// sweep removes what crashed writers left. A failure costs only space.
func (f *folder) sweep() {
	entries, _ := os.ReadDir(f.path(tempDir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleAfter {
			_ = os.RemoveAll(f.path(path.Join(tempDir, entry.Name())))
		}
	}
}

func makeDir(dir string) error {
	if err := os.Mkdir(dir, dirMode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
