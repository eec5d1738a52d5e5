package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// fingerprint is half a SHA-256: too long to forge a match for.
type fingerprint [16]byte

func fingerprintOf(data []byte) fingerprint {
	sum := sha256.Sum256(data)
	return fingerprint(sum[:16])
}

// stamp is the start of a SHA-256, short enough to keep for every leaf. To match a
// given one takes 2^96 tries.
type stamp [12]byte

func stampOf(sum [sha256.Size]byte) stamp { return stamp(sum[:]) }

func slotStamp(slot string) stamp { return stampOf(sha256.Sum256([]byte(slot))) }

// fact is what an audit remembers of a leaf. It is zero for one that could not
// be read, whose fault has been reported and would otherwise recur in every check.
type fact struct {
	leaf, slot  stamp
	attempt     uint64 // tells apart those of a slot
	chain       uint32 // a number for its deployment
	slotRowsDue uint8  // for a slot's first leaf, a bit for each row until it is seen
	hasChainRow bool
	opaque      bool // damage hides what its columns or tags should be
	untagged    bool // a row says that its tags were not indexed
}

func factOf(leaf *stored) fact {
	attempt := fingerprintOf([]byte(leaf.AttemptID))
	return fact{leaf: stampOf(leaf.hash()), slot: slotStamp(slotOf(leaf.AttemptID)), attempt: binary.BigEndian.Uint64(attempt[:])}
}

func (f fact) known() bool { return f.leaf != stamp{} }

func (f fact) contradicts(leaf []byte) bool {
	return f.known() && f.leaf != stampOf(tlog.RecordHash(leaf))
}

// facts covers the checkpoint's leaves, and then those of later commits.
type facts struct {
	mu      sync.Mutex
	leaves  []fact
	chains  map[document.Deployment]uint32
	head    edge    // the tree of all those leaves
	starts  []int64 // of the commits past the checkpoint
	blocked bool    // the next commit is damaged
}

// chain numbers deployments as they come.
func (f *facts) chain(d document.Deployment) uint32 {
	n, ok := f.chains[d]
	if !ok {
		n = uint32(len(f.chains)) //nolint:gosec // each takes memory
		f.chains[d] = n
	}
	return n
}

// reach reads commits past the checkpoint until the facts cover size leaves, and
// says whether they do. Tiles and rows are written after their commit, so this
// tells what a crash or a concurrent append has left from what was planted.
func (a *auditor) reach(ctx context.Context, size int64) (bool, error) {
	f := &a.facts
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.head.N < size && !f.blocked {
		c, err := a.ledger.readCommit(ctx, f.head.N)
		if err == nil && c == nil {
			break
		}
		if err == nil {
			err = a.adopt(ctx, c)
		}
		if f.blocked = err != nil; a.note(err) != nil {
			return false, err
		}
	}
	return f.head.N >= size, nil
}

// adopt checks an unpublished commit as the appender who finishes it will.
func (a *auditor) adopt(ctx context.Context, c *commit) error {
	f := &a.facts
	head, tiles, err := f.head.replay(ctx, c)
	if err != nil {
		return err
	}
	for i, data := range c.leaves {
		leaf, err := decodeLeaf(c.start+int64(i), data)
		if err != nil {
			return err
		}
		adopted := factOf(leaf)
		adopted.chain = f.chain(leaf.Deployment)
		f.leaves = append(f.leaves, adopted)
	}
	f.head, f.starts = head, append(f.starts, c.start)
	a.report.Unpublished = head.N - a.tree.N
	return fanout.Each(ctx, len(tiles), func(ctx context.Context, i int) error {
		data, found, err := optional(ctx, a.ledger.objects, tiles[i].key)
		if found && !bytes.Equal(data, tiles[i].data) {
			a.faultf(tiles[i].key, "differs from what %s makes it", commitKey(c.start))
		}
		return err
	})
}

// withFact calls check on the fact of the leaf that a row names.
func (a *auditor) withFact(ctx context.Context, row port.RowKey, index int64, check func(*fact) (agrees bool)) error {
	if ok, err := a.reach(ctx, index+1); err != nil {
		return err
	} else if !ok {
		return faultf(atRow(row), "names leaf %d, which no commit holds", index)
	}
	a.facts.mu.Lock()
	defer a.facts.mu.Unlock()
	if f := &a.facts.leaves[index]; f.known() && !check(f) {
		return faultf(atRow(row), "disagrees with leaf %d", index)
	}
	return nil
}
