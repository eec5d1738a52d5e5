package document

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var scratchValues = sync.Pool{New: func() any { return new(jsontext.Value) }}

// IsCanonical says whether Canonical would spell what Decode has accepted just so.
// It is for bytes that rollcall wrote. What others submit goes to CheckCanonical.
func IsCanonical(decoded []byte) bool {
	value := scratchValues.Get().(*jsontext.Value) //nolint:errcheck // the pool holds nothing else
	defer scratchValues.Put(value)
	*value = append((*value)[:0], decoded...)
	// Decode has refused duplicates already.
	return value.Canonicalize(jsontext.AllowDuplicateNames(true)) == nil && bytes.Equal(*value, decoded)
}
