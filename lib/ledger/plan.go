package ledger

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// precedents is what the index says about some drafts.
type precedents struct {
	indexed int64 // the watermark at the time
	ids     []string
	firsts  map[string]int64                // by slot
	tips    map[document.Deployment]*stored // each chain's last leaf
}

func (l *Ledger) lookUp(ctx context.Context, drafts []draft) (*precedents, error) {
	p := &precedents{tips: map[document.Deployment]*stored{}}
	if len(drafts) == 0 {
		return p, nil
	}
	p.ids = make([]string, len(drafts))
	distinct := map[document.Deployment]bool{}
	for i, d := range drafts {
		p.ids[i], distinct[d.Deployment] = d.AttemptID, true
	}
	slots := attemptKeys(p.ids)
	keys := slices.Clone(slots)
	deployments := slices.Collect(maps.Keys(distinct))
	for _, d := range deployments {
		keys = append(keys, newestKey(d, anyKind))
	}

	var rows map[port.RowKey]port.Row
	var mark watermark
	ends := make([]*stored, len(deployments))
	err := fanout.Together(ctx, func(ctx context.Context) (err error) {
		rows, mark, err = l.getRows(ctx, keys...)
		return err
	}, func(ctx context.Context) error {
		return fanout.Each(ctx, len(deployments), func(ctx context.Context, i int) (err error) {
			ends[i], err = l.firstInChain(ctx, port.Range{Partition: chainPartition(deployments[i]), Descending: true})
			return err
		})
	})
	if err != nil {
		return nil, err
	}

	// Two rows name each tip, so that losing or rewinding one branches no chain.
	for i, d := range deployments {
		tip := ends[i]
		if row, ok := rows[newestKey(d, anyKind)]; ok && (tip == nil || row.Version-1 > tip.Index) {
			if tip, err = parseNewestRow(row, anyKind); err != nil {
				return nil, err
			}
		}
		if tip != nil {
			p.tips[d] = tip
		}
	}
	p.indexed = mark.N
	if p.firsts, err = firstLeaves(rows, slots); err != nil {
		return nil, err
	}
	return p, nil
}

// plan returns the leaf that stands for each attempt, and those that are new.
func (s *sequencer) plan(ctx context.Context, known *precedents, drafts []draft) (logged map[string]*stored, fresh []*stored, err error) {
	if len(drafts) == 0 {
		return nil, nil, nil
	}
	if err := s.checkCurrent(ctx, known); err != nil {
		return nil, nil, err
	}
	err = fanout.Together(ctx, func(ctx context.Context) (err error) {
		logged, err = view{s.tree, s.ledger, s.N}.attempts(ctx, known.ids, known.firsts)
		return err
	}, func(ctx context.Context) error {
		return s.checkTips(ctx, slices.Collect(maps.Values(known.tips)))
	})
	if err != nil {
		return nil, nil, err
	}
	clock, err := s.loggedAt()
	if err != nil {
		return nil, nil, err
	}
	var loggedAt document.Time
	chains := map[document.Deployment][]*stored{}
	for _, d := range drafts {
		if logged[d.AttemptID] != nil {
			continue
		}
		if loggedAt == "" || d.notBefore.After(clock) {
			clock = later(clock, d.notBefore)
			loggedAt = document.TimeOf(clock)
		}
		leaf := &stored{Leaf: Leaf{Entry: d.Entry, LoggedAt: loggedAt, Index: s.N + int64(len(fresh))}}
		logged[d.AttemptID], fresh = leaf, append(fresh, leaf)
		chains[d.Deployment] = append(chains[d.Deployment], leaf)
	}
	return logged, fresh, link(ctx, slices.Collect(maps.Values(chains)), known.tips)
}

// link gives each leaf its seq, prev and bytes. Chains do not depend on each other.
func link(ctx context.Context, chains [][]*stored, tips map[document.Deployment]*stored) error {
	return fanout.Each(ctx, len(chains), func(_ context.Context, i int) (err error) {
		tip := tips[chains[i][0].Deployment]
		for _, leaf := range chains[i] {
			leaf.Seq, leaf.Prev = tip.next()
			if leaf.data, err = leaf.Bytes(); err != nil {
				return err
			}
			tip = leaf
		}
		return nil
	})
}

// checkCurrent refuses answers that are not about the settled tree. A row is
// written only after its commit, so one that lies beyond the tree shows either
// that the race is already lost or, where no commit follows, that it is false.
func (s *sequencer) checkCurrent(ctx context.Context, known *precedents) error {
	if known.indexed < s.N {
		return errOvertaken // by a restore of the table
	}
	beyond := ""
	for slot, index := range known.firsts {
		if index >= s.N {
			beyond = atSlot(slot)
		}
	}
	for d, tip := range known.tips {
		if tip.Index >= s.N {
			beyond = atTip(d)
		}
	}
	if beyond == "" {
		return nil
	}
	if _, found, err := optional(ctx, s.objects, commitKey(s.N)); err != nil {
		return err
	} else if found {
		return errOvertaken
	}
	return faultf(beyond, "names a leaf beyond the log's %d", s.N)
}

// checkTips keeps a changed row from putting a false prev into the log.
func (t tree) checkTips(ctx context.Context, tips []*stored) error {
	indexes := make([]int64, len(tips))
	for i, tip := range tips {
		indexes[i] = tlog.StoredHashIndex(0, tip.Index)
	}
	hashes, err := t.hashes(ctx).ReadHashes(indexes)
	if err != nil {
		return err
	}
	for i, tip := range tips {
		if hashes[i] != tlog.RecordHash(tip.data) {
			return faultf(atTip(tip.Deployment), "differs from leaf %d", tip.Index)
		}
	}
	return nil
}

func atTip(d document.Deployment) string { return "the newest row of " + d.String() }
