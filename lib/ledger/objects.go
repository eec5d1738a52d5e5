package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

type object struct {
	key  string
	data []byte
}

// create writes objects whose keys decide their bytes, so a conflict is damage.
func (l *Ledger) create(ctx context.Context, objects ...object) error {
	return fanout.Each(ctx, len(objects), func(ctx context.Context, i int) error {
		o := objects[i]
		err := l.objects.Create(ctx, o.key, o.data)
		if errors.Is(err, port.ErrConflict) {
			return faultf(o.key, "already exists with other bytes")
		} else if err != nil {
			return fmt.Errorf("writing %s: %w", o.key, err)
		}
		return nil
	})
}

// required reads an object whose absence is damage. The error does not wrap
// port.ErrNotFound, which a caller would take for "no such leaf".
func required(ctx context.Context, objects port.Objects, key string) ([]byte, error) {
	data, found, err := optional(ctx, objects, key)
	if err == nil && !found {
		return nil, faultf(key, "is missing")
	}
	return data, err
}

func optional(ctx context.Context, objects port.Objects, key string) (data []byte, found bool, err error) {
	data, err = objects.Get(ctx, key)
	if errors.Is(err, port.ErrNotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("reading %s: %w", key, err)
	}
	return data, true, nil
}
