package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/rollcall/rollcall/lib/port"
)

func (f *fixture) partialTiles() (names []string) {
	for listed, err := range f.store.Objects.List(f.ctx, "ledger/tile/") {
		if f.ok(err); strings.Contains(listed.Key, ".p/") {
			names = append(names, strings.TrimPrefix(listed.Key, "ledger/tile/"))
		}
	}
	return names
}

var errNoDeletes = errors.New("deletes are refused")

type hoarding struct{ port.Objects }

func (hoarding) DeletePartialTiles(context.Context, string) error { return errNoDeletes }

func TestPartialTilesGoOnceTheCheckpointCoversTheirFullTile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3, 255)
	before := []string{"0/000.p/255", "0/000.p/3", "entries/000.p/255", "entries/000.p/3"}
	f.ok(f.Prune(f.ctx))
	f.equal("before the tile is full", f.partialTiles(), before)

	old := f.read(checkpointKey)
	f.objects = hoarding{f.objects}
	f.add(entry(255))
	f.objects = f.store.Objects
	f.overwrite(checkpointKey, old)
	f.ok(f.Prune(f.ctx))
	f.equal("before the checkpoint covers it", len(f.partialTiles()), len(before)+1)

	f.add(entry(256))
	f.equal("afterwards", f.partialTiles(), []string{"0/001.p/1", "1/000.p/1", "entries/001.p/1"})
	f.checkLog(257)
}

func TestAnUnprunedLogShedsItsTilesLittleByLittle(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.objects = hoarding{f.objects}
	const bundles = backlogPerAppend + 2
	for n := 0; n < bundles*tileWidth; n += tileWidth / 2 {
		f.add(entries(n, n+tileWidth/2)...)
	}
	if err := f.Prune(f.ctx); !errors.Is(err, errNoDeletes) {
		t.Fatalf("got %v, want the store's refusal", err)
	}
	f.objects = f.store.Objects
	f.add(entry(bundles * tileWidth))
	f.equal("the oldest left after an append", f.partialTiles()[0], "0/002.p/128")
	f.ok(f.Prune(f.ctx))
	f.equal("those left", f.partialTiles(), []string{"0/004.p/1", "1/000.p/1", "1/000.p/2", "1/000.p/3", "1/000.p/4", "entries/004.p/1"})
	f.checkLog(bundles*tileWidth + 1)
}

func TestALatePartialTileIsPrunedWithTheNextBundle(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	const key = "ledger/tile/0/000.p/3"
	late := f.read(key)
	f.add(entries(3, 256)...)
	f.overwrite(key, late)
	f.add(entries(256, 512)...)
	f.equal("those left", f.partialTiles(), []string{"1/000.p/1", "1/000.p/2"})
}

func TestEachLevelIsPrunedWhenItFills(t *testing.T) {
	for n, want := range map[int64]string{
		0: "entries/000 0/000", 256: "entries/256 0/256", 511: "entries/511 0/511 1/001", 65535: "entries/x065/535 0/x065/535 1/255 2/000",
	} {
		var names []string
		for _, tile := range filledBy(n) {
			names = append(names, strings.TrimPrefix(tileKey(tile), "ledger/tile/"))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("bundle %d: got %s, want %s", n, got, want)
		}
	}
}

func TestAnOldCheckpointStillProvesItsLeaves(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5)
	old, leaf := f.checkpoint(), must(f.Leaf(f.ctx, 4))
	f.add(entries(5, 260)...)
	f.ok(old.CheckInclusion(4, must(leaf.Bytes()), must(f.Prover(old).Inclusion(f.ctx, 4))[0]))

	// The full tile is checked as the partial one would have been.
	f.overwrite(checkpointKey, old.Note)
	for _, key := range []string{"ledger/tile/0/000", "ledger/tile/entries/000"} {
		sound := f.read(key)
		for _, damaged := range [][]byte{sound[:40], sound[1:]} {
			f.overwrite(key, damaged)
			_, err := f.Leaf(f.ctx, 4)
			f.wantFault(err, key+": ")
		}
		f.overwrite(key, sound)
	}
}

func TestAPrunedLogOutlivesItsCheckpoint(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(f *fixture, old []byte){
		"rewound":               func(f *fixture, old []byte) { f.overwrite(checkpointKey, old); f.checkLog(5) },
		"rewound with the rows": func(f *fixture, old []byte) { f.overwrite(checkpointKey, old); f.restoreRows(nil) },
		"deleted":               func(f *fixture, _ []byte) { f.remove(checkpointKey) },
		"deleted with the tiles": func(f *fixture, _ []byte) {
			f.remove(checkpointKey)
			f.remove("ledger/tile")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 5)
			old := f.read(checkpointKey)
			for _, batch := range [][2]int{{5, 9}, {9, 256}, {256, 300}, {300, 520}} {
				f.add(entries(batch[0], batch[1])...)
			}
			kept := f.checkpoint()
			lose(f, old)
			f.ok(f.Sync(f.ctx))
			f.equal("the tree", f.checkpoint().head(), kept.head())
			for _, name := range f.partialTiles() {
				if name != "1/000.p/1" && name != "1/000.p/2" && !strings.HasSuffix(name, "/002.p/8") {
					t.Errorf("the pruned tile %s is back", name)
				}
			}
			f.add(entry(520), entry(6))
			must(f.Prover(f.checkpoint()).Consistency(f.ctx, kept))
			f.checkLog(521)
		})
	}
}

// overtaking runs then once, after it has listed the tiles and before anyone reads them.
type overtaking struct {
	port.Objects
	then func()
}

func (o overtaking) List(ctx context.Context, prefix string) iter.Seq2[port.Listed, error] {
	return func(yield func(port.Listed, error) bool) {
		var all []port.Listed
		for listed, err := range o.Objects.List(ctx, prefix) {
			all = append(all, must(listed, err))
		}
		if prefix == "ledger/tile/" {
			o.then()
		}
		for _, listed := range all {
			if !yield(listed, nil) {
				return
			}
		}
	}
}

func TestPruningDuringAnAuditIsNoFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3, 200)
	other := f.on(f.store.Backend)
	f.objects = overtaking{f.objects, func() { must(other.Append(f.ctx, epoch, entries(200, 260)...)) }}
	f.audit(200)
	f.equal("those left", f.partialTiles(), []string{"0/001.p/4", "1/000.p/1", "entries/001.p/4"})
}

func TestTileKeysNameTheWholeTreeOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, size := range []int64{0, 1, 256, 700, 768, 65_536, 70_123} {
		var got, want []string
		for _, tile := range tlog.NewTiles(tileHeight, 0, size) {
			if want = append(want, tileKey(tile)); tile.L == 0 {
				tile.L = -1
				want = append(want, tileKey(tile))
			}
		}
		signed := must(f.sign(f.ctx, must(f.loadKeys(f.ctx)), tlog.Tree{N: size}))
		for from, done := int64(0), false; !done; from += 3 {
			keys, last, err := TileKeys(signed, from, 3)
			f.ok(err)
			got, done = append(got, keys...), last
		}
		f.equal(fmt.Sprint("the tiles of ", size), slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}
