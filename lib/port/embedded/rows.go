package embedded

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/port"
)

const pageRows = 256

var (
	getRows = newBatched(`SELECT part, sort, version, value
		FROM (VALUES ...) CROSS JOIN rows ON part = column1 AND sort = column2`, `(?,?)`)

	// OR FAIL spares SQLite a journal for each statement; the transaction is
	// rolled back anyway.
	putRows = newBatched(`INSERT OR FAIL INTO rows VALUES ...
		ON CONFLICT DO UPDATE SET version = excluded.version, value = excluded.value
		WHERE excluded.version = 0 OR excluded.version >= version`, `(?,?,?,?)`)
)

type rows struct{ db *database }

func (r rows) Get(ctx context.Context, keys ...port.RowKey) (map[port.RowKey]port.Row, error) {
	for _, key := range keys {
		if err := port.CheckRowKey(key); err != nil {
			return nil, err
		}
	}
	var found map[port.RowKey]port.Row
	err := r.db.read(ctx, func(c *connection) error {
		found = map[port.RowKey]port.Row{}
		return getRows.run(ctx, len(keys),
			func(args []any, i int) []any { return append(args, keys[i].Partition, keys[i].Sort) },
			func(text string, args []any) error {
				var row port.Row
				return c.query(text, args, []any{&row.Partition, &row.Sort, &row.Version, &row.Value}, func() { found[row.RowKey] = row })
			})
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (r rows) Put(ctx context.Context, list ...port.Row) error {
	sorted := make([]*port.Row, len(list))
	for i, row := range list {
		if err := port.CheckRow(row); err != nil {
			return err
		}
		sorted[i] = &list[i]
	}
	// In key order, neighbours share pages and a repeated key is easy to see.
	slices.SortFunc(sorted, func(a, b *port.Row) int {
		if a.Partition != b.Partition {
			return strings.Compare(a.Partition, b.Partition)
		}
		return strings.Compare(a.Sort, b.Sort)
	})
	for i := 1; i < len(sorted); i++ {
		if sorted[i].RowKey == sorted[i-1].RowKey {
			return port.About("row", sorted[i].Sort, errors.New("it is listed twice"))
		}
	}
	return r.db.write(ctx, ordered, func(c *connection) error { return put(ctx, c, sorted...) })
}

func put(ctx context.Context, c *connection, list ...*port.Row) error {
	return putRows.run(ctx, len(list),
		func(args []any, i int) []any {
			return append(args, list[i].Partition, list[i].Sort, list[i].Version, list[i].Value)
		},
		func(text string, args []any) error {
			_, err := c.exec(text, args...)
			return err
		})
}

func (r rows) Swap(ctx context.Context, row port.Row) error {
	if err := port.CheckRow(row); err != nil {
		return err
	}
	return r.db.write(ctx, ordered, func(c *connection) error {
		var stored int64
		err := c.query(`SELECT version FROM rows WHERE part = ? AND sort = ?`, []any{row.Partition, row.Sort}, []any{&stored}, nil)
		if err != nil {
			return err
		}
		if stored != row.Version-1 {
			return port.About("row", row.Sort, port.ErrConflict)
		}
		return put(ctx, c, &row)
	})
}

func (r rows) Delete(ctx context.Context, key port.RowKey) error {
	if err := port.CheckRowKey(key); err != nil {
		return err
	}
	return r.db.write(ctx, ordered, func(c *connection) error {
		_, err := c.exec(`DELETE FROM rows WHERE part = ? AND sort = ?`, key.Partition, key.Sort)
		return err
	})
}

func (r rows) Query(ctx context.Context, span port.Range) iter.Seq2[port.Row, error] {
	return func(yield func(port.Row, error) bool) {
		for after, yielded := "", 0; ; {
			size := pageRows
			if span.Limit > 0 {
				size = min(size, span.Limit-yielded)
			}
			page, err := r.page(ctx, span, after, size)
			if err != nil {
				yield(port.Row{}, err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			if yielded += len(page); len(page) < size || yielded == span.Limit {
				return
			}
			after = page[len(page)-1].Sort
		}
	}
}

// page reads the rows of span that follow the sort key after, if there is one.
func (r rows) page(ctx context.Context, span port.Range, after string, size int) (page []port.Row, err error) {
	if err := port.CheckKeyPart(span.Partition); err != nil {
		return nil, err
	}
	const beyondASCII = "\u0080"
	from, to, order := span.From, cmp.Or(span.To, beyondASCII), "ASC"
	if span.Descending {
		to, order = cmp.Or(after, to), "DESC"
	} else {
		from = cmp.Or(after, from)
	}
	// The plus keeps SQLite from planning the statement again for each limit.
	text := `SELECT sort, version, value FROM rows
		WHERE part = ? AND sort BETWEEN ? AND ? AND sort != ? ORDER BY sort ` + order + ` LIMIT +?`
	err = r.db.use(ctx, func(c *connection) error { // one statement is one snapshot
		row := port.Row{RowKey: port.RowKey{Partition: span.Partition}}
		page = nil
		return c.query(text, []any{span.Partition, from, to, after, size}, []any{&row.Sort, &row.Version, &row.Value}, func() { page = append(page, row) })
	})
	return page, err
}
