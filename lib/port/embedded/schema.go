package embedded

import "errors"

// The identity table is never written again. Its page is thus never in the
// write-ahead log, which may outlive the file that it belongs to.
const schema = `
CREATE TABLE identity (id TEXT NOT NULL) STRICT;
PRAGMA user_version = 1;

CREATE TABLE rows (
	part    TEXT NOT NULL,
	sort    TEXT NOT NULL,
	version INTEGER NOT NULL,
	value   BLOB,
	PRIMARY KEY (part, sort)
) STRICT; -- with rowids, a commit's values go side by side whatever their partitions

CREATE TABLE owners (
	number     INTEGER PRIMARY KEY,
	name       TEXT NOT NULL UNIQUE,
	keep_until INTEGER NOT NULL
) STRICT;
CREATE TABLE claims (id BLOB PRIMARY KEY, owner INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE progress (claims INTEGER NOT NULL) STRICT;
CREATE TABLE purge (last INTEGER NOT NULL) STRICT;
INSERT INTO purge VALUES (unixepoch());

CREATE TABLE messages (
	number     INTEGER PRIMARY KEY AUTOINCREMENT,
	topic      TEXT NOT NULL,
	visible_at INTEGER NOT NULL,
	deliveries INTEGER NOT NULL DEFAULT 0,
	body       BLOB
) STRICT;
CREATE INDEX messages_due ON messages (topic, visible_at, deliveries);
`

// createSchema fills an empty file.
func createSchema(path, id string, claims int64) error {
	c, err := connect(path)
	if err != nil {
		return err
	}
	err = c.transact(flushed, func() error {
		if err := c.script(schema); err != nil {
			return err
		}
		if _, err := c.exec(`INSERT INTO progress VALUES (?)`, claims); err != nil {
			return err
		}
		_, err := c.exec(`INSERT INTO identity VALUES (?)`, id)
		return err
	})
	if err == nil {
		err = c.script(`PRAGMA journal_mode = WAL`)
	}
	return errors.Join(err, c.close())
}
