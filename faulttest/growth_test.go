package faulttest

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
)

// usage is what objects take up. A disk gives each file and folder whole blocks of 4 KiB, and S3 bills only the bytes.
type usage struct{ disk, bytes, inodes float64 }

func (f *folder) usage() (u usage) {
	const block = 4096
	f.ok(filepath.WalkDir(filepath.Join(f.dir, "objects"), func(_ string, entry fs.DirEntry, err error) error {
		size := must(must(entry, err)(f).Info())(f).Size()
		if u.disk, u.inodes = u.disk+float64((size+block-1)/block*block), u.inodes+1; !entry.IsDir() {
			u.bytes += float64(size)
		}
		return nil
	}))
	return u
}

// kept returns what one step leaves, on average over a whole tile of them.
func kept(t *testing.T, gates int, step func(f *folder, n int64)) usage {
	const steps = 256
	f := newFolder(t, t.TempDir())
	f.docs.Populate(gates)
	_, credentials := challengetest.NewAuthority(t)
	f.deploy(credentials)
	before := f.usage()
	for n := range int64(steps) {
		step(f, n)
	}
	after := f.usage()
	each := usage{(after.disk - before.disk) / steps, (after.bytes - before.bytes) / steps, (after.inodes - before.inodes) / steps}
	t.Logf("each keeps %.0f bytes on disk, %.0f bytes of objects and %.2f inodes", each.disk, each.bytes, each.inodes)
	return each
}

func TestGrowth(t *testing.T) {
	t.Parallel()
	t.Run("a run of 3 gates", func(t *testing.T) {
		t.Parallel()
		each := kept(t, 3, func(f *folder, _ int64) {
			result := f.reader.Reconcile(t.Context(), pipeline.Request{Deployment: f.docs.Deployment, Trigger: "test"})
			documenttest.WantEqual(t, "the verdict", result.Status, readback.Pass)
		})
		if each.disk > 12_000 {
			t.Error("that is more than 12 KB")
		}
	})
	t.Run("an inventory of 50 gates", func(t *testing.T) {
		t.Parallel()
		if each := kept(t, 50, func(f *folder, n int64) { f.submit(f.docs.Inventory(n + 2)) }); each.disk > 40_000 {
			t.Error("that is more than 40 KB")
		}
	})
}
