package faulttest

import (
	"testing"

	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/trust"
)

// blank returns an empty backend that has the world's keys. Its signatures go into h.
func (w *world) blank(h *history) port.Backend {
	b := memory.New(w.now)
	b.ContractKeys, b.LedgerKeys = w.contractKeys, w.ledgerKeys.watchedBy(h)
	return b
}

func keysAreShared() error { return nil }

// backUp repeats a backup that is two releases old. However that ends, the backup must be fit to restore.
func (c *client) backUp() error {
	w := c.world
	if w.backup.Objects == nil {
		w.backup = w.blank(w.history)
		must(backup.Copy(w.Context(), w.reader, w.backup, keysAreShared))(w)
		unfailing := &client{world: w, Operator: c.Operator, front: w.reader}
		w.ok(unfailing.release(2))
		w.ok(unfailing.release(3))
	}
	copied, err := backup.Copy(w.Context(), c.Reader, porttest.Intercept(w.backup, c.self.around), keysAreShared)
	restorable := must(backup.Copy(w.Context(), w.pipeline(w.backup), w.blank(w.history), keysAreShared))(w)
	if err == nil {
		b := breaches{}
		b.audit(w, w.pipeline(w.backup))
		size := must(w.reader.Checkpoint(w.Context()))(w).Size
		b.unless(copied.Size == size && restorable.Size == size, recordLost, "the backup has %d of %d leaves", restorable.Size, size)
		b.report(w)
	}
	return err
}

// afterRevocation is what a gate would remember, had the current contract been revoked after a.
func afterRevocation(a *trust.Admission) *trust.Admission {
	seen := *a
	seen.Seq, seen.Change, seen.Prev = a.Seq+1, trust.TypeRevocation, a.Digest()
	seen.Revocations = trust.Revocations{{Ref: a.Policy.Ref, Contracts: []string{a.Releases[0].Contract.SHA256}}}
	return &seen
}

// restore takes the world's store for a backup, and makes another from it. Each try starts afresh, as the program's does.
func (c *client) restore() error {
	w, signatures, seen := c.world, newHistory(), afterRevocation(c.newest())
	draft := w.blank(signatures)
	failing := porttest.Intercept(draft, c.self.around)
	if _, err := backup.Copy(w.Context(), c.Reader, failing, keysAreShared); err != nil {
		return err
	}
	restored, err := backup.Resume(w.Context(), w.pipeline(failing), backup.Request{
		Root: w.docs.Root, Actor: c.Actor, Reason: "test", Remains: operate.Remains{Gates: []operate.Seen{{Admission: seen}}},
	})
	if err != nil {
		return err
	}
	p := pipeline.New(draft, w.docs.Root.Key(), restored.Origin)
	p.Clock = w.now
	signatures.judgeRestored(w, p, seen)
	return nil
}

// judgeRestored holds that a gate which has seen an admission follows the store, and is still stopped.
func (h *history) judgeRestored(t testing.TB, p *pipeline.Pipeline, seen *trust.Admission) {
	b, ctx := breaches{}, t.Context()
	head, _, err := trust.ParseHead(must(p.Objects.Get(ctx, trust.HeadKey(seen.Deployment)))(t), seen.Deployment)
	named := must(must(head, err)(t).Admission(p.Source(ctx)))(t)
	b.unless(named.Policy.Epoch > seen.Policy.Epoch, stuck, "gates refuse admission %d", named.Seq)
	b.unless(named.CheckRevoked() != nil, falsePass, "admission %d revives the revoked contract", named.Seq)
	b.audit(t, p)
	var leaves []ledger.Leaf
	for leaf, err := range p.Ledger.Leaves(ctx, ledger.Filter{}) {
		leaves = append(leaves, must(leaf, err)(t))
	}
	h.checkSignatures(t, b, p.Ledger.Origin(), leaves)
	b.report(t)
}
