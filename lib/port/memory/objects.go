package memory

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/rollcall/rollcall/lib/port"
)

// Objects is a port.Objects.
type Objects struct {
	updating sync.Mutex
	data     sync.Map // key to []byte
}

// NewObjects returns an empty store.
func NewObjects() *Objects { return &Objects{} }

// Get implements port.Objects.
func (o *Objects) Get(ctx context.Context, key string) ([]byte, error) {
	stored, _ := o.data.Load(key)
	data, ok := stored.([]byte)
	if !ok && ctx.Err() == nil {
		return nil, fmt.Errorf("%s: %w", key, port.ErrNotFound)
	}
	return append([]byte{}, data...), ctx.Err()
}

// Create implements port.Objects.
func (o *Objects) Create(ctx context.Context, key string, data []byte) error {
	stored, _ := o.data.LoadOrStore(key, bytes.Clone(data))
	if first, _ := stored.([]byte); !bytes.Equal(first, data) {
		return fmt.Errorf("%s: %w", key, port.ErrConflict)
	}
	return ctx.Err()
}

// Update implements port.Objects.
func (o *Objects) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	o.updating.Lock()
	defer o.updating.Unlock()
	current, _ := o.Get(context.WithoutCancel(ctx), key) // nil if absent
	next, err := change(current)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	if next != nil {
		o.data.Store(key, bytes.Clone(next))
	}
	return ctx.Err()
}

// List implements port.Objects.
func (o *Objects) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return func(yield func(port.Listed, error) bool) {
		var keys []string
		for stored := range o.data.Range {
			if key, _ := stored.(string); strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			if !yield(port.Listed{Key: key}, ctx.Err()) {
				return
			}
		}
	}
}

// DeletePartialTiles implements port.Objects.
func (o *Objects) DeletePartialTiles(ctx context.Context, key string) error {
	partials, err := port.PartialTiles(ctx, o, key)
	for _, partial := range partials {
		o.data.Delete(partial)
	}
	return err
}
