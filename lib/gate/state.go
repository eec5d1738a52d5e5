package gate

import "github.com/rollcall/rollcall/lib/readback"

// State is a readback's contract_state.
type State string

// Only an Active contract may be used.
const (
	Active        State = readback.Active
	NoContract    State = "NO_CONTRACT"    // none has been pulled since the gate started
	Revoked       State = "REVOKED"        // the contract, or a key in its chain
	Expired       State = "EXPIRED"        // the contract, or its goal manifest
	Inactive      State = "INACTIVE"       // not in the manifest, or past its overlap
	Unauthorized  State = "UNAUTHORIZED"   // its documents fail under the newest policy
	Retired       State = "RETIRED"        // the trust policy has ended the deployment
	PolicyExpired State = "POLICY_EXPIRED" // the trust policy
	HeadExpired   State = "HEAD_EXPIRED"   // a revocation could have been withheld
	ClockBehind   State = "CLOCK_BEHIND"   // by more than ClockDrift, so expiry cannot be judged

	// HeadRefused arises only in readbacks. The gate has refused the head that its source
	// offers, so it hears of no revocation. The contract that it holds stays in force
	// until the last head that it accepted expires.
	HeadRefused State = "HEAD_REFUSED"

	// These arise only in readbacks, from what the Engine says.

	EngineFailed  State = "ENGINE_FAILED"
	EngineDiffers State = "ENGINE_DIFFERS" // it holds another contract than the gate
	EngineEmptied State = "ENGINE_EMPTIED" // it lost its contract, as in a restart
	EngineAltered State = "ENGINE_ALTERED" // someone else changed what it holds

	StateUnwritable State = "STATE_UNWRITABLE" // the host cannot write its state folder, and could forget an incident
)

// Closed reports whether s is a state in which Contract fails.
func (s State) Closed() bool {
	switch s {
	case NoContract, Revoked, Expired, Inactive, Unauthorized, Retired, PolicyExpired, HeadExpired, ClockBehind:
		return true
	}
	return false
}

// Error says why a gate has failed closed.
type Error struct {
	State State
	Err   error
}

func (e *Error) Error() string {
	return "no usable contract (" + string(e.State) + "): " + e.Err.Error()
}
func (e *Error) Unwrap() error { return e.Err }

// because puts the gate in state s, if there is an error.
func (s State) because(err error) *Error {
	if err == nil {
		return nil
	}
	return &Error{s, err}
}
