package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// MaxFaults bounds the faults that a report lists.
const MaxFaults = 100

// Report is the outcome of an audit. The ledger is sound if TotalFaults is 0.
type Report struct {
	Checkpoint Checkpoint // zero if it could not be trusted

	Leaves, Records, Commits, Rows int64 // how many were read
	Deployments                    int64 // how many chains the leaves form

	// A crash or a concurrent append leaves these, and they are no fault.
	Unindexed   int64 // leaves past the index's watermark
	Unpublished int64 // committed leaves past the checkpoint

	Faults      []Fault // the first MaxFaults
	TotalFaults int
}

// Audit checks everything that the ledger stores against the checkpoint, which
// one of keys must have signed. It writes nothing, and others may append meanwhile.
//
// visit, unless nil, gets each sound leaf and its record in log order. Its error
// becomes a fault at that leaf. A store that does not answer gives an error, and
// a fault as well, so that the report of an unfinished audit is never clean.
//
// The checkpoint must extend each one that KeepDaily stored. Beyond that, Audit
// cannot tell a ledger from an earlier state of itself. For that, check
// its checkpoint's consistency with one that was kept elsewhere.
func (l *Ledger) Audit(ctx context.Context, keys []document.Key, visit func(Leaf, []byte) error) (Report, error) {
	a := &auditor{ledger: l, keys: keys, visit: visit}
	for _, step := range []func(context.Context) error{
		a.listDaily, a.openCheckpoint, a.checkDaily, a.checkWatermark, a.checkLeaves, a.checkAttempts,
		a.checkCommits, a.checkTiles, a.checkRows, a.checkRecordVersions,
	} {
		if err := step(ctx); err != nil {
			if a.note(err) == nil {
				break // on damage that leaves nothing to check the rest against
			}
			a.faultf("audit", "did not finish: %v", err)
			return a.report, fmt.Errorf("auditing the ledger: %w", err)
		}
	}
	return a.report, nil
}

type auditor struct {
	ledger *Ledger
	keys   []document.Key
	visit  func(Leaf, []byte) error

	daily   []string // the keys of the days' checkpoints
	tree    tree     // the checkpoint's
	indexed int64    // the leaves below this must have their rows
	facts   facts
	newest  map[series]int64    // among the leaves that must have rows
	due     map[string][]dueRow // by partition

	// What the next leaf must follow on from.
	tips  map[document.Deployment]*stored
	clock time.Time
	gap   int64 // the leaves before this may not all have been read

	mending bool // read no record, and remove each wrong row
	removed atomic.Int64

	mu     sync.Mutex
	report Report
}

// note puts a fault in the report, and returns any other error.
func (a *auditor) note(err error) error {
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.report.Faults, *fault) {
		if a.report.TotalFaults++; a.report.TotalFaults <= MaxFaults {
			a.report.Faults = append(a.report.Faults, *fault)
		}
	}
	return nil
}

func (a *auditor) faultf(where, format string, args ...any) {
	_ = a.note(faultf(where, format, args...))
}

func (a *auditor) openCheckpoint(ctx context.Context) (err error) {
	if a.report.Checkpoint, err = a.ledger.Checkpoint(ctx, a.keys...); err != nil {
		return err
	}
	a.tree = a.ledger.tree(a.report.Checkpoint.head())
	if a.facts.head, err = a.tree.edge(ctx); err != nil {
		return err
	}
	a.facts.leaves, a.facts.chains = make([]fact, a.tree.N), map[document.Deployment]uint32{}
	return nil
}

// checkWatermark comes before any other row is read, since it vouches for them.
func (a *auditor) checkWatermark(ctx context.Context) error {
	_, mark, err := a.ledger.getRows(ctx)
	if err == nil {
		_, err = a.reach(ctx, mark.N)
	}
	if err == nil {
		err = a.facts.head.extends(ctx, mark.Tree, atRow(watermarkKey))
	}
	a.indexed = min(mark.N, a.tree.N)
	a.report.Unindexed = a.tree.N - a.indexed
	return a.note(err)
}
