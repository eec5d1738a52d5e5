package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

// Tag makes leaves findable by a name that they do not hold.
type Tag struct {
	Name  string
	Scope Scope
}

// Scope says which leaves a tag is for.
type Scope byte

// A name that holds for many runs is opened by one admission's leaf and closed by
// another's, so the runs between them need no row for it.
const (
	Marks  Scope = 'm' // this leaf
	Opens  Scope = 'o' // the deployment's leaves that name this leaf's admission, or a later one
	Closes Scope = 'c' // but not those that name this leaf's admission, or a later one
)

// Tagger returns a leaf's tags, which must follow from write-once objects alone.
// A *Fault means that those are damaged.
type Tagger func(context.Context, Leaf) ([]Tag, error)

// A row has those of one leaf's tags that fall in its partition:
//
//	deployment (16 bytes) admission (8), then for each tag: name (16) scope (1)
//
// So an inventory costs at most 256 rows. A leaf that only has marks costs at most
// 4: with more, they all go in one row of the partition that every search reads.
const (
	tagShards    = 256
	tagPrefix    = "ledger/tag/"
	sharedTags   = tagPrefix + "shared"
	maxOwnRows   = 4
	tagHeadBytes = len(fingerprint{}) + 8
	tagBytes     = len(fingerprint{}) + 1
	maxRowBytes  = 256 << 10
)

// untagged, in the shared partition, has searches work a leaf's tags out again.
var untagged = []byte("?")

func tagPartition(shard byte) string { return fmt.Sprintf("%s%02x", tagPrefix, shard) }

func tagPartitions() []string {
	partitions := []string{sharedTags}
	for shard := range tagShards {
		partitions = append(partitions, tagPartition(byte(shard)))
	}
	return partitions
}

func untaggedRow(index int64) port.Row {
	return port.Row{RowKey: port.RowKey{Partition: sharedTags, Sort: padded(index)}, Value: untagged}
}

func (l *Ledger) tags(ctx context.Context, leaf Leaf) ([]Tag, error) {
	if l.Tagger == nil {
		return nil, nil
	}
	return l.Tagger(ctx, leaf)
}

// tagRows returns the same bytes whatever order the tags come in.
func (l *Ledger) tagRows(ctx context.Context, leaf Leaf) ([]port.Row, error) {
	tags, err := l.tags(ctx, leaf)
	if err != nil || len(tags) == 0 {
		return nil, err
	}
	shared := len(tags) > maxOwnRows && !slices.ContainsFunc(tags, func(t Tag) bool { return t.Scope != Marks })
	shards := map[byte][]byte{}
	for _, tag := range encodeTags(tags) {
		shard := tag[0]
		if shared {
			shard = 0
		}
		if shards[shard] == nil {
			shards[shard] = tagHead(leaf)
		}
		shards[shard] = append(shards[shard], tag...)
	}
	var rows []port.Row
	for _, shard := range slices.Sorted(maps.Keys(shards)) {
		row := port.Row{RowKey: port.RowKey{Partition: tagPartition(shard), Sort: padded(leaf.Index)}, Value: shards[shard]}
		if len(row.Value) > maxRowBytes {
			return []port.Row{untaggedRow(leaf.Index)}, nil
		}
		if shared {
			row.Partition = sharedTags
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func tagHead(leaf Leaf) []byte {
	deployment := fingerprintOfDeployment(leaf.Deployment)
	return binary.BigEndian.AppendUint64(deployment[:], uint64(leaf.Admission)) //nolint:gosec // it is read back the same way
}

func encodeTags(tags []Tag) [][]byte {
	encoded := make([][]byte, len(tags))
	for i, tag := range tags {
		name := fingerprintOf([]byte(tag.Name))
		encoded[i] = append(name[:], byte(tag.Scope))
	}
	slices.SortFunc(encoded, bytes.Compare)
	return slices.CompactFunc(encoded, bytes.Equal)
}

// allTagRows lets no damaged document stop the log. Its leaf is left untagged,
// and the searches that need it fail instead.
func (l *Ledger) allTagRows(ctx context.Context, leaves []*stored) ([]port.Row, error) {
	rows := make([][]port.Row, len(leaves))
	err := fanout.Each(ctx, len(leaves), func(ctx context.Context, i int) (err error) {
		if rows[i], err = l.tagRows(ctx, leaves[i].Leaf); isFault(err) {
			rows[i], err = []port.Row{untaggedRow(leaves[i].Index)}, nil
		}
		return err
	})
	return slices.Concat(rows...), err
}
