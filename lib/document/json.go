package document

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gowebpki/jcs"
)

// decodeTexts picks a struct's members, all of them text, out of any object.
func decodeTexts(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return Explain(err)
	case wrong.JSONPointer == "":
		return Invalid("", "want an object")
	default:
		return Invalid(wrong.JSONPointer.LastToken(), "want text")
	}
}

// Schema is a document that has rules beyond its shape.
type Schema interface {
	Check() error
}

// Parse decodes and checks a document of type T.
func Parse[T any, P interface {
	*T
	Schema
}](data []byte) (*T, error) {
	v := new(T)
	if err := Decode(data, v); err != nil {
		return nil, err
	}
	if err := P(v).Check(); err != nil {
		return nil, err
	}
	return v, nil
}

// Canonical returns v as RFC 8785 bytes.
func Canonical(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	// The marshaller has refused duplicates already.
	err = (*jsontext.Value)(&data).Canonicalize(jsontext.AllowDuplicateNames(true))
	return data, err
}

// CheckCanonical refuses bytes that are not their own RFC 8785 form. It asks
// another library than Canonical does, so nothing is admitted on one's word alone.
func CheckCanonical(data []byte) error {
	canonical, err := jcs.Transform(data)
	if err != nil {
		return fmt.Errorf("is not valid JSON: %s", Clip(err.Error(), 200))
	}
	if !bytes.Equal(canonical, data) {
		return errors.New("is not RFC 8785 canonical JSON; rollcall sign writes it so")
	}
	return nil
}

// Indented returns v as JSON for people to read, with members in a stable order.
func Indented(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// Explain rewords the JSON library's errors, whose text is not stable.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return repeated(syntax.JSONPointer.LastToken())
		}
		return Invalid("", "is not valid JSON: %v at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return Invalid("", "is not valid JSON: %s", Clip(err.Error(), 200))
}
