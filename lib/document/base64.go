package document

import (
	"encoding/base64"
	"errors"
)

// Encoding is a base64 alphabet in which every value has exactly one spelling.
type Encoding struct {
	strict *base64.Encoding
}

// The alphabets of envelopes, and of keys and tokens.
var (
	Base64    = Encoding{base64.StdEncoding.Strict()}
	Base64URL = Encoding{base64.RawURLEncoding.Strict()}
)

// Encode returns the spelling of data.
func (e Encoding) Encode(data []byte) string {
	return e.strict.EncodeToString(data)
}

// Decode refuses spare bits, and the line breaks that Go's decoder skips.
func (e Encoding) Decode(text []byte) ([]byte, error) { return e.DecodeInto(nil, text) }

// DecodeInto is Decode, using the memory of buffer where it is large enough.
func (e Encoding) DecodeInto(buffer, text []byte) ([]byte, error) {
	data, err := e.strict.AppendDecode(buffer[:0], text)
	if err == nil && e.strict.EncodedLen(len(data)) != len(text) {
		err = errors.New("it has line breaks")
	}
	return data, err
}
