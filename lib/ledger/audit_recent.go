package ledger

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// Mark is the tree up to which the log has been audited. The zero Mark is none of it.
type Mark struct {
	Size int64  `json:"size"`
	Root string `json:"root"`
}

// AuditFrom is Audit for what was added after a mark, which the log must extend:
// its commits, tiles, chains, records and rows. It lists nothing, so it does not
// see objects and rows that were planted, nor later versions of objects.
//
// It works through a few hundred leaves at a time, while more returns true, and
// returns how far it came. That is past any leaves at fault, but not past a commit.
func (l *Ledger) AuditFrom(ctx context.Context, keys []document.Key, from Mark, more func(leaves int64) bool, visit func(Leaf, []byte) error) (Mark, Report, error) {
	a := &auditor{ledger: l, keys: keys, visit: visit}
	reached, err := a.openMark(ctx, from)
	for err == nil && reached.N < a.tree.N && more(reached.N-from.Size) {
		var c *commit
		if c, err = a.nextCommits(ctx, reached.N); err == nil {
			err = a.checkNew(ctx, c)
		}
		if err == nil {
			reached = c.head
		}
	}
	if reached.N > from.Size {
		from = Mark{reached.N, reached.Hash.String()}
	}
	if err := a.note(err); err != nil {
		return from, a.report, fmt.Errorf("auditing the ledger: %w", err)
	}
	return from, a.report, nil
}

func (a *auditor) openMark(ctx context.Context, from Mark) (head tlog.Tree, err error) {
	const where = "the last audit"
	if head = emptyTree; from != (Mark{}) {
		if head.Hash, err = tlog.ParseHash(from.Root); err != nil || from.Size < 0 {
			return head, faultf(where, "has left no size and root")
		}
		head.N = from.Size
	}
	if a.report.Checkpoint, err = a.ledger.Checkpoint(ctx, a.keys...); err != nil {
		return head, err
	}
	a.tree = a.ledger.tree(a.report.Checkpoint.head())
	_, mark, err := a.ledger.getRows(ctx)
	a.indexed = mark.N
	return head, document.First(a.note(err), a.tree.extends(ctx, head, where))
}

// nextCommits joins commits until they would fill an entry bundle.
func (a *auditor) nextCommits(ctx context.Context, start int64) (*commit, error) {
	joined := &commit{start: start, head: tlog.Tree{N: start}}
	for joined.head.N < a.tree.N && len(joined.leaves) < tileWidth {
		c, err := a.readLogged(ctx, joined.head.N)
		if err != nil {
			return nil, err
		}
		a.report.Commits++
		joined.head, joined.leaves = c.head, append(joined.leaves, c.leaves...)
	}
	return joined, nil
}

func (a *auditor) checkNew(ctx context.Context, c *commit) error {
	if err := a.seed(ctx, c); a.note(err) != nil {
		return err
	} else if err != nil {
		a.gap = c.start // the chains' earlier leaves are unknown
	}
	var leaves []*stored
	var due []port.Row
	err := a.walk(ctx, span{lo: c.start, hi: c.head.N}, func(item audited) {
		if index := item.leaf.Index; !bytes.Equal(item.leaf.data, c.leaves[index-c.start]) {
			a.faultf(atLeaf(index), "is not as its commit holds it")
		}
		if item.leaf.Index < a.indexed {
			leaves, due = append(leaves, item.leaf), append(due, item.rows...)
		}
	})
	if err != nil {
		return err
	}
	return a.checkPresent(ctx, slices.Concat(indexRows(leaves), due))
}

// seed finds what the commit's leaves must follow on from.
func (a *auditor) seed(ctx context.Context, c *commit) error {
	a.tips, a.gap = map[document.Deployment]*stored{}, 0
	if c.start == 0 {
		return nil
	}
	var deployments []document.Deployment
	for i, data := range c.leaves {
		if leaf, err := decodeLeaf(c.start+int64(i), data); err == nil && !slices.Contains(deployments, leaf.Deployment) {
			deployments = append(deployments, leaf.Deployment)
		}
	}
	tips := make([]*stored, len(deployments))
	err := fanout.Each(ctx, len(tips), func(ctx context.Context, i int) (err error) {
		tips[i], err = a.ledger.firstInChain(ctx, port.Range{Partition: chainPartition(deployments[i]), To: padded(c.start - 1), Descending: true})
		return err
	})
	tips = slices.DeleteFunc(tips, func(tip *stored) bool { return tip == nil })
	last, lastErr := a.tree.leavesAt(ctx, c.start-1)
	if err := document.First(err, lastErr, a.tree.checkTips(ctx, tips)); err != nil {
		return err
	}
	if a.clock = last[0].LoggedAt.Instant(); a.indexed < c.start {
		a.gap = c.start // the rows lag, and may not have the chains' tips
		return nil
	}
	for _, tip := range tips {
		a.tips[tip.Deployment] = tip
	}
	return nil
}

func (a *auditor) checkPresent(ctx context.Context, due []port.Row) error {
	keys := make([]port.RowKey, len(due))
	for i, row := range due {
		keys[i] = row.RowKey
	}
	rows, _, err := a.ledger.getRows(ctx, keys...)
	if a.note(err) != nil {
		return err
	}
	for _, want := range due {
		got := rows[want.RowKey]
		outdone := want.Version > 0 && got.Version > want.Version // by another commit's leaf
		if a.report.Rows++; !outdone && (got.Version < want.Version || !bytes.Equal(got.Value, want.Value)) {
			a.faultf(atRow(want.RowKey), "is missing or wrong")
		}
	}
	return nil
}
