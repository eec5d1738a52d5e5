// Package fanout runs a bounded number of calls at once. A panic in one of them
// is passed on to the caller.
package fanout

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Width bounds the calls that one step has in flight. Most wait on a store.
const Width = 32

// crew is goroutines, and the first panic among their calls.
type crew struct {
	sync.WaitGroup
	panicked atomic.Pointer[error]
}

// contain is deferred round each call.
func (c *crew) contain() {
	if cause := recover(); cause != nil {
		c.panicked.CompareAndSwap(nil, new(fmt.Errorf("%v\n%s", cause, debug.Stack())))
	}
}

func (c *crew) passOn() {
	if cause := c.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// All calls do(0) to do(n-1), whatever becomes of any of them.
func All(n int, do func(i int)) {
	var c crew
	var next atomic.Int64
	call := func(i int) {
		defer c.contain()
		do(i)
	}
	work := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			call(i - 1)
		}
	}
	for range min(n, Width) - 1 {
		c.Go(work)
	}
	work()
	c.Wait()
	c.passOn()
}

// Each is All until the first error, which cancels the other calls.
func Each(ctx context.Context, n int, do func(context.Context, int) error) (first error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failed sync.Once
	All(n, func(i int) {
		err := ctx.Err()
		if err == nil {
			err = do(ctx, i)
		}
		if err != nil {
			failed.Do(func() { first = err })
			cancel()
		}
	})
	return first
}

// Together runs independent steps at once.
func Together(ctx context.Context, steps ...func(context.Context) error) error {
	return Each(ctx, len(steps), func(ctx context.Context, i int) error { return steps[i](ctx) })
}

// Map returns do of each input.
func Map[In, Out any](ctx context.Context, inputs []In, do func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	return outputs, Each(ctx, len(inputs), func(ctx context.Context, i int) (err error) {
		outputs[i], err = do(ctx, inputs[i])
		return err
	})
}
