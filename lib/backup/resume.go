package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Request is what a restore needs beside the backup.
type Request struct {
	operate.Remains
	Root          document.Signer
	Actor, Reason string

	// Checkpoint is the newest that anyone has kept of the lost store. It is optional.
	Checkpoint []byte

	// Roots, if set, holds root documents that came after the backup. It gives fs.ErrNotExist past the last.
	Roots trust.Source

	// Collect, if set, challenges the running gates, to find revocations that their files lack.
	Collect func(context.Context, challenge.Request) (*challenge.Reply, error)
}

// Restored is a store that goes on from a backup.
type Restored struct {
	Origin        string            `json:"origin"`
	KeptSize      int64             `json:"kept_size"`
	LastKnownSize int64             `json:"last_known_size"`
	Deployments   []operate.Resumed `json:"deployments"`
}

// Resume turns a copy into a store whose log has a new origin, and audits it. Nothing else may
// read or write the copy meanwhile, and after an error it must be thrown away.
func Resume(ctx context.Context, draft *pipeline.Pipeline, r Request) (*Restored, error) {
	o := &operate.Operator{Reader: draft, Actor: r.Actor, Keys: []document.Signer{r.Root}}
	roots, err := r.rootChain(ctx, draft)
	if err != nil {
		return nil, err
	}
	plan, err := o.PlanRestore(ctx, roots, r.Remains)
	if err != nil {
		return nil, err
	}
	kept, lastKnown, err := r.checkpoints(ctx, draft, roots)
	if err != nil {
		return nil, err
	}
	if err := o.AdoptRoots(ctx, roots, lastKnown.Size); err != nil {
		return nil, err
	}
	var last ledger.Leaf
	if kept.Size > 0 {
		if last, err = draft.Ledger.Leaf(ctx, kept.Size-1); err != nil {
			return nil, err
		}
	}
	e, err := document.SealValue(ctx, r.Root, &trust.Restore{
		SchemaVersion: trust.RestoreSchema, Time: document.TimeOf(draft.Clock()), By: r.Actor, Reason: r.Reason, Nonce: rand.Text(),
		RootVersion: roots.Ref().Version, Kept: string(kept.Note), LastKnown: string(lastKnown.Note), LostFrom: last.LoggedAt,
		Reapplied: plan.Reapplied, Unchecked: plan.Unchecked, Outdated: plan.Outdated,
	})
	if err != nil {
		return nil, err
	}
	restore, err := trust.ParseRestore(e.Bytes())
	if err != nil {
		return nil, err
	}
	p := pipeline.New(draft.Backend, draft.Roots[0], restore.Origin())
	p.Clock, o.Reader, o.Front = draft.Clock, p, p
	if err := beginOrigin(ctx, p, restore, kept, lastKnown); err != nil {
		return nil, err
	}
	deployments, err := o.Resume(ctx, plan)
	if err != nil {
		return nil, err
	}
	if r.Collect != nil && !r.AcceptLostRevocations {
		if err := askGates(ctx, p, r.Collect, deployments); err != nil {
			return nil, err
		}
	}
	return &Restored{restore.Origin(), kept.Size, lastKnown.Size, deployments}, check(ctx, p)
}

// rootChain returns the backup's root documents, and those that follow from them.
func (r *Request) rootChain(ctx context.Context, draft *pipeline.Pipeline) (trust.Roots, error) {
	roots, err := draft.RootChain(ctx)
	for err == nil && r.Roots != nil {
		next, err := roots.Next(r.Roots)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err == nil {
			err = document.CheckEqual("ledger_origin", next.Newest().LedgerOrigin, "the backup", trust.FirstOrigin(draft.Ledger.Origin()))
		}
		if err != nil {
			return roots, &operate.RefusedError{Err: err}
		}
		roots = next
	}
	return roots, err
}

// checkpoints returns the backup's, and the newest that is known of the lost log.
func (r *Request) checkpoints(ctx context.Context, draft *pipeline.Pipeline, roots trust.Roots) (kept, lastKnown ledger.Checkpoint, err error) {
	if kept, err = draft.Checkpoint(ctx); err != nil || r.Checkpoint == nil {
		return kept, kept, err
	}
	// An audit takes these keys, and the citation must hold for it.
	signer, err := draft.LedgerKey(ctx)
	if err != nil {
		return kept, kept, err
	}
	keys := []document.Key{signer}
	if root := roots.Newest(); root != nil {
		keys = slices.Clone(root.LedgerKeySet())
	}
	given, err := ledger.OpenCheckpoint(r.Checkpoint, keys...)
	switch {
	case err != nil:
		return kept, kept, refusef("the given checkpoint %w; it is another store's, or its key came with a root document that is lost", err)
	case trust.FirstOrigin(given.Origin) != trust.FirstOrigin(kept.Origin):
		return kept, kept, refusef("the given checkpoint is of another log, %s", document.Quote(given.Origin))
	case given.Size > kept.Size:
		return kept, given, nil
	}
	older := given
	older.Origin = kept.Origin
	if _, err := draft.Ledger.Prover(kept).Consistency(ctx, older); err == nil {
		return kept, kept, nil
	} else if given.Origin == kept.Origin {
		return kept, kept, refusef("the backup is not a copy of the log that the given checkpoint is of: %w", err)
	}
	return kept, given, nil // it is of the log that another restore began
}

// beginOrigin signs the backup's tree under the new origin, and makes the restore its next leaf.
func beginOrigin(ctx context.Context, p *pipeline.Pipeline, restore *trust.SignedRestore, kept, lastKnown ledger.Checkpoint) error {
	if err := p.Objects.Create(ctx, restore.Key(), restore.Bytes); err != nil {
		return err
	}
	if err := p.Ledger.Succeed(ctx, kept); err != nil {
		return err
	}
	rotations, err := p.Rotations(ctx)
	if err != nil {
		return err
	}
	// The ledger drops the rotations that it has already.
	if _, err := p.Recorder.Record(ctx, append([]*record.Record{record.OfRestore(restore, kept, lastKnown)}, rotations...)...); err != nil {
		return fmt.Errorf("recording the restore: %w", err)
	}
	// No backup holds the replay store.
	if _, err := p.Recover(ctx, restore.By, restore.Reason); err != nil {
		return err
	}
	return p.Sweep(ctx)
}
