package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var (
	errForeign  = errors.New("the replay store belongs to another state folder")
	errReplaced = errors.New("the replay store was replaced while in use")
)

// database shares one connection to rollcall.db, which it opens on first use.
type database struct {
	path, id string
	waits    *waits

	turn       chan struct{} // a mutex that honours ctx; it guards the rest
	conn       *connection
	file       fs.FileInfo // what conn has open
	identified bool
	closed     bool
}

func newDatabase(path, id string, w *waits) *database {
	return &database{path: path, id: id, waits: w, turn: make(chan struct{}, 1)}
}

// read runs do on one snapshot. Like write, it may run do more than once.
func (d *database) read(ctx context.Context, do func(*connection) error) error {
	return d.use(ctx, func(c *connection) error {
		return c.within(`BEGIN`, func() error { return do(c) })
	})
}

// write runs do in a transaction, which an error rolls back.
func (d *database) write(ctx context.Context, level safety, do func(*connection) error) error {
	return d.use(ctx, func(c *connection) error {
		return c.transact(level, func() error { return do(c) })
	})
}

// tidy moves the write-ahead log into the file, which a commit or close would
// otherwise have to wait for. Nothing depends on it.
func (d *database) tidy(ctx context.Context) {
	_ = d.use(ctx, func(c *connection) error { return c.script(`PRAGMA wal_checkpoint(PASSIVE)`) })
}

func (d *database) use(ctx context.Context, do func(*connection) error) error {
	err := d.waits.whileLocked(ctx, d.holder, func() error {
		select {
		case d.turn <- struct{}{}:
			defer func() { <-d.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		err := d.open()
		if err == nil {
			err = do(d.conn)
		}
		if err == nil {
			// A write to a file that has meanwhile lost its name is a lost write.
			_, err = d.stat()
		}
		if isBusy(err) {
			return errLocked
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

// isBusy reports a lock that another process holds. SQLite calls it a fault of protocol
// where that process was stopped while it set up the write-ahead log.
func isBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&0xff == sqlite3.SQLITE_BUSY || failure.Code()&0xff == sqlite3.SQLITE_PROTOCOL)
}

func (d *database) open() error {
	if d.closed {
		return fs.ErrClosed
	}
	file, err := d.stat()
	if err != nil || d.identified {
		return err
	}
	if d.conn == nil {
		if d.conn, err = connect(d.path); err != nil {
			return fmt.Errorf("the replay store cannot be opened: %w", err)
		}
	}
	if err = d.identify(); err != nil && d.file == nil {
		// Let go of a file that never was ours, so that ours can be put back.
		_ = d.conn.close() // it has written nothing
		d.conn = nil
	} else {
		d.file = file
	}
	return err
}

// stat checks that the path still names the open file. It must not open the
// file itself: closing any descriptor drops all of this process's locks on it.
func (d *database) stat() (fs.FileInfo, error) {
	file, err := os.Stat(d.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the replay store is missing; restore it if you can, then run rollcall recover: %w", fs.ErrNotExist)
	case err != nil:
		return nil, err
	case file.Size() == 0:
		return nil, errors.New("the replay store has been emptied; restore or remove it, then run rollcall recover")
	case d.file != nil && !os.SameFile(d.file, file):
		return nil, errReplaced
	}
	return file, nil
}

// identify reads the id past SQLite's page cache, which would hide a file that
// was overwritten in place. After a failure, every call has to pass it first.
func (d *database) identify() error {
	var id string
	var version int
	err := d.conn.script(`PRAGMA shrink_memory`)
	if err == nil {
		err = d.conn.query(`SELECT user_version FROM pragma_user_version`, nil, []any{&version}, nil)
	}
	if err == nil {
		err = d.conn.query(`SELECT id FROM identity`, nil, []any{&id}, nil)
	}
	switch {
	case version > formatVersion:
		err = fmt.Errorf("its format, %d, is newer than the %d that this program reads; upgrade rollcall", version, formatVersion)
	case err != nil:
		err = fmt.Errorf("the replay store is unreadable: %w", err)
	case id != d.id:
		err = errForeign
	}
	d.identified = err == nil
	return err
}

func (d *database) close() error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	conn := d.conn
	d.conn, d.closed = nil, true
	if conn == nil {
		return nil
	}
	return conn.close()
}
