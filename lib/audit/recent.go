package audit

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// Recent is Store for the leaves after a mark, and the records, admissions and
// documents that they name. It goes on while more returns true, and returns how
// far it came. See ledger.AuditFrom for what only a whole audit sees.
func Recent(ctx context.Context, l *ledger.Ledger, objects port.Objects, t Trust, from ledger.Mark, more func(leaves int64) bool) (ledger.Mark, *Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := newStore(ctx, objects, t, stop)
	reached, err := from, t.check()
	if err == nil && s.followRoots(ctx, &t) {
		var log ledger.Report
		reached, log, err = l.AuditFrom(ctx, t.LedgerKeys, from, more, func(leaf ledger.Leaf, data []byte) error {
			if from.Size > 0 {
				s.resume(leaf)
			}
			s.visit(leaf, data)
			return nil
		})
		if s.adopt(log); log.Checkpoint.Note != nil {
			s.report.describe(log.Checkpoint)
			s.checkSigner(ctx, l, log.Checkpoint)
		}
	}
	if err = document.First(context.Cause(ctx), err); err != nil {
		report, err := s.report.unfinished(fmt.Errorf("auditing what is new: %w", err))
		return from, report, err
	}
	return reached, s.report, nil
}

// resume takes the admissions before a leaf's as rechecked by an earlier audit, so
// that the cost does not grow with a deployment's age. It reads those that the
// rules will ask for; they report any that cannot be read.
func (c *checker) resume(leaf ledger.Leaf) {
	if leaf.Admission < 1 {
		return
	}
	if c.chains[leaf.Deployment] == nil {
		// The number sizes a list, so it must be that of an admission.
		if _, err := c.source(trust.AdmissionKey(leaf.Deployment, leaf.Admission)); err != nil {
			return
		}
		c.begin(leaf.Deployment, leaf.Admission-1).midway = true
	}
	ch := c.chains[leaf.Deployment]
	for _, seq := range []int64{leaf.Admission, ch.rechecked()} {
		if 0 < seq && seq <= ch.rechecked() && ch.digests[seq-1] == [sha256.Size]byte{} {
			if data, err := c.source(trust.AdmissionKey(leaf.Deployment, seq)); err == nil {
				ch.digests[seq-1] = sha256.Sum256(data)
			}
		}
	}
}
