// Package ledger keeps records in an append-only Merkle log, finds them again,
// proves them to others, and audits the whole.
//
// # Objects
//
//	records/<sha256>.json  a record, named by its digest
//	commits/<size>         the leaves that were added to the tree of that size
//	ledger/tile/...        entry bundles and hash tiles (c2sp.org/tlog-tiles)
//	ledger/checkpoint      the signed tree head, and the only object that changes
//	checkpoints/<day>      a copy of it from each day, which it must extend
//
// Partial tiles are deleted once the checkpoint covers their full tile, and a
// reader who misses one reads that instead. Nothing else is ever deleted.
//
// The checkpoint is a signed note whose signer's name is the origin, with an
// ECDSA P-256 signature (type 0x02). A leaf is RFC 8785 JSON, shown here spaced:
//
//	{"agent_id": "support", "attempt_id": "7f3a", "environment": "prod",
//	 "kind": "verification", "logged_at": "2027-01-31T09:00:00.2Z",
//	 "prev": "<hex>", "record_sha256": "<hex>", "seq": 2, "status": "PASS",
//	 "time": "2027-01-31T09:00:00Z"}
//
// No attempt_id occurs twice, and logged_at never falls. A deployment's leaves
// form a chain: seq counts them from 1, and prev is the RFC 6962 leaf hash of the
// one before. An unbroken stretch of chain shows that a period is complete.
//
// A commit is named by its starting size in 19 digits. It is JSON Lines: a
// header that states the resulting tree, then the leaves.
//
//	{"root":"<base64>","schema_version":"rollcall.commit.v1","size":12,"start":10}
//
// Commits are create-only, which is all that orders concurrent appenders. Tiles,
// rows and the checkpoint follow from them, so any appender can finish the work
// of one that crashed. Commits are not signed: whoever may create one can add
// leaves to the log, though not change those that a checkpoint covers.
//
// # Rows
//
//	partition           sort key       value
//	ledger/attempt/<n>  slot           none; the version gives its first leaf. There are two
//	ledger/chain/<id>   leaf index     the leaf; id is the deployment's
//	ledger/newest/      deployment id  its newest leaf; the version is index+1
//	ledger/newest/<k>   deployment id  the same, among leaves of kind k
//	ledger/column/<c>   leaf index     one member of each leaf in the bundle that ends there
//	ledger/tag/<n>      leaf index     the leaf's tags, if it has any
//	ledger/state        watermark      the tree up to which rows are complete
//	ledger/state        turn           present while an appender asks for a turn
//	ledger/state        resume         present while a long run of commits is being followed
//	ledger/pruned       bundles        none; the version counts those that are pruned
//
// A slot is the attempt ids that were made within the same 256 ms, or one id that
// tells no time. An attempt is sought in its column, from its slot's first leaf on.
//
// The rows are an index and no more. Readers take what lies past the watermark
// from the tiles, and the next append catches the index up. A leaf without tags
// costs one row. A commit adds two for each slot and at least two for each
// deployment, and 256 leaves share seven more.
package ledger

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/rollcall/rollcall/lib/port"
)

// Ledger is one log. It is safe for concurrent use, across processes too, and
// remembers nothing between calls.
type Ledger struct {
	Tagger Tagger // set before the first call, and the same in every process

	// MustExist makes an empty store a lost log, which only Begin may start. It too is
	// set before the first call.
	MustExist bool

	origin  string
	objects port.Objects
	rows    port.Rows
	keys    port.Keyring

	sequencing chan struct{} // held by the goroutine that is committing
	mu         sync.Mutex
	waiting    []*request
}

// New returns the log named origin. Only Append, Sync and Reindex use keys, so a
// reader may pass nil.
func New(origin string, objects port.Objects, rows port.Rows, keys port.Keyring) *Ledger {
	return &Ledger{origin: origin, objects: objects, rows: rows, keys: keys, sequencing: make(chan struct{}, 1)}
}

// Fault is something stored that breaks the ledger's rules. As an error, it
// tells damage from a store that did not answer.
type Fault struct {
	Where string `json:"where"` // an object's key, a row or a leaf
	What  string `json:"what"`
}

func (f *Fault) Error() string { return f.Where + ": " + f.What }

func faultf(where, format string, args ...any) error {
	return &Fault{Where: where, What: fmt.Sprintf(format, args...)}
}

func isFault(err error) bool {
	return errors.As(err, new(*Fault))
}

func atLeaf(index int64) string { return fmt.Sprintf("leaf %d", index) }

func atRow(key port.RowKey) string { return "row " + key.Partition + " " + key.Sort }

// padded spells a size or an index so that byte order is numeric order.
func padded(n int64) string {
	const zeros = "0000000000000000000"
	digits := strconv.FormatInt(n, 10)
	return zeros[min(len(digits), len(zeros)):] + digits
}

// Origin is the log's name.
func (l *Ledger) Origin() string { return l.origin }
