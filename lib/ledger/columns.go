package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// A column's row has a 32-bit cell for each leaf of a full entry bundle, so a
// search reads a few bytes at most for a leaf that it does not want. Cells only
// rule leaves out: those that remain are read from the tiles, as are all of a
// bundle whose row is absent or damaged.
type column struct {
	name string
	cell func(*Leaf) uint32
}

// minRecordPrefix is how many digits of a record's digest its cell depends on.
const minRecordPrefix = 12

var (
	agentColumn       = &column{"agent", func(l *Leaf) uint32 { return cellOf(l.AgentID) }}
	environmentColumn = &column{"environment", func(l *Leaf) uint32 { return cellOf(l.Environment) }}
	kindColumn        = &column{"kind", func(l *Leaf) uint32 { return cellOf(l.Kind) }}
	statusColumn      = &column{"status", func(l *Leaf) uint32 { return cellOf(l.Status) }}
	attemptColumn     = &column{"attempt", func(l *Leaf) uint32 { return cellOf(l.AttemptID) }}
	recordColumn      = &column{"record", func(l *Leaf) uint32 { return cellOf(l.RecordSHA256[:min(len(l.RecordSHA256), minRecordPrefix)]) }}

	// Its high half is from the deployment, and its low half from the admission.
	admissionColumn = &column{"admission", func(l *Leaf) uint32 {
		return fingerprintOfDeployment(l.Deployment).half()<<16 | uint32(l.Admission&0xffff)
	}}

	columns = []*column{agentColumn, environmentColumn, kindColumn, statusColumn, attemptColumn, recordColumn, admissionColumn}
)

func cellOf(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func (f fingerprint) half() uint32 { return uint32(binary.BigEndian.Uint16(f[:])) }

func fingerprintOfDeployment(d document.Deployment) fingerprint {
	sum := document.HashParts(d.AgentID, d.Environment)
	return fingerprint(sum[:16])
}

// cells is a row's content. Its value is these two, and then their CRC-32.
type cells struct {
	choices  []byte // for each leaf, which of the distinct; left out where there is one
	distinct []byte
}

const cellBytes = 4

func (c *column) partition() string { return "ledger/column/" + c.name }

// key names a row by the last leaf of its bundle.
func (c *column) key(bundle int64) port.RowKey {
	return port.RowKey{Partition: c.partition(), Sort: padded((bundle+1)*tileWidth - 1)}
}

func checksum(key port.RowKey, data []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, crc32.Update(cellOf(key.Partition+key.Sort), crc32.IEEETable, data))
}

// row uses chosen as scratch.
func (c *column) row(bundle []*stored, chosen map[uint32]byte) port.Row {
	row := cells{make([]byte, 0, tileWidth), make([]byte, 0, tileWidth*cellBytes)}
	clear(chosen)
	for _, leaf := range bundle {
		cell := c.cell(&leaf.Leaf)
		choice, seen := chosen[cell]
		if !seen {
			choice = byte(len(chosen)) //nolint:gosec // a bundle has 256
			chosen[cell], row.distinct = choice, binary.BigEndian.AppendUint32(row.distinct, cell)
		}
		row.choices = append(row.choices, choice)
	}
	if len(chosen) == 1 {
		row.choices = nil
	}
	key, data := c.key(bundle[0].Index/tileWidth), slices.Concat(row.choices, row.distinct)
	return port.Row{RowKey: key, Value: append(data, checksum(key, data)...)}
}

func parseCells(row port.Row) (c cells, sound bool) {
	end := len(row.Value) - crc32.Size
	if end < cellBytes || !bytes.Equal(row.Value[end:], checksum(row.RowKey, row.Value[:end])) {
		return c, false
	}
	if end == cellBytes {
		return cells{allFirst[:], row.Value[:end]}, true
	}
	if end <= tileWidth || end > tileWidth*(1+cellBytes) || end%cellBytes != 0 {
		return c, false
	}
	return cells{row.Value[:tileWidth], row.Value[tileWidth:end]}, true
}

var allFirst [tileWidth]byte

// columnRows takes consecutive leaves from the start of a bundle, and returns the
// rows of the bundles that they fill.
func columnRows(leaves []*stored) (rows []port.Row) {
	scratch := make(map[uint32]byte, tileWidth)
	for bundle := range slices.Chunk(leaves[:len(leaves)-len(leaves)%tileWidth], tileWidth) {
		for _, c := range columns {
			rows = append(rows, c.row(bundle, scratch))
		}
	}
	return rows
}

// readColumn returns the sound rows of the bundles first to last, by bundle.
func (l *Ledger) readColumn(ctx context.Context, c *column, first, last int64) (map[int64]cells, error) {
	found := make(map[int64]cells, last-first+1)
	for row, err := range l.rows.Query(ctx, port.Range{Partition: c.partition(), From: c.key(first).Sort, To: c.key(last).Sort}) {
		if err != nil {
			return nil, fmt.Errorf("reading the index: %w", err)
		}
		index, err := parseIndex(row.RowKey, row.Sort)
		if parsed, sound := parseCells(row); err == nil && sound {
			found[index/tileWidth] = parsed
		}
	}
	return found, nil
}
