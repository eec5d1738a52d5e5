package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// The database counts its claims, and this object repeats the count once a claim
// is durable. No crash leaves the object ahead, so a database that is behind it is
// an older copy. It lies among the objects, to be backed up and restored with the log.
const witnessKey = "replay/claims"

func parseWitness(data []byte) (int64, error) {
	if data == nil {
		return 0, nil
	}
	return strconv.ParseInt(string(data), 10, 64)
}

// checkCount returns the count to go on from. It must hold the write lock.
func (r replay) checkCount(ctx context.Context, c *connection) (int64, error) {
	data, err := r.objects.Get(ctx, witnessKey)
	if err != nil && !errors.Is(err, port.ErrNotFound) {
		return 0, err
	}
	witnessed, err := parseWitness(data)
	if err != nil {
		return 0, port.About("object", witnessKey, err)
	}
	var count int64
	if err := c.query(`SELECT claims FROM progress`, nil, []any{&count}, nil); err != nil || count >= witnessed {
		return count, err
	}
	cause := fmt.Sprintf("it is an older copy, with %d of %d claims", count, witnessed)
	if count < 0 {
		cause = "it was lost, and has been made anew"
	}
	return witnessed, port.CheckRecovered(ctx, r.objects, fmt.Sprintf("%d of %d", count, witnessed), cause)
}

func (r replay) witness(ctx context.Context, count int64) error {
	return r.objects.Update(ctx, witnessKey, func(current []byte) ([]byte, error) {
		if witnessed, err := parseWitness(current); err != nil || witnessed >= count {
			return nil, err
		}
		return strconv.AppendInt(nil, count, 10), nil
	})
}

// RemakeDatabase makes an empty rollcall.db if there is none. It takes rows at once,
// so that the recovery can be logged, and no claim before that recovery.
func (s *Store) RemakeDatabase() error {
	if s.IsBackup {
		return ErrBackup
	}
	if _, err := os.Lstat(s.db.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// SQLite would apply the lost file's log to the new one.
	now := time.Now()
	for _, suffix := range []string{"-wal", "-shm"} {
		err := os.Rename(s.db.path+suffix, fmt.Sprintf("%s.lost-%d%s", s.db.path, now.Unix(), suffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// The count is behind any witness, and differs from that of any earlier remake.
	return createDatabase(s.folder, s.db.id, -now.UnixMicro())
}

// createDatabase gives the file its name only once it is whole.
func createDatabase(f *folder, id string, claims int64) error {
	draft := path.Join(tempDir, randomID())
	defer os.Remove(f.path(draft))
	// SQLite gives its other files the mode of this one.
	err := f.inScratch(tempDir, func() error { return os.WriteFile(f.path(draft), nil, privateMode) })
	if err == nil {
		err = createSchema(f.path(draft), id, claims)
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(f.path(draft))
	if err != nil {
		return err
	}
	return f.create(databaseFile, data, privateMode)
}
