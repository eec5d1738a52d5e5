package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

const (
	anyKind = ""

	// rowsSchema is the whole table's format. The watermark has it, since all read that first.
	rowsSchema = "rollcall.rows.v1"
)

var watermarkKey = port.RowKey{Partition: "ledger/state", Sort: "watermark"}

func chainPartition(d document.Deployment) string { return "ledger/chain/" + d.ID() }

func newestPartition(kind string) string { return "ledger/newest/" + kind }

func newestKey(d document.Deployment, kind string) port.RowKey {
	return port.RowKey{Partition: newestPartition(kind), Sort: d.ID()}
}

// series is a deployment's leaves of one kind, or of any.
type series struct {
	document.Deployment
	kind string
}

func (l Leaf) series() [2]series { return [2]series{{l.Deployment, anyKind}, {l.Deployment, l.Kind}} }

// indexRows returns the rows for consecutive leaves. Those of slots and of the
// newest leaves are written by many commits, so they have versions.
func indexRows(leaves []*stored) []port.Row {
	rows := make([]port.Row, 0, len(leaves))
	slots := map[string]bool{}
	newest := map[series]*stored{}
	partitions := map[document.Deployment]string{}
	for _, leaf := range leaves {
		partition, ok := partitions[leaf.Deployment]
		if !ok {
			partition = chainPartition(leaf.Deployment)
			partitions[leaf.Deployment] = partition
		}
		if slot := slotOf(leaf.AttemptID); !slots[slot] {
			both := slotKeys(slot)
			slots[slot], rows = true, append(rows, slotRow(both[0], leaf.Index), slotRow(both[1], leaf.Index))
		}
		rows = append(rows, port.Row{RowKey: port.RowKey{Partition: partition, Sort: padded(leaf.Index)}, Value: leaf.data})
		for _, s := range leaf.series() {
			newest[s] = leaf
		}
	}
	for s, leaf := range newest {
		rows = append(rows, port.Row{RowKey: newestKey(s.Deployment, s.kind), Version: leaf.Index + 1, Value: leaf.data})
	}
	return rows
}

func parseIndex(key port.RowKey, text string) (int64, error) {
	index, err := strconv.ParseInt(text, 10, 64)
	if err != nil || index < 0 || index > document.MaxInteger {
		return 0, faultf(atRow(key), "has %s for a leaf's index", document.Quote(text))
	}
	return index, nil
}

func parseChainRow(row port.Row) (*stored, error) {
	index, err := parseIndex(row.RowKey, row.Sort)
	if err != nil {
		return nil, err
	}
	leaf, err := decodeLeaf(index, row.Value)
	if err != nil || row.RowKey != (port.RowKey{Partition: chainPartition(leaf.Deployment), Sort: padded(index)}) {
		return nil, faultf(atRow(row.RowKey), "does not hold a leaf of its deployment")
	}
	return leaf, nil
}

func parseNewestRow(row port.Row, kind string) (*stored, error) {
	leaf, err := decodeLeaf(row.Version-1, row.Value)
	if err != nil || row.Version < 1 || row.Sort != leaf.ID() || kind != anyKind && kind != leaf.Kind {
		return nil, faultf(atRow(row.RowKey), "does not hold a leaf of its deployment and kind")
	}
	return leaf, nil
}

// watermark is the tree whose leaves all have their rows. It holds the root as
// well, and so is a second witness against a checkpoint that was rewound.
type watermark struct {
	tlog.Tree
	version int64
}

func parseWatermark(rows map[port.RowKey]port.Row) (watermark, error) {
	row, ok := rows[watermarkKey]
	if !ok {
		return watermark{Tree: emptyTree}, nil
	}
	schema, tree, _ := strings.Cut(string(row.Value), " ")
	if err := document.CheckNotNewer(schema, rowsSchema); err != nil {
		return watermark{}, fmt.Errorf("the table: %w", err)
	}
	size, root, _ := strings.Cut(tree, " ")
	n, sizeErr := parseIndex(watermarkKey, size)
	hash, rootErr := tlog.ParseHash(root)
	if schema != rowsSchema || sizeErr != nil || rootErr != nil {
		return watermark{}, faultf(atRow(watermarkKey), "does not hold a size and a root")
	}
	return watermark{tlog.Tree{N: n, Hash: hash}, row.Version}, nil
}

// rowsBeyond returns every row of the leaves past mark. leaves starts earlier where
// that takes it to the start of a bundle that it fills.
func (l *Ledger) rowsBeyond(ctx context.Context, mark watermark, leaves []*stored) ([]port.Row, error) {
	fresh := leaves[mark.N-leaves[0].Index:]
	tags, err := l.allTagRows(ctx, fresh)
	if err != nil {
		return nil, fmt.Errorf("making the index's rows: %w", err)
	}
	return slices.Concat(indexRows(fresh), columnRows(leaves), tags), nil
}

// index writes the rows of the leaves between mark and head, then the watermark.
// That is swapped and not put, so that neither a late writer can rewind it nor
// one who missed a table's restore can vouch for rows that are gone.
func (l *Ledger) index(ctx context.Context, mark watermark, rows []port.Row, head tlog.Tree) (watermark, error) {
	err := l.rows.Put(ctx, rows...)
	if err != nil {
		return mark, fmt.Errorf("writing the index: %w", err)
	}
	err = l.rows.Swap(ctx, port.Row{RowKey: watermarkKey, Version: mark.version + 1, Value: fmt.Appendf(nil, "%s %d %s", rowsSchema, head.N, head.Hash)})
	if errors.Is(err, port.ErrConflict) {
		return mark, errOvertaken
	} else if err != nil {
		return mark, fmt.Errorf("writing the index's watermark: %w", err)
	}
	return watermark{head, mark.version + 1}, nil
}

// getRows reads the watermark and any other rows in one call.
func (l *Ledger) getRows(ctx context.Context, keys ...port.RowKey) (map[port.RowKey]port.Row, watermark, error) {
	rows, err := l.rows.Get(ctx, append(keys, watermarkKey)...)
	if err != nil {
		return nil, watermark{}, fmt.Errorf("reading the index: %w", err)
	}
	mark, err := parseWatermark(rows)
	return rows, mark, err
}

// firstInChain returns the first leaf in a range of a chain's partition, or nil.
func (l *Ledger) firstInChain(ctx context.Context, r port.Range) (*stored, error) {
	r.Limit = 1
	for row, err := range l.rows.Query(ctx, r) {
		if err != nil {
			return nil, fmt.Errorf("reading the index: %w", err)
		}
		return parseChainRow(row)
	}
	return nil, nil
}
