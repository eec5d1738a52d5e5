package document

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error for bytes that Text and TextReader refuse.
var ErrNotText = errors.New("is not UTF-8 text; save it as UTF-8")

// Text returns a file's bytes as UTF-8, honouring a byte order mark. Every line
// ends in LF.
func Text(file []byte) ([]byte, error) {
	return io.ReadAll(TextReader(bytes.NewReader(file)))
}

// TextReader is Text for a file that is too large to hold.
func TextReader(file io.Reader) io.Reader {
	// The validator follows the decoder, since nothing else checks what follows a UTF-8 mark.
	return &textReader{decoded: transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator, new(lineEnds)))}
}

type textReader struct {
	decoded io.Reader
	refused bool
}

// Read gives all that comes before a fault, so that a caller can say on which line it lies.
func (r *textReader) Read(p []byte) (int, error) {
	if r.refused {
		return 0, ErrNotText
	}
	n, err := r.decoded.Read(p)
	// UTF-16 without a mark has NULs. Its first line could otherwise get a misleading message.
	if bytes.IndexByte(p[:n], 0) >= 0 {
		r.refused = true
		return 0, ErrNotText
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		r.refused, err = true, ErrNotText
	}
	return n, err
}

// lineEnds turns CRLF, and the bare CR of Excel's "CSV (Macintosh)", into LF.
type lineEnds struct{ afterCR bool }

func (t *lineEnds) Reset() { t.afterCR = false }

func (t *lineEnds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read < len(src) {
		if t.afterCR && src[read] == '\n' {
			read++
		}
		line, _, ended := bytes.Cut(src[read:], []byte("\r"))
		n := copy(dst[written:], line)
		written, read, t.afterCR = written+n, read+n, false
		if n < len(line) || ended && written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		if ended {
			dst[written] = '\n'
			written, read, t.afterCR = written+1, read+1, true
		}
	}
	return written, read, nil
}
