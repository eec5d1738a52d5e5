package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var errOdd = errors.New("odd")

func count(n int) (list []int) {
	for i := range n {
		list = append(list, i)
	}
	return list
}

func TestAllRunsWidthAtOnceAndNoMore(t *testing.T) {
	var running, calls atomic.Int64
	var full sync.WaitGroup
	full.Add(Width)
	All(5*Width, func(i int) {
		if running.Add(1) > Width {
			t.Error("too many at once")
		}
		if calls.Add(1); i < Width {
			full.Done()
		}
		full.Wait()
		running.Add(-1)
	})
	if calls.Load() != 5*Width {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestTheFirstErrorCancelsTheRest(t *testing.T) {
	_, err := Map(t.Context(), count(1000), func(ctx context.Context, i int) (int, error) {
		if i == 3 {
			return 0, errOdd
		}
		<-ctx.Done()
		return 0, ctx.Err()
	})
	if !errors.Is(err, errOdd) {
		t.Errorf("got %v", err)
	}
}

func TestAheadKeepsOrderAndStaysNear(t *testing.T) {
	const width, stop = 4, 50
	var calls atomic.Int64
	var got []int
	for i, err := range Ahead(t.Context(), width, slices.Values(count(1000)), func(_ context.Context, i int) (int, error) {
		calls.Add(1)
		return i, []error{nil, errOdd}[i%2]
	}) {
		if (err != nil) != (i%2 == 1) {
			t.Errorf("%d came with %v", i, err)
		}
		if got = append(got, i); len(got) == stop {
			break
		}
	}
	if !slices.Equal(got, count(stop)) || calls.Load() >= stop+width {
		t.Errorf("got %v from %d calls", got, calls.Load())
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	do := func(_ context.Context, i int) (int, error) {
		if i == 7 {
			panic("seven")
		}
		return i, nil
	}
	for name, run := range map[string]func(){
		"Map": func() { _, _ = Map(t.Context(), count(100), do) },
		"Ahead": func() {
			for i, err := range Ahead(t.Context(), 4, slices.Values(count(100)), do) {
				if i > 6 || err != nil {
					t.Errorf("got %d", i)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "seven") {
					t.Errorf("got %s", cause)
				}
			}()
			run()
		})
	}
}
