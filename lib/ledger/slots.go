package ledger

import (
	"hash/crc32"
	"strconv"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

const attemptPartitions = 64

// slotOf names the attempts that share their rows: the version 7 UUIDs of the same
// 256 ms, which reach the log close together. Any other id has a slot to itself.
// No clock is trusted: a wrong one only makes a search longer.
func slotOf(id string) string {
	const uuidLength, version, coarseTime = 36, 14, 11
	if len(id) == uuidLength && id[version-1:version+1] == "-7" {
		return id[:coarseTime] + "*" // which is no id
	}
	return id
}

func attemptPartition(n uint32) string { return "ledger/attempt/" + strconv.Itoa(int(n)) }

// slotKeys names a slot's two rows, so that losing one doubles no record.
func slotKeys(slot string) [2]port.RowKey {
	n := crc32.ChecksumIEEE([]byte(slot))
	return [2]port.RowKey{{Partition: attemptPartition(n % attemptPartitions), Sort: slot}, {Partition: attemptPartition((n + 1) % attemptPartitions), Sort: slot}}
}

func atSlot(slot string) string { return atRow(slotKeys(slot)[0]) }

// slotRow holds a leaf's index in its version, counting down, so that of all the
// leaves that are put there the first prevails.
func slotRow(key port.RowKey, index int64) port.Row {
	return port.Row{RowKey: key, Version: document.MaxInteger - index}
}

func parseSlotRow(row port.Row) (int64, error) {
	if row.Version < 1 || row.Version > document.MaxInteger || len(row.Value) > 0 {
		return 0, faultf(atRow(row.RowKey), "does not hold a leaf's index")
	}
	return document.MaxInteger - row.Version, nil
}

// attemptKeys names the rows of each attempt's slot once.
func attemptKeys(ids []string) (keys []port.RowKey) {
	seen := map[string]bool{}
	for _, id := range ids {
		if slot := slotOf(id); !seen[slot] {
			both := slotKeys(slot)
			seen[slot], keys = true, append(keys, both[:]...)
		}
	}
	return keys
}

// firstLeaves returns the index of the first leaf of each slot that has a row.
func firstLeaves(rows map[port.RowKey]port.Row, keys []port.RowKey) (map[string]int64, error) {
	firsts := map[string]int64{}
	for _, key := range keys {
		if row, ok := rows[key]; ok {
			index, err := parseSlotRow(row)
			if err != nil {
				return nil, err
			}
			if other, ok := firsts[key.Sort]; !ok || index < other {
				firsts[key.Sort] = index
			}
		}
	}
	return firsts, nil
}
