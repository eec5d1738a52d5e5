package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// table is a partition with one row of type T for each subject.
type table[T any] string

// subject is what a row is about: most often a deployment.
type subject interface{ ID() string }

// decode takes a damaged row for an absent one, since each can be made again.
func (table[T]) decode(row port.Row) *T {
	value := new(T)
	if document.Decode(row.Value, value) != nil {
		return new(T)
	}
	return value
}

func (t table[T]) row(ctx context.Context, rows port.Rows, d subject) (port.Row, error) {
	key := port.RowKey{Partition: string(t), Sort: d.ID()}
	found, err := rows.Get(ctx, key)
	if err != nil {
		return port.Row{}, fmt.Errorf("reading %s: %w", t, err)
	}
	row := found[key]
	row.RowKey = key
	return row, nil
}

// get returns the zero T for an absent row.
func (t table[T]) get(ctx context.Context, rows port.Rows, d subject) (*T, error) {
	row, err := t.row(ctx, rows, d)
	return t.decode(row), err
}

// all returns the rows by the id of their subject.
func (t table[T]) all(ctx context.Context, rows port.Rows) (map[string]*T, error) {
	values := map[string]*T{}
	for row, err := range rows.Query(ctx, port.Range{Partition: string(t)}) {
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", t, err)
		}
		values[row.Sort] = t.decode(row)
	}
	return values, nil
}

// update applies change to the row, again if another writer came between.
func (t table[T]) update(ctx context.Context, rows port.Rows, d subject, change func(*T) error) error {
	for {
		row, err := t.row(ctx, rows, d)
		if err != nil {
			return err
		}
		value := t.decode(row)
		if err := change(value); err != nil {
			return err
		}
		changed, err := document.Canonical(value)
		if err != nil || slices.Equal(changed, row.Value) {
			return err
		}
		err = rows.Swap(ctx, port.Row{RowKey: row.RowKey, Version: row.Version + 1, Value: changed})
		if !errors.Is(err, port.ErrConflict) {
			return err
		}
	}
}
