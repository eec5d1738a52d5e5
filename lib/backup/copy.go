// Package backup copies a store while it is in use, and makes a store from such a copy.
//
// A backup is the store as of one signed checkpoint. Nothing that a checkpoint covers
// ever changes, so the copy needs no lock. Tiles and the index are computed again in the
// backup, and the database, which does change, is not copied at all.
//
// [Copy] and [Resume] work on any ports. [Take] and [Restore] apply them to folders.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// Copied is a backup that has passed an audit.
type Copied struct {
	Origin     string `json:"origin"`
	Size       int64  `json:"size"`
	Checkpoint string `json:"checkpoint"`
	Written    int64  `json:"objects_written"`
}

// These must name nothing beyond the checkpoint, so they are read before it and written after it.
var trailing = []string{"heads/", "checkpoints/"}

// These are stored before anything names them, so they are listed after the checkpoint is read.
var named = []string{"documents/", "contracts/", trust.RootPrefix, trust.RestorePrefix, port.RecoveryPrefix}

func refusef(format string, args ...any) error {
	return &operate.RefusedError{Err: fmt.Errorf(format, args...)}
}

// Copy brings the backend to up to the checkpoint of from, and writes only what to lacks.
// copyKeys must give it the keys of from. The copy is audited before its checkpoint moves,
// so after any failure it is still whole up to the checkpoint that it had.
func Copy(ctx context.Context, from *pipeline.Pipeline, to port.Backend, copyKeys func() error) (*Copied, error) {
	c := &copier{from: from, to: &staged{Objects: to.Objects, pending: map[string][]byte{}}}
	checkpoint, err := c.readTop(ctx)
	if err != nil {
		return nil, err
	}
	to.Objects = c.to
	draft := pipeline.New(to, from.Roots[0], from.Ledger.Origin())
	if err := c.copyUpTo(ctx, draft.Ledger, checkpoint); err != nil {
		return nil, err
	}
	if err := copyKeys(); err != nil {
		return nil, err
	}
	if err := draft.Ledger.IndexTo(ctx, checkpoint); err != nil {
		return nil, fmt.Errorf("indexing the copy: %w", err)
	}
	if err := check(ctx, draft); err != nil {
		return nil, err
	}
	if err := c.to.commit(ctx); err != nil {
		return nil, err
	}
	if err := draft.Ledger.Prune(ctx); err != nil {
		return nil, err
	}
	return &Copied{checkpoint.Origin, checkpoint.Size, string(checkpoint.Note), c.to.written.Load()}, nil
}

type copier struct {
	from *pipeline.Pipeline
	to   *staged
}

// readTop reads the trailing objects, and last the checkpoint, which must not be behind the copy's.
func (c *copier) readTop(ctx context.Context) (ledger.Checkpoint, error) {
	for _, prefix := range trailing {
		for listed, err := range c.from.Objects.List(ctx, prefix) {
			if err == nil {
				c.to.pending[listed.Key], err = c.from.Objects.Get(ctx, listed.Key)
			}
			if err != nil {
				return ledger.Checkpoint{}, err
			}
		}
	}
	keys, err := pipeline.PublicKeys(ctx, c.from.LedgerKeys)
	if err != nil {
		return ledger.Checkpoint{}, err
	}
	var held ledger.Checkpoint
	switch note, err := c.to.Get(ctx, ledger.CheckpointKey); {
	case errors.Is(err, port.ErrNotFound):
	case err != nil:
		return held, err
	default:
		if held, err = ledger.OpenCheckpoint(note, keys...); err != nil {
			return held, refusef("the backup's checkpoint %w; keep that backup, and name another folder", err)
		}
	}
	checkpoint, err := c.from.Checkpoint(ctx)
	if err == nil && checkpoint.Size < held.Size {
		err = refusef("the store has %d leaves, and its backup %d: the store has lost evidence, so keep that backup as it is", checkpoint.Size, held.Size)
	}
	c.to.pending[ledger.CheckpointKey] = checkpoint.Note
	return checkpoint, err
}

