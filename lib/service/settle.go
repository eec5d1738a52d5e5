package service

import (
	"cmp"
	"context"
	"time"

	"github.com/rollcall/rollcall/lib/pipeline"
)

// nextRetry backs off so that the fifth retry falls at the window's end.
func nextRetry(failing time.Time, window time.Duration, now time.Time) (at time.Time, ok bool) {
	for share := time.Duration(16); share >= 1; share /= 2 {
		if at = failing.Add(window / share); at.After(now) {
			return at, true
		}
	}
	return at, false
}

// maxChain is the five retries of a window, and room for a few that asked just before its end.
const maxChain = 8

// follow takes in the runs that a watch has just seen, and reports whether they may ask
// for another. Lambda's own bound on loops is turned off, so this is the only one. Once
// a chain is cut, the next tick asks for whatever is still owed.
func (w *watch) follow(seen progress) bool {
	if seen.runs == 0 || seen.retries < seen.runs {
		w.Chain = 0
	} else {
		w.Chain++
	}
	return w.Chain < maxChain
}

// Settle runs verify until its result lacks nothing, shows something hostile, or the
// window has ended, and returns the last result. check, unless nil, says what a pass
// still lacks. waiting is told of each pause and its cause.
func Settle(ctx context.Context, window time.Duration, verify func() *pipeline.Result, check func(*pipeline.Result) error,
	waiting func(last *pipeline.Result, lack string, pause time.Duration),
) *pipeline.Result {
	result := verify()
	for opened := time.Now(); ; result = verify() {
		lack := lackOf(result, check)
		at, ok := nextRetry(opened, window, time.Now())
		if lack == "" || hostile(result) || !ok {
			return result
		}
		waiting(result, lack, time.Until(at))
		if sleep(ctx, time.Until(at)) != nil {
			return result
		}
	}
}

// lackOf says what another run might mend, or returns the empty text.
func lackOf(r *pipeline.Result, check func(*pipeline.Result) error) string {
	switch {
	case r.Reason == pipeline.ReasonIdleUnchecked:
		return ""
	case !pipeline.Clean(string(r.Status), r.Reason):
		return cmp.Or(r.Detail, r.Reason, string(r.Status))
	case len(r.Silent) > 0:
		return r.Silent[0].Address + " has given no readback"
	case check != nil && check(r) != nil:
		return check(r).Error()
	default:
		return ""
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
