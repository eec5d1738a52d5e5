package audit

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// loadRoots checks the root documents up to a version, and keeps them for the source.
func (c *checker) loadRoots(version int64) (err error) {
	if c.rootChain, err = trust.LoadRoots(c.source, c.roots, version); err != nil {
		return at(trust.RootPrefix, err)
	}
	for _, r := range c.rootChain.Rotations {
		c.rootFiles[trust.RootKey(r.Ref.Version)] = r.Bytes
	}
	c.report.RootVersion = version
	return nil
}

// listedKeys returns every ledger key, retired or not. A saved checkpoint needs
// no more: it vouches for nothing, and only the log is held to it.
func listedKeys(roots trust.Roots, given []document.Key) ([]document.Key, error) {
	return roots.LedgerKeys(given, math.MinInt64)
}

// openCheckpoint reads a checkpoint whose signer may vouch for a tree of its size.
func openCheckpoint(signed []byte, roots trust.Roots, given []document.Key) (ledger.Checkpoint, error) {
	keys, err := listedKeys(roots, given)
	if err != nil {
		return ledger.Checkpoint{}, err
	}
	c, err := ledger.OpenCheckpoint(signed, keys...)
	root := roots.Newest()
	if err != nil || root == nil {
		return c, err
	}
	if keys, err = roots.LedgerKeys(given, c.Size); err != nil {
		return ledger.Checkpoint{}, err
	}
	if _, err := ledger.OpenCheckpoint(signed, keys...); err != nil {
		return ledger.Checkpoint{}, fmt.Errorf("is signed by a ledger key that root version %d retired before the log had %d leaves", root.Version, c.Size)
	}
	return c, document.CheckEqual("origin", trust.FirstOrigin(c.Origin), "the root document", root.LedgerOrigin)
}

// checkSigner holds a store's checkpoint to the root documents. One that the log
// does not hold yet cannot bind it, since the old key may have signed on until that
// document was stored. An auditor who has only the new key makes no such allowance.
func (s *store) checkSigner(ctx context.Context, l *ledger.Ledger, c ledger.Checkpoint) {
	_, fault := openCheckpoint(c.Note, s.rootChain, s.given)
	for roots := s.rootChain; fault != nil && len(roots.Rotations) > 0; {
		last := len(roots.Rotations) - 1
		attempt := record.OfRotation(roots.Rotations[last]).AttemptID
		logged, err := l.Find(ctx, attempt)
		if leaf, ok := logged[attempt]; err != nil || ok && leaf.Index < c.Size {
			break
		}
		roots.Rotations = roots.Rotations[:last]
		if _, err := openCheckpoint(c.Note, roots, s.given); err == nil {
			fault = nil
		}
	}
	s.report.note("ledger/checkpoint", fault)
}

// checkRotation makes the record of a root document again.
func (c *checker) checkRotation(leaf ledger.Leaf, r *record.Record) error {
	if r.Rotation == nil || r.Rotation.Version < 1 {
		return errors.New("its record names no root document")
	}
	roots, err := trust.LoadRoots(c.source, c.roots, max(r.Rotation.Version, c.rootChain.Ref().Version))
	if err != nil {
		return err
	}
	data, err := document.Canonical(record.OfRotation(roots.Rotations[r.Rotation.Version-1]))
	if err == nil && document.Digest(data) != leaf.RecordSHA256 {
		return fmt.Errorf("its record is not the one that root version %d leads to", r.Rotation.Version)
	}
	return err
}
