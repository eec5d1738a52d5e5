package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// held is the objects that a bundle has sent since it last had them forgotten.
type held struct {
	objects map[string][]byte
	named   map[string]bool // by the admissions among them
	size    int64
}

// get is a trust.Source.
func (h *held) get(key string) ([]byte, error) {
	data, ok := h.objects[key]
	switch {
	case ok:
		return data, nil
	case plainKey().MatchString(key):
		return nil, faultf(key, "is missing")
	default:
		return nil, fmt.Errorf("%s is not the name of an object", document.Quote(key))
	}
}

// take reads the archive's current entry, and holds it.
func (h *held) take(a *archive) ([]byte, error) {
	if _, twice := h.objects[a.name]; twice {
		return nil, faultf(a.name, "is in the bundle twice")
	}
	if len(h.objects) >= maxHeldObjects {
		return nil, faultf(atBundle, "has more than %d objects to hold at once", maxHeldObjects)
	}
	data, err := a.read(min(document.MaxFileBytes, maxHeldBytes-h.size))
	if err != nil {
		return nil, err
	}
	if h.objects == nil {
		h.objects, h.named = map[string][]byte{}, map[string]bool{}
	}
	h.objects[a.name], h.size = data, h.size+a.size
	return data, nil
}

// forget refuses a document that nothing named, which would pass for evidence.
func (h *held) forget() error {
	for _, key := range slices.Sorted(maps.Keys(h.objects)) {
		if !h.named[key] && !strings.HasPrefix(key, admissionPrefix) {
			return faultf(key, "is named by no admission in the bundle")
		}
	}
	*h = held{}
	return nil
}
