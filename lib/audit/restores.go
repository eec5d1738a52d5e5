package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// maxRestores bounds what a bundle can make its reader hold.
const maxRestores = 1000

// Restore is a point at which the log went on from a backup, under a new origin.
type Restore struct {
	Time     document.Time `json:"time"`
	LostFrom document.Time `json:"lost_from,omitzero"` // no coverage is complete from then until Time
	Reason   string        `json:"reason"`
	Origin   string        `json:"origin"` // the new one

	KeptSize      int64 `json:"kept_size"`       // the leaves in the backup
	LastKnownSize int64 `json:"last_known_size"` // the lost log had at least as many

	signed          *trust.SignedRestore
	kept, lastKnown ledger.Checkpoint
}

// Restores are a log's, oldest first.
type Restores []Restore

// openRestores follows an origin back to the first, and reads the newest restore first.
func openRestores(origin string, keys []document.Key, source trust.Source) (restores Restores, _ error) {
	for key, restored := trust.RestoreKey(origin); restored; key, restored = trust.RestoreKey(origin) {
		if len(restores) == maxRestores {
			return nil, faultf(key, "is past the limit of %d restores", maxRestores)
		}
		r, err := openRestore(key, keys, source)
		if err == nil {
			err = document.CheckEqual("origin", origin, "the restore", r.Origin)
		}
		if err != nil {
			return nil, at(key, err)
		}
		restores, origin = append(restores, r), r.kept.Origin
	}
	slices.Reverse(restores)
	return restores, nil
}

func openRestore(key string, keys []document.Key, source trust.Source) (r Restore, err error) {
	data, err := source(key)
	if err != nil {
		return r, err
	}
	if r.signed, err = trust.ParseRestore(data); err != nil {
		return r, err
	}
	if r.kept, err = ledger.OpenCheckpoint([]byte(r.signed.Kept), keys...); err != nil {
		return r, document.Within("kept_checkpoint", err)
	}
	if r.lastKnown, err = ledger.OpenCheckpoint([]byte(r.signed.LastKnown), keys...); err != nil {
		return r, document.Within("last_known_checkpoint", err)
	}
	r.Time, r.Reason, r.Origin = r.signed.Time, r.signed.Reason, r.signed.Origin()
	r.KeptSize, r.LastKnownSize, r.LostFrom = r.kept.Size, r.lastKnown.Size, r.signed.LostFrom
	return r, nil
}

// loadRestores is openRestores for an auditor, who also wants each signed by a root.
func loadRestores(origin string, roots trust.Roots, keys []document.Key, source trust.Source) (Restores, error) {
	restores, err := openRestores(origin, keys, source)
	for _, r := range restores {
		if err := r.signed.CheckSigner(roots); err != nil {
			return nil, at(r.signed.Key(), err)
		}
	}
	return restores, err
}

func (w *writer) restores(ctx context.Context, origin string, keys []document.Key) (Restores, error) {
	return openRestores(origin, keys, func(key string) ([]byte, error) { return w.objects.Get(ctx, key) })
}

// checkRestores also requires the log to begin with what each restore says that it
// kept, and to go on with that restore's record.
func (s *store) checkRestores(ctx context.Context, l *ledger.Ledger, c ledger.Checkpoint, keys []document.Key) {
	var err error
	s.report.Restores, err = loadRestores(c.Origin, s.rootChain, keys, s.source)
	s.report.note(trust.RestorePrefix, err)
	for _, r := range s.report.Restores {
		_, err := l.Prover(c).Consistency(ctx, continued(r.kept, c.Origin))
		s.report.note(r.signed.Key(), document.First(err, r.checkLogged(ctx, l)))
	}
}

func (r *Restore) checkLogged(ctx context.Context, l *ledger.Ledger) error {
	want, err := document.Canonical(record.OfRestore(r.signed, r.kept, r.lastKnown))
	if err != nil {
		return err
	}
	leaf, err := l.Leaf(ctx, r.kept.Size)
	if errors.Is(err, port.ErrNotFound) || err == nil && leaf.RecordSHA256 != document.Digest(want) {
		return fmt.Errorf("has no record at leaf %d", r.kept.Size)
	}
	return err
}

// continued names a tree by the origin that its log has now, so that the two can be
// compared. It leaves another log's checkpoint as it is.
func continued(c ledger.Checkpoint, origin string) ledger.Checkpoint {
	if trust.FirstOrigin(c.Origin) == trust.FirstOrigin(origin) {
		c.Origin = origin
	}
	return c
}

// keep reports whether the restores have left the log, which is now named origin, bound
// to extend a checkpoint. That is so unless they lost some of its leaves.
func (rs Restores) keep(older ledger.Checkpoint, origin string) bool {
	return older.Origin == origin || trust.FirstOrigin(older.Origin) != trust.FirstOrigin(origin) ||
		slices.ContainsFunc(rs, func(r Restore) bool { return r.kept.Origin == older.Origin && older.Size <= r.kept.Size })
}

// explainLoss words the fault of a checkpoint that the restores have not kept. There is
// none only where a restore owns up to the whole loss and the auditor accepts that.
func (rs Restores) explainLoss(older ledger.Checkpoint, accepted bool) error {
	for _, r := range slices.Backward(rs) {
		known := r.lastKnown
		if known.Origin != older.Origin || known.Size < older.Size || known.Size == older.Size && known.Root != older.Root {
			continue
		}
		if accepted {
			return nil
		}
		return fmt.Errorf("has %d leaves, and the restore of %s kept only %d. The restore records that loss; --accept-loss goes on from it",
			older.Size, r.Time, r.KeptSize)
	}
	if len(rs) == 0 {
		return errors.New("is from after a restore, and this log from before it: this is the backup, or the store that was replaced")
	}
	last := rs[len(rs)-1]
	return fmt.Errorf("has %d leaves, and the restore of %s kept only %d. No restore records that loss: the last cites a checkpoint of %d leaves",
		older.Size, last.Time, last.KeptSize, last.LastKnownSize)
}
