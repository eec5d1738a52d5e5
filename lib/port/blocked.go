package port

import "fmt"

// BlockedError is a call that waits for a lock which another process holds. Nothing
// is damaged, and the call can succeed once that process goes on or ends.
type BlockedError struct {
	Lock    string // what the lock guards
	PID     int    // the holder's, or 0 where the system does not tell
	Program string // empty where the system does not tell
	Stopped bool   // the holder is known to be stopped, as by a signal or a debugger
}

func (e *BlockedError) Error() string {
	if e.PID == 0 {
		return e.Lock + " is locked by another process"
	}
	text := fmt.Sprintf("%s is locked by process %d", e.Lock, e.PID)
	if e.Program != "" {
		text += " (" + e.Program + ")"
	}
	if e.Stopped {
		text += ", which is stopped"
	}
	return text
}

// Mend says how to free the lock.
func (e *BlockedError) Mend() string {
	if e.PID == 0 {
		return "find the process that has the store's files open, which may be in another container, and resume or end it; nothing is damaged"
	}
	return fmt.Sprintf("resume it with kill -CONT %d, or end it with kill -KILL %[1]d; nothing is damaged", e.PID)
}
