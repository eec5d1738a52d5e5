package audit

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rollcall/rollcall/lib/document"
)

const (
	atBundle = "bundle"

	// maxOverhead bounds a tar header with its extensions, and the final padding.
	maxOverhead = 32 << 10
)

// archive reads a gzipped tar that anyone may have made.
type archive struct {
	budget *io.LimitedReader // between gzip and tar
	tar    *tar.Reader
	name   string
	size   int64
}

// input tells a reader that failed from a file that is damaged.
type input struct {
	ctx     context.Context
	r       io.Reader
	failure error
}

func (in *input) Read(p []byte) (n int, err error) {
	if err = in.ctx.Err(); err == nil {
		n, err = in.r.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		in.failure = err
	}
	return n, err
}

func openArchive(r io.Reader) (*archive, error) {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return nil, faultf(atBundle, "is not a gzipped tar file: %v", err)
	}
	budget := &io.LimitedReader{R: plain}
	return &archive{budget: budget, tar: tar.NewReader(budget)}, nil
}

func damaged(err error) error { return faultf(atBundle, "is truncated or damaged: %v", err) }

// next moves to an entry that must be there.
func (a *archive) next() error {
	a.budget.N = maxOverhead
	header, err := a.tar.Next()
	switch {
	case errors.Is(err, io.EOF):
		return damaged(errors.New("it ends early"))
	case err != nil:
		return damaged(err)
	case header.Typeflag != tar.TypeReg || !plainKey().MatchString(header.Name):
		return faultf(atBundle, "has the entry %s, which is not a plain file with a plain name", document.Quote(header.Name))
	}
	a.name, a.size = header.Name, header.Size
	return nil
}

// read returns the current entry, if it has no more than limit bytes.
func (a *archive) read(limit int64) ([]byte, error) {
	if a.size > limit {
		return nil, faultf(a.name, "has %d bytes, where the limit is %d", a.size, limit)
	}
	a.budget.N = a.size
	data := make([]byte, a.size)
	if _, err := io.ReadFull(a.tar, data); err != nil {
		return nil, damaged(err)
	}
	return data, nil
}

// expect returns the next entry, which must have this name.
func (a *archive) expect(name string, limit int64) ([]byte, error) {
	if err := a.next(); err != nil {
		return nil, err
	}
	if a.name != name {
		return nil, faultf(name, "is missing: %s is in its place", a.name)
	}
	return a.read(limit)
}

// finish refuses anything after the last entry, and has gzip check its checksum.
func (a *archive) finish() error {
	a.budget.N = maxOverhead
	if header, err := a.tar.Next(); err == nil {
		return faultf(atBundle, "has the entry %s after its end", document.Quote(header.Name))
	} else if !errors.Is(err, io.EOF) {
		return damaged(err)
	}
	rest, err := io.ReadAll(a.budget)
	if err != nil {
		return damaged(err)
	}
	if a.budget.N == 0 || len(bytes.Trim(rest, "\x00")) > 0 {
		return faultf(atBundle, "has data after its end")
	}
	return nil
}

// packer writes a gzipped tar. It sets no times, so equal entries give equal bytes.
type packer struct {
	gzip *gzip.Writer
	tar  *tar.Writer
}

func newPacker(w io.Writer) packer {
	zipped := gzip.NewWriter(w)
	return packer{zipped, tar.NewWriter(zipped)}
}

func (p packer) put(name string, data []byte) error {
	err := p.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(data)), Mode: 0o644})
	if err == nil {
		_, err = p.tar.Write(data)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

func (p packer) putJSON(name string, v any) error {
	data, err := document.Canonical(v)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", name, err)
	}
	return p.put(name, data)
}

func (p packer) close() error {
	if err := document.First(p.tar.Close(), p.gzip.Close()); err != nil {
		return fmt.Errorf("finishing the bundle: %w", err)
	}
	return nil
}
