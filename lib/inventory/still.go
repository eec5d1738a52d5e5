package inventory

import (
	"context"
	"os"
	"time"
)

// stillFor is how long a watched file must have gone unwritten.
const stillFor = time.Second

// WhenStill reads a file's source only between writes. Half of a list is a valid
// list, and would take the other half's gates out of the inventory.
func WhenStill(path string, source Source) Source {
	return func(ctx context.Context) ([]Member, error) {
		for {
			before, err := os.Stat(path)
			if err != nil {
				return source(ctx) // which words the error
			}
			members, err := source(ctx)
			select {
			case <-time.After(min(stillFor, stillFor-time.Since(before.ModTime()))):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if after, _ := os.Stat(path); after != nil && after.Size() == before.Size() && after.ModTime().Equal(before.ModTime()) {
				return members, err
			}
		}
	}
}
