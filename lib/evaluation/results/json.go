package results

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"github.com/rollcall/rollcall/lib/document"
)

// Models emit lone surrogates, which Python escapes. The bytes are checked already.
var lenient = jsontext.AllowInvalidUTF8(true)

// Lines are often made from a spreadsheet, whose headers become their names.
var anyCase = json.MatchCaseInsensitiveNames(true)

func newDecoder(text io.Reader) *jsontext.Decoder {
	w := &window{from: transform.NewReader(text, new(nanToNull))}
	dec := jsontext.NewDecoder(w, lenient)
	w.consumed = dec.InputOffset
	return dec
}

// nanToNull rewrites the bare NaN of Python's json module, which is not JSON.
type nanToNull struct{ quoted, escaped bool }

func (t *nanToNull) Reset() { *t = nanToNull{} }

func (t *nanToNull) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read, written = read+1, written+1 {
		if len(dst)-written < len("null") {
			return written, read, transform.ErrShortDst
		}
		c := src[read]
		switch {
		case c == '\n': // no string spans lines, and a comment may hold a lone quote
			t.Reset()
		case t.escaped:
			t.escaped = false
		case c == '"':
			t.quoted = !t.quoted
		case t.quoted:
			t.escaped = c == '\\'
		case c == 'N' && len(src)-read < len("NaN") && !atEOF:
			return written, read, transform.ErrShortSrc
		case c == 'N' && bytes.HasPrefix(src[read:], []byte("NaN")):
			written, read, c = written+copy(dst[written:], "nul"), read+2, 'l'
		}
		dst[written] = c
	}
	return written, read, nil
}

// EachLine decodes JSON Lines, passing over blank lines and # comments.
func EachLine[T any](text io.Reader, use func(*T) error) error {
	lines := bufio.NewScanner(transform.NewReader(text, new(nanToNull)))
	lines.Buffer(nil, maxRowBytes)
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		v := new(T)
		err := explain(json.Unmarshal(line, v, lenient, anyCase))
		if line[0] == '[' {
			err = errors.New("starts a JSON list; want JSON Lines, with one object on each line")
		} else if line[0] != '{' {
			err = errors.New("is not a JSON object; want JSON Lines, with one object on each line")
		}
		if err == nil {
			err = use(v)
		}
		if err != nil {
			// After a failed read the scanner hands over half a line.
			return at("line", n, document.First(lines.Err(), err))
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return at("line", n, errRowTooLarge)
	}
	return at("line", n, lines.Err())
}

// members says how to read each member of an object. The others are skipped.
type members map[string]func(*jsontext.Decoder) error

func (m members) read(dec *jsontext.Decoder) error {
	if err := open(dec, '{', "an object"); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return explain(err)
		}
		if read, ok := m[name.String()]; ok {
			err = read(dec)
		} else {
			err = explain(dec.SkipValue())
		}
		if err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return explain(err)
}

func open(dec *jsontext.Decoder, kind jsontext.Kind, want string) error {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() != kind {
		return document.Invalid(string(dec.StackPointer()), "want %s", want)
	}
	return explain(err)
}

// eachRow reads a list one item at a time.
func eachRow[T any](use func(*T) error) func(*jsontext.Decoder) error {
	return eachItem(func(dec *jsontext.Decoder) error {
		v := new(T)
		if err := into(v)(dec); err != nil {
			return err
		}
		return use(v)
	})
}

// eachItem is eachRow for items that are too large to decode whole.
func eachItem(read func(*jsontext.Decoder) error) func(*jsontext.Decoder) error {
	return func(dec *jsontext.Decoder) error {
		if err := open(dec, '[', "a list"); err != nil {
			return err
		}
		for n := 1; dec.PeekKind() != ']'; n++ {
			if err := read(dec); err != nil {
				return at("row", n, err)
			}
		}
		_, err := dec.ReadToken()
		return explain(err)
	}
}

// listOrSkip and objectOrSkip are for members that a tool's configuration lets take other forms.
func listOrSkip[T any](use func(*T) error) func(*jsontext.Decoder) error {
	return kindOrSkip('[', eachRow(use))
}

func objectOrSkip(m members) func(*jsontext.Decoder) error { return kindOrSkip('{', m.read) }

func kindOrSkip(kind jsontext.Kind, read func(*jsontext.Decoder) error) func(*jsontext.Decoder) error {
	return func(dec *jsontext.Decoder) error {
		if dec.PeekKind() != kind {
			return explain(dec.SkipValue())
		}
		return read(dec)
	}
}

func into(v any) func(*jsontext.Decoder) error {
	return func(dec *jsontext.Decoder) error { return explain(json.UnmarshalDecode(dec, v)) }
}

// readWhole reads a file that is one JSON value.
func readWhole(text io.Reader, read func(*jsontext.Decoder) error) error {
	dec := newDecoder(text)
	if err := read(dec); err != nil {
		return err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("has more text after its end, at byte %d", dec.InputOffset())
	}
	return nil
}

func explain(err error) error {
	for _, plain := range []error{document.ErrNotText, errRowTooLarge} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("ends in the middle of a value; it was cut short")
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return document.Invalid(document.Clip(string(wrong.JSONPointer), 100), "has a value of the wrong type")
	}
	return document.Explain(err)
}
