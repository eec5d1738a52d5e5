package results

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/rollcall/rollcall/lib/document"
)

// Bounds on a zip, so that a small file cannot take much memory or time.
const (
	maxZipBytes       = 4 << 30
	maxDirectoryBytes = 32 << 20
	maxWindowBytes    = 64 << 20
	freeUnpackedBytes = 256 << 20 // any zip may unpack to this much,
	maxZipRatio       = 200       // and a larger one to this many times its size
)

// readZip reads the .eval log of Inspect AI. A zip's directory is at its end, so the
// stream is first copied to a temporary file. Nothing is extracted.
func (f *File) readZip(file io.Reader) error {
	spool, err := os.CreateTemp("", "rollcall-*.zip")
	if err != nil {
		return fmt.Errorf("is a zip, which is read from a temporary copy: %w", err)
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, io.LimitReader(file, maxZipBytes+1))
	if err != nil {
		return err
	} else if size > maxZipBytes {
		return fmt.Errorf("is a zip that is larger than the limit of %d GiB", maxZipBytes>>30)
	}
	entries, closeZip, err := openZip(spool, size)
	if err != nil {
		return err
	}
	defer closeZip()
	return f.readInspectEntries(entries, size)
}

// openZip returns the entries by name. Inspect AI writes a sample that it retried a
// second time under the same name, and the last one counts.
func openZip(file io.ReaderAt, size int64) (entries map[string]*zip.File, closeZip func(), err error) {
	metered := &meteredFile{file, maxDirectoryBytes}
	archive, err := zip.NewReader(metered, size)
	if errors.Is(err, errLargeDirectory) {
		return nil, nil, errLargeDirectory
	} else if err != nil {
		return nil, nil, errors.New("is a zip that is damaged or was cut short")
	}
	metered.left = math.MaxInt64
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderMaxMemory(maxWindowBytes))
	if err != nil {
		return nil, nil, err
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, func(packed io.Reader) io.ReadCloser {
		_ = decoder.Reset(packed) // it fails only once the decoder is closed
		return io.NopCloser(decoder)
	})
	entries = map[string]*zip.File{}
	for _, entry := range archive.File {
		entries[entry.Name] = entry
	}
	return entries, decoder.Close, nil
}

var errLargeDirectory = fmt.Errorf("is a zip whose list of entries is larger than the limit of %d MiB", maxDirectoryBytes>>20)

// meteredFile bounds how much of a zip's directory is read, since all of that is kept in memory.
type meteredFile struct {
	file io.ReaderAt
	left int64
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errLargeDirectory
	}
	return m.file.ReadAt(p, offset)
}

func (f *File) readInspectEntries(entries map[string]*zip.File, size int64) error {
	// A log has its header only once the run has ended.
	header := cmp.Or(entries["header.json"], entries["_journal/start.json"])
	if header == nil && entries["xl/workbook.xml"] != nil {
		return errWorkbook
	} else if header == nil {
		return errors.New("is a zip, but not a log of Inspect AI; unpack it, and name the file of results that it holds")
	}
	var samples []*zip.File
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if strings.HasPrefix(name, "samples/") && strings.HasSuffix(name, ".json") {
			samples = append(samples, entries[name])
		}
	}
	if err := checkSizes(append(samples, header), uint64(size)); err != nil { //nolint:gosec // a size is not negative
		return err
	}
	f.Format = Inspect
	l := f.newInspectLog()
	if err := readEntry(header, l.header().read); err != nil {
		return err
	}
	for _, sample := range samples {
		if err := readEntry(sample, l.readSample); err != nil {
			return err
		}
	}
	return l.finish()
}

// checkSizes can trust the sizes that the entries state, since archive/zip reads no further.
func checkSizes(entries []*zip.File, size uint64) error {
	packed, unpacked := size, max(freeUnpackedBytes, size*maxZipRatio)
	for _, entry := range entries {
		if entry.CompressedSize64 > packed {
			return errors.New("is a zip whose entries overlap")
		} else if entry.UncompressedSize64 > unpacked {
			return fmt.Errorf("is a zip that unpacks to more than %d MiB, and to more than %d times its size; "+
				"if it is a true log, save it as JSON, with inspect log convert", freeUnpackedBytes>>20, maxZipRatio)
		}
		packed, unpacked = packed-entry.CompressedSize64, unpacked-entry.UncompressedSize64
	}
	return nil
}

func readEntry(entry *zip.File, read func(*jsontext.Decoder) error) error {
	unpacked, err := entry.Open()
	if err == nil {
		defer unpacked.Close()
		watched := &watchedReader{from: unpacked}
		if err = readWhole(watched, read); watched.err != nil {
			err = fmt.Errorf("cannot be unpacked: %w", watched.err)
		}
	}
	if err != nil {
		return fmt.Errorf("entry %s: %w", document.Quote(entry.Name), err)
	}
	return nil
}

// watchedReader remembers a failure to read, which would otherwise be worded as a fault of the JSON.
type watchedReader struct {
	from io.Reader
	err  error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
