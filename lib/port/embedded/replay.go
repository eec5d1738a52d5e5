package embedded

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// purgeInterval spaces out purges, each of which reads every claim. An index by
// expiry would instead double the cost of each claim.
const purgeInterval = time.Hour

// largeClaim is the size from which a claim leaves enough in SQLite's log to tidy.
const largeClaim = 1000

var (
	insertClaims = newBatched(`INSERT OR IGNORE INTO claims VALUES ...`, `(?,?)`)
	selectTaken  = newBatched(`SELECT id FROM (VALUES ...) CROSS JOIN claims ON id = column1 AND owner != column2`, `(?,?)`)
)

type replay struct {
	db      *database
	objects objects
}

// Claim is atomic here, and its *port.ReplayError lists every taken id.
func (r replay) Claim(ctx context.Context, owner string, ids []port.ReplayID, keepUntil time.Time) error {
	if owner == "" {
		return errors.New("a claim needs an owner")
	}
	// In order, the ids visit each page of the table once.
	sorted := make([][]byte, len(ids))
	for i := range ids {
		sorted[i] = ids[i][:]
	}
	slices.SortFunc(sorted, bytes.Compare)
	if len(slices.CompactFunc(sorted, bytes.Equal)) != len(ids) {
		return errors.New("a claim lists an id twice")
	}
	var count int64
	err := r.db.write(ctx, flushed, func(c *connection) (err error) {
		if err := r.db.identify(); err != nil {
			return err
		}
		if count, err = r.checkCount(ctx, c); err != nil {
			return err
		}
		if err := purge(c, time.Now()); err != nil || len(ids) == 0 {
			return err
		}
		if _, err := c.exec(`UPDATE progress SET claims = ?`, count+1); err != nil {
			return err
		}
		var number int64
		err = c.query(`INSERT INTO owners (name, keep_until) VALUES (?, ?)
			ON CONFLICT DO UPDATE SET keep_until = max(keep_until, excluded.keep_until) RETURNING number`,
			[]any{owner, keepUntil.Unix()}, []any{&number}, nil)
		if err != nil {
			return err
		}
		return claim(ctx, c, number, sorted)
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	if len(ids) >= largeClaim {
		go r.db.tidy(context.WithoutCancel(ctx))
	}
	return r.witness(ctx, count+1)
}

func claim(ctx context.Context, c *connection, owner any, ids [][]byte) error {
	bind := func(args []any, i int) []any { return append(args, ids[i], owner) }
	var added int64
	err := insertClaims.run(ctx, len(ids), bind, func(text string, args []any) error {
		n, err := c.exec(text, args...)
		added += n
		return err
	})
	if err != nil || added == int64(len(ids)) {
		return err
	}
	var id []byte
	var taken []port.ReplayID
	err = selectTaken.run(ctx, len(ids), bind, func(text string, args []any) error {
		return c.query(text, args, []any{&id}, func() { taken = append(taken, port.ReplayID(id)) })
	})
	if err == nil && len(taken) > 0 {
		return &port.ReplayError{Taken: taken}
	}
	return err
}

// purge forgets expired claims, if it is time to.
func purge(c *connection, now time.Time) error {
	due, err := c.exec(`UPDATE purge SET last = ?1 WHERE abs(?1 - last) >= ?2`, now.Unix(), int64(purgeInterval.Seconds()))
	if err != nil || due == 0 {
		return err
	}
	expired, err := c.exec(`DELETE FROM owners WHERE keep_until < ?`, now.Unix())
	if err != nil || expired == 0 {
		return err
	}
	_, err = c.exec(`DELETE FROM claims WHERE owner NOT IN (SELECT number FROM owners)`)
	return err
}
