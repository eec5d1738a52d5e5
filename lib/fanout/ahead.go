package fanout

import (
	"context"
	"iter"
)

type job[In, Out any] struct {
	in   In
	out  Out
	err  error
	done chan struct{}
}

// Ahead yields do of each input in order, and goes on after an error. It works on
// up to width at once, widening gradually so that a consumer who stops early has
// wasted little.
func Ahead[In, Out any](ctx context.Context, width int, inputs iter.Seq[In], do func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		var c crew
		defer c.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		// Workers are kept, since growing a new goroutine's stack can cost more than do.
		jobs := make(chan *job[In, Out], width)
		defer close(jobs)
		run := func(j *job[In, Out]) {
			defer func() { j.done <- struct{}{} }()
			defer c.contain()
			j.out, j.err = do(ctx, j.in)
		}

		ring := make([]job[In, Out], width)
		var started, delivered, workers int
		deliver := func() bool {
			j := &ring[delivered%width]
			<-j.done
			c.passOn()
			delivered++
			return yield(j.out, j.err)
		}
		for in := range inputs {
			j := &ring[started%width]
			if j.in = in; j.done == nil {
				j.done = make(chan struct{}, 1)
			}
			jobs <- j
			if started++; workers < started-delivered {
				workers++
				c.Go(func() {
					for j := range jobs {
						run(j)
					}
				})
			}
			if started-delivered == min(delivered+1, width) && !deliver() {
				return
			}
		}
		for delivered < started {
			if !deliver() {
				return
			}
		}
	}
}
