package author

import (
	"path/filepath"

	"github.com/rollcall/rollcall/lib/document"
)

// tags bring in what nobody should copy by hand. Each yields only public facts
// about a file, so a document cannot be made to publish a secret.
func tags(dir string) map[string]document.Tag {
	tag := func(read func(path string) (any, error)) document.Tag {
		return func(name string, _ *document.Shape) (any, error) {
			if name = filepath.FromSlash(name); !filepath.IsAbs(name) {
				name = filepath.Join(dir, name)
			}
			return read(name)
		}
	}
	return map[string]document.Tag{
		"!key": tag(func(path string) (any, error) {
			key, err := ReadPublicKey(path)
			return key.JWK(), err
		}),
		"!kid": tag(func(path string) (any, error) {
			key, err := ReadPublicKey(path)
			return key.ID, err
		}),
		"!certificates": tag(func(path string) (any, error) { return ReadCertificates(path) }),
		"!digest":       tag(func(path string) (any, error) { return digestOf(path) }),
	}
}

// digestOf is a signed document's digest, or else that of the file's own bytes.
func digestOf(path string) (string, error) {
	return ParseBytes(path, func(file []byte) (string, error) {
		text, textErr := document.Text(file)
		envelope, err := document.ParseEnvelope(text)
		switch {
		case err == nil && textErr == nil:
			return envelope.Digest(), nil
		case isSignedPath(path):
			return "", document.First(textErr, err)
		default:
			return document.Digest(file), nil
		}
	})
}
