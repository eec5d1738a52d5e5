package ledger

import "golang.org/x/mod/sumdb/tlog"

// TileKeys helps to copy the log that a checkpoint states, whose signature it does not check. It returns the
// keys of the tiles that up to count entry bundles fill, starting at the bundle from. With the last
// of those, it returns the tree's partial tiles too, and done.
func TileKeys(signed []byte, from, count int64) (keys []string, done bool, err error) {
	c, err := parseCheckpoint(signed)
	if err != nil {
		return nil, false, faultf(checkpointKey, "%v", err)
	}
	full := c.Size / tileWidth
	for n := from; n < min(from+count, full); n++ {
		for _, tile := range filledBy(n) {
			keys = append(keys, tileKey(tile))
		}
	}
	if from+count < full {
		return keys, false, nil
	}
	for level := -1; c.Size>>(tileHeight*max(level, 0)) > 0; level++ {
		if hashes := c.Size >> (tileHeight * max(level, 0)); hashes%tileWidth > 0 {
			keys = append(keys, tileKey(tlog.Tile{H: tileHeight, L: level, N: hashes / tileWidth, W: int(hashes % tileWidth)}))
		}
	}
	return keys, true, nil
}