// copyUpTo copies what a checkpoint covers. It leaves out an admission that no leaf names
// yet: no head names it either, and its submitter has not been told that it was admitted.
func (c *copier) copyUpTo(ctx context.Context, log *ledger.Ledger, checkpoint ledger.Checkpoint) error {
	newest := map[document.Deployment]int64{}
	if err := log.CopyFrom(ctx, c.from.Ledger, checkpoint, func(leaf ledger.Leaf) {
		if leaf.Admission > newest[leaf.Deployment] {
			newest[leaf.Deployment] = leaf.Admission
		}
	}); err != nil {
		return fmt.Errorf("copying the log: %w", err)
	}
	for _, prefix := range named {
		if err := c.copyListed(ctx, prefix, func(string) bool { return true }); err != nil {
			return err
		}
	}
	for d, seq := range newest {
		last := trust.AdmissionKey(d, seq)
		if err := c.copyListed(ctx, "admissions/"+d.ID()+"/", func(key string) bool { return key <= last }); err != nil {
			return err
		}
		upgrades, err := trust.LoadUpgrades(c.from.Source(ctx), d, port.ErrNotFound)
		if err != nil {
			return err
		}
		for _, u := range upgrades {
			if u.From <= seq+1 {
				err = document.First(err, c.copyObject(ctx, u.Key()))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyListed(ctx context.Context, prefix string, wanted func(key string) bool) error {
	var listErr error
	keys := func(yield func(string) bool) {
		for listed, err := range c.from.Objects.List(ctx, prefix) {
			if listErr = err; err != nil || wanted(listed.Key) && !yield(listed.Key) {
				return
			}
		}
	}
	copyOne := func(ctx context.Context, key string) (struct{}, error) { return struct{}{}, c.copyObject(ctx, key) }
	for _, err := range fanout.Ahead(ctx, fanout.Width, keys, copyOne) {
		if err != nil {
			return err
		}
	}
	return listErr
}

func (c *copier) copyObject(ctx context.Context, key string) error {
	if _, err := c.to.Get(ctx, key); !errors.Is(err, port.ErrNotFound) {
		return err
	}
	data, err := c.from.Objects.Get(ctx, key)
	if err != nil {
		return err
	}
	return c.to.Create(ctx, key, data)
}

// check audits a whole store, against its own keys.
func check(ctx context.Context, p *pipeline.Pipeline) error {
	t := audit.Trust{Roots: p.Roots}
	var ledgerErr, contractErr error
	t.LedgerKeys, ledgerErr = pipeline.PublicKeys(ctx, p.LedgerKeys)
	t.ContractKeys, contractErr = pipeline.PublicKeys(ctx, p.ContractKeys)
	if err := document.First(ledgerErr, contractErr); err != nil {
		return err
	}
	report, err := audit.Store(ctx, p.Ledger, p.Objects, t)
	if err == nil && report.FaultCount > 0 {
		return fmt.Errorf("the copy fails its audit: %w", &report.Faults[0])
	}
	return err
}

// staged shows the objects as they will be once the pending ones are written.
type staged struct {
	port.Objects
	pending map[string][]byte
	written atomic.Int64
}

func (s *staged) Get(ctx context.Context, key string) ([]byte, error) {
	if data, ok := s.pending[key]; ok {
		return data, nil
	}
	return s.Objects.Get(ctx, key)
}

func (s *staged) Create(ctx context.Context, key string, data []byte) error {
	s.written.Add(1)
	return s.Objects.Create(ctx, key, data)
}

// List gives the pending objects in place of the stored ones of their kind.
func (s *staged) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	if !slices.Contains(trailing, prefix) {
		return s.Objects.List(ctx, prefix)
	}
	return func(yield func(port.Listed, error) bool) {
		for _, key := range slices.Sorted(maps.Keys(s.pending)) {
			if strings.HasPrefix(key, prefix) && !yield(port.Listed{Key: key}, nil) {
				return
			}
		}
	}
}

// commit writes the checkpoint, which is the commit point, and then the trailing objects. A crash
// between them leaves heads that lag, as it may in any store.
func (s *staged) commit(ctx context.Context) error {
	put := func(ctx context.Context, key string) error {
		if current, err := s.Objects.Get(ctx, key); err == nil && bytes.Equal(current, s.pending[key]) {
			return nil
		}
		s.written.Add(1)
		return s.Update(ctx, key, func([]byte) ([]byte, error) { return s.pending[key], nil })
	}
	if err := put(ctx, ledger.CheckpointKey); err != nil {
		return err
	}
	keys := slices.Collect(maps.Keys(s.pending))
	return fanout.Each(ctx, len(keys), func(ctx context.Context, i int) error { return put(ctx, keys[i]) })
}
