package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/rollcall/rollcall/lib/port"
)

func (o objects) DeletePartialTiles(ctx context.Context, key string) error {
	partials, err := port.PartialTiles(ctx, o, key)
	if err != nil {
		return err
	}
	if len(partials) > 0 {
		if err := o.confirm(key); err != nil {
			return port.About("object", key, err)
		}
	}
	for _, partial := range partials {
		if err := os.Remove(o.folder.path(path.Join(objectsDir, partial))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return port.About("object", partial, err)
		}
	}
	// The folder stays if anything else is in it. The slash keeps a file of that name from being removed.
	_ = os.Remove(o.folder.path(path.Join(objectsDir, key+".p")) + "/")
	return nil
}

// prunedMeanwhile reports whether a write failed because DeletePartialTiles took away its
// file or folder. The outcome is the same as if the write had come just before the deletion.
func (o objects) prunedMeanwhile(key string, failure error) bool {
	if !errors.Is(failure, fs.ErrNotExist) && !errors.Is(failure, fs.ErrExist) {
		return false
	}
	full := port.FullTileOf(key)
	return full != "" && o.confirm(full) == nil
}
