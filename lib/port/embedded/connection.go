package embedded

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// safety is a value of SQLite's synchronous setting.
type safety string

const (
	// flushed commits are durable, and so is every commit before them.
	flushed safety = "FULL"

	// ordered commits may be lost to a power failure, but only from the end.
	ordered safety = "NORMAL"
)

// connection is one SQLite connection, for one goroutine at a time.
//
// Its statements take no context: none of them waits for a lock, and the driver
// gives up a connection that it has interrupted.
type connection struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	safety     safety
}

// connect opens a file that exists.
func connect(path string) (*connection, error) {
	name := url.URL{
		Scheme: "file",
		Path:   "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {"rw"}, "_pragma": {
			"fullfsync(1)",             // fsync on macOS stops at the disk's cache
			"cache_size(-8192)",        // KiB; the allocator rounds each page up to twice its size
			"wal_autocheckpoint(8000)", // pages; a busy appender writes the same ones again and again
			"temp_store(MEMORY)",
			"journal_size_limit(67108864)",
		}}.Encode(),
	}
	connector, err := sqlite.NewConnector(name.String())
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &connection{pool: pool, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func (c *connection) close() error {
	var err error
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.conn.Close(), c.pool.Close())
}

// transact takes the write lock first, so that do never has to wait for it.
func (c *connection) transact(level safety, do func() error) error {
	if level != c.safety {
		if err := c.script(`PRAGMA synchronous = ` + string(level)); err != nil {
			return err
		}
		c.safety = level
	}
	return c.within(`BEGIN IMMEDIATE`, do)
}

func (c *connection) within(begin string, do func() error) error {
	if _, err := c.exec(begin); err != nil {
		return err
	}
	err := do()
	if err == nil {
		_, err = c.exec(`COMMIT`)
	}
	if err != nil {
		_ = c.script(`ROLLBACK`) // it fails where SQLite has rolled back already
	}
	return err
}

// script runs statements that are not worth keeping, or that act when prepared.
func (c *connection) script(text string) error {
	_, err := c.conn.ExecContext(context.Background(), text)
	return err
}

// exec returns the number of rows that the statement changed.
func (c *connection) exec(text string, args ...any) (int64, error) {
	if err := c.prepare(text); err != nil {
		return 0, err
	}
	result, err := c.statements[text].ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// query scans each result into columns and then calls each, unless that is nil.
func (c *connection) query(text string, args, columns []any, each func()) error {
	if err := c.prepare(text); err != nil {
		return err
	}
	results, err := c.statements[text].QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer results.Close()
	for results.Next() {
		if err := results.Scan(columns...); err != nil {
			return err
		}
		if each != nil {
			each()
		}
	}
	return results.Err()
}

func (c *connection) prepare(text string) error {
	if c.statements[text] != nil {
		return nil
	}
	statement, err := c.conn.PrepareContext(context.Background(), text) //nolint:sqlclosecheck // kept until close
	if err == nil {
		c.statements[text] = statement
	}
	return err
}
