package console

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/rollcall/rollcall/lib/pipeline"
)

// Standings cost a few reads each, so a large fleet's are kept while people page
// through them, and renewed in the background.
const (
	largeFleet = 200
	renewFleet = 30 * time.Second
	keepFleet  = 3 * time.Minute
)

type snapshot struct {
	standings []pipeline.Standing // worst first
	asOf      time.Time           // when their reading began
}

type fleetCache struct {
	kept    atomic.Pointer[snapshot]
	reading singleflight.Group
}

func (f *fleetCache) get(ctx context.Context, p *pipeline.Pipeline) (*snapshot, error) {
	kept, now := f.kept.Load(), p.Clock()
	if kept != nil && now.Sub(kept.asOf) <= renewFleet {
		return kept, nil
	}
	read := f.reading.DoChan("", func() (any, error) { return f.read(ctx, p, now) })
	if kept != nil && now.Sub(kept.asOf) <= keepFleet {
		return kept, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-read:
		fresh, _ := result.Val.(*snapshot)
		return fresh, result.Err
	}
}

// read outlives its request, since others may be waiting for it. After an error
// nothing is kept, so that the next request shows it.
func (f *fleetCache) read(ctx context.Context, p *pipeline.Pipeline, now time.Time) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	standings, err := p.Status(ctx)
	slices.SortStableFunc(standings, func(a, b pipeline.Standing) int {
		return slices.Index(worstFirst, shownAs(a)) - slices.Index(worstFirst, shownAs(b))
	})
	fresh := &snapshot{standings, now}
	if err == nil && len(standings) > largeFleet {
		f.kept.Store(fresh)
	} else {
		f.kept.Store(nil)
	}
	return fresh, err
}
