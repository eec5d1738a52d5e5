package port

import (
	"context"
	"errors"

	"github.com/rollcall/rollcall/lib/document"
)

// These are the paths of c2sp.org/tlog-tiles. A partial tile's ends in its width, from 1 to 255.
const fullTilePath = `ledger/tile/(?:entries|\d{1,2})/(?:x\d{3}/)*\d{3}`

var (
	fullTile    = document.Pattern(`^` + fullTilePath + `$`)
	partialTile = document.Pattern(`^(` + fullTilePath + `)\.p/(?:[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])$`)
)

// FullTileOf returns the key of the tile that replaces a partial tile, or "" for any other key.
func FullTileOf(key string) string {
	if match := partialTile().FindStringSubmatch(key); match != nil {
		return match[1]
	}
	return ""
}

// PartialTiles returns the keys that Objects.DeletePartialTiles is to delete. It
// leaves out whatever else lies among them, so that an audit still finds it.
func PartialTiles(ctx context.Context, objects Objects, key string) ([]string, error) {
	if !fullTile().MatchString(key) {
		return nil, About("object", key, errors.New("want the key of a full tile of the log"))
	}
	var keys []string
	for listed, err := range objects.List(ctx, key+".p/") {
		if err != nil {
			return nil, err
		}
		if FullTileOf(listed.Key) == key {
			keys = append(keys, listed.Key)
		}
	}
	if len(keys) == 0 {
		return nil, nil
	}
	if _, err := objects.Get(ctx, key); err != nil {
		return nil, err
	}
	return keys, nil
}
