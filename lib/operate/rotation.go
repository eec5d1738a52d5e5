package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// RotateLedger has a new key sign the log, and retires the old one at the log's
// present size. A key that the store has and no root has listed is taken first.
func (o *Operator) RotateLedger(ctx context.Context) (*trust.Root, []Change, error) {
	chain, err := o.Reader.RootChain(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(o.among(chain.Current())) == 0 {
		return nil, nil, errNoRoot
	}
	held, err := pipeline.PublicKeys(ctx, o.Reader.LedgerKeys)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := o.Reader.Ledger.Checkpoint(ctx, held...)
	if err != nil {
		return nil, nil, err
	}
	key, err := o.nextLedgerKey(ctx, held[len(held)-1])
	if err != nil {
		return nil, nil, err
	}
	root, changes, err := o.submitRoot(ctx, func(r *trust.Root) { retireLedgerKey(r, checkpoint.Size, key) })
	return root, o.run(ctx, changes), err
}

// retireLedgerKey ends the signing key's trees at size, and has next sign from then on.
func retireLedgerKey(r *trust.Root, size int64, next document.Key) {
	r.LedgerKeys[len(r.LedgerKeys)-1].MaxSize = &size
	r.LedgerKeys = append(r.LedgerKeys, trust.LedgerKey{Key: next.JWK()})
}

func (o *Operator) nextLedgerKey(ctx context.Context, newest document.Key) (document.Key, error) {
	if current, err := o.Reader.LedgerKey(ctx); err != nil || current.ID != newest.ID {
		return newest, err
	}
	if maker, ok := o.Reader.LedgerKeys.(port.KeyMaker); ok {
		return maker.Add()
	}
	return document.Key{}, refusef("the store has no new ledger key; deploy one more key generation first")
}

// submitRoot submits the next root document, signed by each given root, old or new.
func (o *Operator) submitRoot(ctx context.Context, edit func(*trust.Root)) (*trust.Root, []Change, error) {
	chain, err := o.Reader.RootChain(ctx)
	if err != nil {
		return nil, nil, err
	}
	root, err := o.nextRoot(ctx, chain)
	if err != nil {
		return nil, nil, err
	}
	edit(root)
	if err := root.Check(); err != nil {
		return nil, nil, refusef("the root document would be malformed: %w", err)
	}
	var files []pipeline.File
	for _, key := range o.among(slices.Concat(chain.Current(), root.Keys())) {
		file, err := seal(ctx, key, trust.TypeRoot, root)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	outcomes, err := o.send(ctx, files...)
	if err != nil {
		return nil, nil, err
	}
	changes := make([]Change, len(outcomes)-1)
	for i, outcome := range outcomes[1:] {
		changes[i] = Change{Deployment: outcome.Deployment, Status: record.Admitted, Detail: fmt.Sprintf("under root version %d", root.Version)}
		changes[i].Effect = outcome.Effect
		if outcome.Status == pipeline.Skipped {
			changes[i].fail(errors.New(outcome.Detail))
		}
	}
	return root, changes, nil
}

// nextRoot returns a next version that would change nothing.
func (o *Operator) nextRoot(ctx context.Context, chain trust.Roots) (*trust.Root, error) {
	root := &trust.Root{
		SchemaVersion: trust.RootSchema, Version: chain.Ref().Version + 1, Prev: chain.Ref().SHA256,
		IssuedAt: document.TimeOf(o.Reader.Clock().Add(-author.Backdating)), LedgerOrigin: trust.FirstOrigin(o.Reader.Ledger.Origin()),
	}
	setRoots(chain.Current())(root)
	if prev := chain.Newest(); prev != nil {
		root.LedgerKeys = slices.Clone(prev.LedgerKeys)
		return root, nil
	}
	key, err := o.Reader.LedgerKey(ctx)
	root.LedgerKeys = []trust.LedgerKey{{Key: key.JWK()}}
	return root, err
}
