package port

import (
	"context"
	"iter"
)

// Objects is the write-once store, and the only source of truth.
//
// A key is a relative slash-separated path of [A-Za-z0-9._~-] elements, none of
// which starts with a dot. Writes are atomic, and durable once they return;
// reads and lists see every write that has returned.
type Objects interface {
	// Get returns an object's bytes, or ErrNotFound.
	Get(ctx context.Context, key string) ([]byte, error)

	// Create writes an object that never changes. If the key is taken, it
	// returns nil where the bytes match and ErrConflict where they differ.
	Create(ctx context.Context, key string, data []byte) error

	// Update replaces an object with change(current), unless that is nil.
	// current is nil for an absent key. No concurrent update is lost: change
	// may be called again with newer bytes. Its error is returned, wrapped.
	Update(ctx context.Context, key string, change func(current []byte) ([]byte, error)) error

	// List yields what lies under prefix, which ends in a slash, in byte order.
	List(ctx context.Context, prefix string) iter.Seq2[Listed, error]

	// DeletePartialTiles deletes the partial tiles that the log's full tile at key
	// has replaced. It is the only way to delete an object, and it refuses any other
	// key. It deletes nothing unless the full tile is stored durably, and gives
	// ErrNotFound where there are partial tiles and no full one. A crash may bring
	// some of them back.
	DeletePartialTiles(ctx context.Context, key string) error
}

// Listed is one key in the object store.
type Listed struct {
	Key string

	// Rewrites counts later versions and delete markers, in a store that keeps
	// them. Object Lock stops neither, so an audit must look.
	Rewrites int
}
