package embedded

import (
	"testing"
	"testing/synctest"

	"github.com/rollcall/rollcall/lib/port"
)

func TestWaitingEndsWithoutADeadlineAndNamesTheHolderOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked, notices := &port.BlockedError{Lock: "a", PID: 7}, 0
		w := &waits{notice: func(*port.BlockedError) { notices++ }}
		for range 2 {
			err := w.whileLocked(t.Context(), func() *port.BlockedError { return blocked }, func() error { return errLocked })
			wantError(t, err, blocked)
			wantFailure(t, "kill -CONT 7", err)
		}
		if notices != 1 {
			t.Errorf("%d notices, want 1", notices)
		}
	})
}
