package ledger

import (
	"context"
	"crypto/sha256"
	"maps"
	"strings"
	"sync"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
)

const (
	tileHeight = torchwood.TileHeight
	tileWidth  = torchwood.TileWidth

	// maxCachedTiles is 4 MiB of hashes.
	maxCachedTiles = 512
)

var emptyTree = tlog.Tree{Hash: sha256.Sum256(nil)}

func tileKey(t tlog.Tile) string { return "ledger/" + torchwood.TilePath(t) }

// tileEnd is the size of the smallest tree that has the tile.
func tileEnd(t tlog.Tile) int64 {
	return (t.N*tileWidth + int64(t.W)) << (tileHeight * max(t.L, 0))
}

// tree reads the stored tiles of one tree head, and hands out nothing that it
// has not checked against the root.
type tree struct {
	tlog.Tree
	objects port.Objects
	cache   *tileCache
}

func (l *Ledger) tree(head tlog.Tree) tree {
	return tree{head, l.objects, &tileCache{tiles: map[tlog.Tile][]byte{}}}
}

// extends refuses an older head that is no prefix of t. where is who states it.
func (t tree) extends(ctx context.Context, older tlog.Tree, where string) error {
	if older.N > t.N {
		return faultf(where, "states %d leaves, but the log has only %d", older.N, t.N)
	}
	root := t.Hash
	if older.N < t.N || t.N == 0 {
		var err error
		if root, err = tlog.TreeHash(older.N, t.hashes(ctx)); err != nil {
			return err
		}
	}
	if root != older.Hash {
		return faultf(where, "disagrees with the log about the root at size %d", older.N)
	}
	return nil
}

func (t tree) hashes(ctx context.Context) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			tile := tlog.TileForIndex(tileHeight, index)
			data := t.cache.get(tile)
			if data == nil || tileEnd(tile) > t.N {
				return t.fetchHashes(ctx, indexes)
			}
			var err error
			if hashes[i], err = tlog.HashFromTile(tile, data, index); err != nil {
				return nil, err
			}
		}
		return hashes, nil
	})
}

// hashTile returns one of the tree's tiles, or the start of one.
func (t tree) hashTile(ctx context.Context, tile tlog.Tile) ([]byte, error) {
	if data := t.cache.get(tile); data != nil && tileEnd(tile) <= t.N {
		return data, nil
	}
	return tlog.ReadTileData(tile, t.hashes(ctx))
}

func (t tree) fetchHashes(ctx context.Context, indexes []int64) ([]tlog.Hash, error) {
	fetch := &tileFetch{tree: t, ctx: ctx}
	hashes, err := tlog.TileHashReader(t.Tree, fetch).ReadHashes(indexes)
	if err != nil && len(fetch.suspects) > 0 {
		return nil, faultf(strings.Join(fetch.suspects, " or "), "does not lead to the root of the tree of size %d", t.N)
	}
	return hashes, err
}

// tileFetch is a tlog.TileReader for one call. tlog does not say which tile was
// wrong, so it notes those that had not been confirmed before.
type tileFetch struct {
	tree
	ctx      context.Context
	suspects []string
}

func (*tileFetch) Height() int { return tileHeight }

func (f *tileFetch) ReadTiles(tiles []tlog.Tile) ([][]byte, error) {
	data := make([][]byte, len(tiles))
	var unread []int
	for i, tile := range tiles {
		if data[i] = f.cache.get(tile); data[i] == nil {
			unread = append(unread, i)
		}
	}
	keys := make([]string, len(unread))
	err := fanout.Each(f.ctx, len(unread), func(ctx context.Context, i int) error {
		read, err := readHashTile(ctx, f.objects, tiles[unread[i]])
		keys[i], data[unread[i]] = read.key, read.data
		return err
	})
	if err == nil {
		f.suspects = keys
	}
	return data, err
}

func (f *tileFetch) SaveTiles(tiles []tlog.Tile, data [][]byte) {
	for i, tile := range tiles {
		f.cache.put(tile, data[i])
	}
}

// tileCache holds confirmed hash tiles. A narrower tile is a prefix of a wider
// one, so it keeps the widest, and serves a tree and those that grow from it.
type tileCache struct {
	mu    sync.RWMutex
	tiles map[tlog.Tile][]byte // keys have no width
}

func (c *tileCache) get(tile tlog.Tile) []byte {
	size := tile.W * tlog.HashSize
	tile.W = 0
	c.mu.RLock()
	defer c.mu.RUnlock()
	if data := c.tiles[tile]; len(data) >= size {
		return data[:size]
	}
	return nil
}

func (c *tileCache) put(tile tlog.Tile, data []byte) {
	tile.W = 0
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tiles) >= maxCachedTiles {
		// Every read needs the partial and the upper tiles, and they are few.
		maps.DeleteFunc(c.tiles, func(t tlog.Tile, data []byte) bool {
			return t.L == 0 && len(data) == tileWidth*tlog.HashSize
		})
	}
	if len(data) > len(c.tiles[tile]) {
		c.tiles[tile] = data
	}
}
