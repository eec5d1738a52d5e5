package standard

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
)

var errMissing = errors.New("is missing")

// repo reads a repository's files, and keeps the digest of what it read.
type repo struct {
	files  fs.FS
	today  time.Time
	config *config
	inputs map[string]string // of the bytes as they are
	sums   map[string]string // without what Git and editors add and remove: carriage returns, and a byte order mark
	known  map[string]func() (any, error)
}

func openRepo(files fs.FS, now time.Time) (*repo, error) {
	r := &repo{
		files: files, today: now.UTC().Truncate(day), config: &config{},
		inputs: map[string]string{}, sums: map[string]string{}, known: map[string]func() (any, error){},
	}
	if _, err := fs.Lstat(files, ConfigFile); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err := r.decode(ConfigFile, r.config); !errors.Is(err, document.ErrEmptyYAML) {
		return r, err
	}
	return r, nil
}

// once computes what several controls need, the first time that one does.
func once[T any](r *repo, name string, compute func() (T, error)) (T, error) {
	if r.known[name] == nil {
		v, err := compute()
		r.known[name] = func() (any, error) { return v, err }
	}
	v, err := r.known[name]()
	return v.(T), err //nolint:errcheck // a name has one type
}

// find returns one or more files of a kind, in order.
func (r *repo) find(kind string) ([]string, error) {
	var found []string
	for _, pattern := range r.config.patterns(kind) {
		matches, _ := fs.Glob(r.files, path.Clean(pattern)) // the pattern was checked
		for _, match := range matches {
			if err := r.walk(match, func(name string) error { found = append(found, name); return nil }); err != nil {
				return nil, err
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s %w", r.config.patterns(kind)[0], errMissing)
	}
	slices.Sort(found)
	// A file system that ignores case finds ROADMAP.md under both of its names.
	return slices.CompactFunc(found, func(a, b string) bool { return a == b || kind == "roadmap" && strings.EqualFold(a, b) }), nil
}

// findOne is find for a kind of which a second file would go unread.
func (r *repo) findOne(kind string) (string, error) {
	found, err := r.find(kind)
	if err != nil {
		return "", err
	} else if len(found) > 1 {
		return "", fmt.Errorf("want one %s file, found %s", kind, list(found))
	}
	return found[0], nil
}

var notOwn = []string{"node_modules", "vendor", "venv", "site-packages", "__pycache__", "testdata"}

// walk visits the files beneath root, less what is hidden, vendored or generated.
func (r *repo) walk(root string, visit func(name string) error) error {
	return fs.WalkDir(r.files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return author.InFile(name, err)
		}
		foreign := name != root && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(notOwn, entry.Name()))
		switch {
		case foreign && entry.IsDir():
			return fs.SkipDir
		case foreign || entry.IsDir():
			return nil
		default:
			return visit(name)
		}
	})
}

// read hashes the very bytes that it gives to use.
func (r *repo) read(name string, use func(io.Reader) error) error {
	// Opening a pipe would wait for ever.
	if info, err := fs.Stat(r.files, name); err == nil && !info.Mode().IsRegular() {
		return author.InFile(name, errors.New("is not a regular file"))
	}
	f, err := r.files.Open(name)
	if err != nil {
		return author.InFile(name, err)
	}
	defer f.Close()
	raw, sum := sha256.New(), sha256.New()
	unmarked := transform.NewWriter(withoutCR{sum}, unicode.BOMOverride(transform.Nop))
	tee := io.TeeReader(f, io.MultiWriter(raw, unmarked))
	if err := use(tee); err != nil {
		return author.InFile(name, err)
	}
	_, err = io.Copy(io.Discard, tee)
	if err = document.First(err, unmarked.Close()); err != nil {
		return author.InFile(name, err)
	}
	digest := hex.EncodeToString(raw.Sum(nil))
	if earlier, ok := r.inputs[name]; ok && earlier != digest {
		return author.InFile(name, errors.New("changed while it was being checked"))
	}
	r.inputs[name], r.sums[name] = digest, hex.EncodeToString(sum.Sum(nil))
	return nil
}

type withoutCR struct{ hash.Hash }

func (w withoutCR) Write(p []byte) (int, error) {
	for part := range bytes.SplitSeq(p, []byte("\r")) {
		w.Hash.Write(part)
	}
	return len(p), nil
}

// sum is the digest to which sign-offs and baselines are bound.
func (r *repo) sum(name string) (string, error) {
	var err error
	if r.sums[name] == "" {
		err = r.read(name, func(io.Reader) error { return nil })
	}
	return r.sums[name], err
}

// digest is one sum for all the files of some kinds, or "" if there are none.
func (r *repo) digest(kinds ...string) (string, error) {
	var sums []string
	for _, kind := range kinds {
		names, err := r.find(kind)
		if err != nil && !errors.Is(err, errMissing) {
			return "", err
		}
		for _, name := range names {
			sum, err := r.sum(name)
			if err != nil {
				return "", err
			}
			sums = append(sums, sum)
		}
	}
	if len(sums) == 0 {
		return "", nil
	}
	return document.Digest([]byte(strings.Join(sums, "\n"))), nil
}
