package sidecar

import (
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
)

// emptied is the last time that the engine lost its document, as in a restart.
// An empty engine denies, so once is for the record, and twice is for a person.
type emptied struct {
	At     document.Time `json:"at"`
	Repeat bool          `json:"repeat,omitzero"`
	Stated document.Time `json:"stated_at,omitzero"` // when a verifier was first told
	Over   bool          `json:"over,omitzero"`      // readbacks no longer state it
}

const repeatWithin = time.Hour

// again returns the record of a new loss. It does not cut short a repeat that is still to be stated.
func (e emptied) again(now time.Time) emptied {
	recent := e.At != "" && now.Sub(e.At.Instant()) <= repeatWithin
	return emptied{At: document.TimeOf(now), Repeat: recent || e.Repeat && !e.Over}
}

// state reports whether a readback is to state the loss. The time runs from the
// first one that a verifier gets, however late that is. A trial does not start it.
func (e *emptied) state(now time.Time, schedule gate.Status, trial bool) bool {
	if e.At == "" || e.Over {
		return false
	}
	if e.Stated == "" {
		if trial {
			return now.Sub(e.At.Instant()) < e.length(schedule)
		}
		e.Stated = document.TimeOf(now)
	}
	e.Over = now.Sub(e.Stated.Instant()) > e.length(schedule)
	return !e.Over
}

func (e *emptied) length(schedule gate.Status) time.Duration {
	switch {
	case e.Repeat: // long enough to be announced; the minute is for runs that start late
		return schedule.Notice + time.Minute
	case schedule.Settle == 0: // every failure is announced, so this need only cover the challenges of one run
		return 5 * time.Second
	default: // the verifier's retry at half the window passes
		return schedule.Settle / 3
	}
}
