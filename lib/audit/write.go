package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// batchSize is how many records are fetched at once. Each may have megabytes.
const batchSize = 16

// WriteBundle streams a bundle to w, and only reads the store. Where a deployment
// needs a seal, it wraps ErrUnsealed before it has written anything. After another
// error, what w has received is not a bundle.
func WriteBundle(ctx context.Context, w io.Writer, l *ledger.Ledger, objects port.Objects, ledgerKeys []document.Key, s Selection) error {
	return (&writer{ledger: l, objects: objects, forgetAt: forgetBytes}).write(ctx, w, ledgerKeys, s)
}

type writer struct {
	packer
	ledger   *ledger.Ledger
	objects  port.Objects
	prover   *ledger.Prover
	forgetAt int
}

func (w *writer) write(ctx context.Context, out io.Writer, keys []document.Key, s Selection) error {
	c, stretches, err := w.plan(ctx, s)
	if err != nil {
		return err
	}
	// Read after the edges, so that it covers them.
	checkpoint, err := w.ledger.Checkpoint(ctx, keys...)
	if err != nil {
		return fmt.Errorf("reading the checkpoint: %w", err)
	}
	// Read after the checkpoint, so that they list its signer.
	roots, err := w.roots(ctx)
	if err != nil {
		return err
	}
	w.prover, c.RootVersion = w.ledger.Prover(checkpoint), int64(len(roots))
	// A restore may cite a checkpoint whose key was lost with the store, and which only the root documents list.
	if len(roots) > 0 {
		listed, err := trust.LedgerKeysIn(roots[len(roots)-1])
		if err != nil {
			return err
		}
		keys = slices.Concat(keys, listed)
	}
	restores, err := w.restores(ctx, checkpoint.Origin, keys)
	if err != nil {
		return err
	}
	if s.Saved != nil {
		if c.Consistency, err = w.consistency(ctx, s.Saved, keys, restores); err != nil {
			return fmt.Errorf("%s: %w", atSaved, err)
		}
	}
	w.packer = newPacker(out)
	err = w.putJSON(claimName, c)
	for i, data := range roots {
		err = document.First(err, w.put(trust.RootKey(int64(i+1)), data))
	}
	err = document.First(err, w.put(checkpointName, checkpoint.Note))
	for _, r := range slices.Backward(restores) {
		err = document.First(err, w.put(r.signed.Key(), r.signed.Bytes))
	}
	if err != nil {
		return err
	}
	for _, stretch := range stretches {
		if err := w.writeSection(ctx, stretch); err != nil {
			return fmt.Errorf("bundling %s: %w", stretch.Deployment, err)
		}
	}
	return w.close()
}

func (w *writer) roots(ctx context.Context) (stored [][]byte, err error) {
	for {
		data, err := w.objects.Get(ctx, trust.RootKey(int64(len(stored)+1)))
		if errors.Is(err, port.ErrNotFound) {
			return stored, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the root documents: %w", err)
		}
		stored = append(stored, data)
	}
}

func (w *writer) plan(ctx context.Context, s Selection) (*claim, []stretch, error) {
	if s.Now.IsZero() {
		s.Now = time.Now()
	}
	if err := s.check(); err != nil {
		return nil, nil, err
	}
	c := &claim{SchemaVersion: BundleSchema, Since: exactly(s.Since)}
	var stretches []stretch
	seen := map[document.Deployment]bool{}
	for _, d := range s.Deployments {
		if seen[d] {
			continue
		}
		stretch, err := s.stretch(ctx, w.ledger, d)
		if err != nil {
			return nil, nil, err
		}
		seen[d], stretches, c.Deployments = true, append(stretches, stretch), append(c.Deployments, stretch.claimed)
	}
	return c, stretches, c.Check()
}

func (w *writer) consistency(ctx context.Context, saved []byte, keys []document.Key, restores Restores) (*consistency, error) {
	older, err := ledger.OpenCheckpoint(saved, keys...)
	if err != nil {
		return nil, err
	}
	if !restores.keep(older, w.ledger.Origin()) {
		return nil, nil // no proof exists, and the audit of the bundle will say why
	}
	proof, err := w.prover.Consistency(ctx, continued(older, w.ledger.Origin()))
	return &consistency{older.Size, encodeHashes(proof)}, err
}

func (w *writer) writeSection(ctx context.Context, s stretch) error {
	supply := &supplier{writer: w, Deployment: s.Deployment, sent: map[string]bool{}}
	var err error
	if supply.upgrades, err = trust.LoadUpgrades(supply.source(ctx), s.Deployment, port.ErrNotFound); err != nil {
		return err
	}
	var batch []ledger.Leaf
	filter := ledger.Filter{AgentID: s.AgentID, Environment: s.Environment, Since: s.first.LoggedAt.Instant()}
	for leaf, err := range w.ledger.Leaves(ctx, filter) {
		if err != nil {
			return err
		}
		if leaf.Seq >= s.first.Seq {
			batch = append(batch, leaf)
		}
		if len(batch) == batchSize || leaf.Seq == s.last.Seq {
			if err := w.writeLeaves(ctx, batch, supply); err != nil {
				return err
			}
			batch = batch[:0]
		}
		if leaf.Seq == s.last.Seq {
			return w.put(endPrefix+s.ID(), nil)
		}
	}
	return fmt.Errorf("its chain does not reach seq %d", s.last.Seq)
}

func (w *writer) writeLeaves(ctx context.Context, leaves []ledger.Leaf, supply *supplier) error {
	records, indexes := make([][]byte, len(leaves)), make([]int64, len(leaves))
	var group errgroup.Group
	for i, leaf := range leaves {
		indexes[i] = leaf.Index
		group.Go(func() (err error) {
			records[i], err = w.ledger.Record(ctx, leaf.RecordSHA256)
			return err
		})
	}
	proofs, err := w.prover.Inclusion(ctx, indexes...)
	if err := document.First(group.Wait(), err); err != nil {
		return err
	}
	for i, leaf := range leaves {
		data, err := leaf.Bytes()
		if err == nil {
			err = supply.provide(ctx, leaf.Admission)
		}
		if err == nil {
			err = document.First(
				w.putJSON(leafName(leaf.Deployment, leaf.Seq), provedLeaf{leaf.Index, data, encodeHashes(proofs[i])}),
				w.put(recordName(leaf.RecordSHA256), records[i]),
			)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
