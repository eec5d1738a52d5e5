package gate

import (
	"cmp"
	"errors"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// view is what a gate knows. It is replaced whole, and never changed.
type view struct {
	// The newest authentic statement; unset before the first.
	head       *head
	admission  *trust.Admission
	policy     *trust.Policy
	policyFile objects

	held    *holding // kept after it has stopped, for the readback
	stopped *Error   // why, where no clock is needed to tell
	settled bool     // nothing that head leads to remains to be fetched or saved
}

// head is an authenticated head.
type head struct {
	*trust.Head
	raw     []byte
	revoked error // its signer is, by the very admission that it names
}

// holding is a release that has been checked back to the root.
type holding struct {
	release *trust.Release
	newest  *trust.Release // the one whose manifest keeps release active; often the same
	files   objects

	// head is the last under which both were the admitted ones. A later head
	// does not extend it, or withholding their successors would keep them forever.
	head *head
}

type clock struct {
	now   time.Time
	drift time.Duration
}

// after moves the clock up to a head that is dated slightly ahead of it. All
// that the head leads to was valid before then, and nothing expires the later.
func (c clock) after(h *head) time.Time {
	if issued := h.IssuedAt.Instant(); issued.After(c.now) && issued.Sub(c.now) <= c.drift {
		return issued
	}
	return c.now
}

func (h *head) judge(c clock) *Error {
	state, now := HeadExpired, c.after(h)
	if now.Before(h.IssuedAt.Instant()) {
		state = ClockBehind
	}
	return cmp.Or(Revoked.because(h.revoked), state.because(document.Within("head", h.Period().Covers(now))))
}

var errNotPulled = errors.New("the gate has not pulled one yet")

// judge says why the held contract may not be used, if it may not.
func (v *view) judge(c clock) *Error {
	if v.policy != nil && v.policy.Retired {
		return Retired.because(v.policy.CheckInForce())
	}
	if v.stopped != nil {
		return v.stopped
	}
	if v.held == nil {
		return NoContract.because(errNotPulled)
	}
	if err := cmp.Or(v.head.judge(c), v.held.head.judge(c)); err != nil {
		return err
	}
	if halt := v.policy.Lapsed(v.held.release, v.held.newest, c.after(v.head)); halt != nil {
		return State(halt.State).because(halt.Err)
	}
	return nil
}
