//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rollcall/rollcall/lib/port/embedded"
)

// suspendWhenIdle has Ctrl-Z take effect between the store's transactions. A process that
// stopped within one would keep the database's lock, which no other process can take over.
func suspendWhenIdle(store *embedded.Store) {
	// The system ignores Ctrl-Z in a session's first group, where no shell could undo it.
	session, sessionErr := unix.Getsid(0)
	group, groupErr := unix.Getpgid(0)
	if sessionErr != nil || groupErr != nil || session == group || signal.Ignored(syscall.SIGTSTP) {
		return
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGTSTP)
	go func() {
		for range asked {
			store.WhileIdle(stopSelf)
			select {
			case <-asked: // Ctrl-Z was pressed twice, and one stop answers both
			default:
			}
		}
	}()
}

// stopSelf returns once the process has been resumed.
func stopSelf() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) != nil {
		return
	}
	// Kill may return before the stop. A container's first process cannot stop itself at all.
	select {
	case <-resumed:
	case <-time.After(time.Second):
	}
}
