package author

import (
	"bytes"
	"errors"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// Draft is a valid document, in the bytes that a signature covers.
type Draft struct {
	Type    trust.Type
	Body    document.Schema
	Payload []byte

	// Envelope is set where the file was signed already.
	Envelope *document.Envelope
}

// ReadDraft reads a document from YAML, from JSON if the name ends in .json, or
// from inside a signed envelope. It checks every rule that needs no other
// document and no clock.
func ReadDraft(path string) (*Draft, error) {
	return ParseFile(path, func(text []byte) (*Draft, error) {
		if envelope, err := document.ParseEnvelope(text); err == nil {
			return draftIn(envelope)
		} else if isSignedPath(path) && !bytes.Contains(text, []byte("schema_version")) {
			return nil, err
		}
		if strings.EqualFold(filepath.Ext(path), ".json") {
			return newDraft(text)
		}
		data, err := fromYAML(text, tags(filepath.Dir(path)))
		if err != nil {
			return nil, err
		}
		return newDraft(data)
	})
}

func draftIn(envelope *document.Envelope) (*Draft, error) {
	draft, err := newDraft(envelope.Payload)
	if err != nil {
		return nil, err
	}
	draft.Envelope = envelope
	return draft, document.Within("payload_b64", document.CheckCanonical(envelope.Payload))
}

// newDraft validates and canonicalizes a JSON document of any type.
func newDraft(data []byte) (*Draft, error) {
	kind, body, err := blank(data)
	if err != nil {
		return nil, err
	}
	if err := document.Decode(data, body); err != nil {
		return nil, err
	}
	if err := body.Check(); err != nil {
		return nil, err
	}
	// From the text and not the struct, which drops a JWK's further members.
	payload, err := document.Canonical(jsontext.Value(data))
	return &Draft{Type: kind, Body: body, Payload: payload}, err
}

func blank(data []byte) (trust.Type, document.Schema, error) {
	label, err := document.ReadLabel(data)
	if err != nil {
		return "", nil, err
	}
	body, err := trust.Blank(label.SchemaVersion)
	return trust.TypeOf(label.SchemaVersion), body, err
}

// fromYAML reads twice, since the schema that says what is text is named inside.
func fromYAML(text []byte, tags map[string]document.Tag) ([]byte, error) {
	labelled, err := document.FromYAML(text, document.ShapeOf(reflect.TypeFor[document.Label]()), tags)
	if err != nil {
		return nil, err
	}
	_, body, err := blank(labelled)
	if err != nil {
		if bytes.HasPrefix(labelled, []byte(`{"envelope":`)) {
			return nil, errors.New("is an authority envelope, which is not signed; submit it as it is")
		}
		return nil, err
	}
	return document.FromYAML(text, document.ShapeOf(reflect.TypeOf(body)), tags)
}

// SignedPath is where the signed form of a source file goes.
func SignedPath(path string) string {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	return strings.TrimSuffix(stem, ".signed") + ".signed.json"
}

func isSignedPath(path string) bool { return SignedPath(path) == path }

// DraftOf validates and canonicalizes a document that was built in Go.
func DraftOf(body document.Schema) (*Draft, error) {
	data, err := document.Canonical(body)
	if err != nil {
		return nil, err
	}
	return newDraft(data)
}
