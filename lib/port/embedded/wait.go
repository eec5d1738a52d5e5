package embedded

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

const (
	shortestPause = 100 * time.Microsecond
	longestPause  = 2 * time.Millisecond

	// noticeAfter is how long a call waits before it says what it waits for. It then
	// polls slowly, since the wait may be long and hundreds of calls may share it.
	noticeAfter = time.Second
	slowPause   = 20 * time.Millisecond

	// patience turns a stopped lock holder into an error where ctx never ends.
	patience = 10 * time.Second
)

var errLocked = errors.New("locked by another writer")

// waits tells the program of the locks that its calls are waiting for.
type waits struct {
	mu     sync.Mutex
	notice func(*port.BlockedError)
	last   port.BlockedError
	lastAt time.Time
}

// OnWait has notice told when a call has waited a second for a lock. Calls that wait
// for the same holder share one notice a minute.
func (s *Store) OnWait(notice func(*port.BlockedError)) {
	s.db.waits.mu.Lock()
	defer s.db.waits.mu.Unlock()
	s.db.waits.notice = notice
}

func (w *waits) tell(blocked *port.BlockedError) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.notice != nil && (*blocked != w.last || time.Since(w.lastAt) > time.Minute) {
		w.last, w.lastAt = *blocked, time.Now()
		w.notice(blocked)
	}
}

// whileLocked repeats try for as long as it gives errLocked, and gives up with what
// holder finds. It polls, since a blocking file lock ignores ctx and SQLite's own wait
// sleeps up to 100 ms.
func (w *waits) whileLocked(ctx context.Context, holder func() *port.BlockedError, try func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	err := try()
	for pause, longest := shortestPause, longestPause; errors.Is(err, errLocked); pause = min(2*pause, longest) {
		if waited := time.Since(start); waited > patience {
			blocked := holder()
			return fmt.Errorf("after %s, %w: %s", patience, blocked, blocked.Mend())
		} else if waited > noticeAfter && longest != slowPause {
			longest = slowPause
			w.tell(holder())
		}
		time.Sleep(pause/2 + rand.N(pause/2)) //nolint:gosec // jitter is no secret
		if err = ctx.Err(); err == nil {
			err = try()
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return fmt.Errorf("%w: %w", holder(), err)
		}
	}
	return err
}
