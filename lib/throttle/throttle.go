// Package throttle bounds how often, and how many at once, a handler is called.
package throttle

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// patience is how long a request may wait for its turn.
const patience = 5 * time.Second

// Limit is shared by all the handlers that it wraps. Put it behind authentication,
// so that a stranger cannot use it up.
type Limit struct {
	rate    *rate.Limiter
	slots   *semaphore.Weighted
	refusal error
}

// New allows perSecond requests, with a second's worth in a burst, and atOnce in hand.
func New(perSecond, atOnce int) *Limit {
	return &Limit{
		rate.NewLimiter(rate.Limit(perSecond), perSecond), semaphore.NewWeighted(int64(atOnce)),
		fmt.Errorf("too many requests; the limit is %d a second, and %d at once", perSecond, atOnce),
	}
}

// Wrap answers 429 to a request whose turn does not come in time.
func (l *Limit) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		done, err := l.Enter(r.Context())
		if err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		defer done()
		next.ServeHTTP(w, r)
	})
}

// Enter waits for a turn, which lasts until done is called.
func (l *Limit) Enter(ctx context.Context) (done func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Wait refuses at once if the turn is too far off, so few requests are ever waiting.
	if l.rate.Wait(ctx) != nil || l.slots.Acquire(ctx, 1) != nil {
		return nil, l.refusal
	}
	return func() { l.slots.Release(1) }, nil
}
