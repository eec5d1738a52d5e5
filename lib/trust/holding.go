package trust

import (
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// This file has the rules by which a gate holds a release. Gates apply them, and so
// does whatever tells people which gates run or stop.

// The states in which these rules leave a gate, as its readback spells them.
const (
	GateRevoked       = "REVOKED"
	GateExpired       = "EXPIRED"
	GateInactive      = "INACTIVE"
	GateUnauthorized  = "UNAUTHORIZED"
	GateRetired       = "RETIRED"
	GatePolicyExpired = "POLICY_EXPIRED"
	GateHeadExpired   = "HEAD_EXPIRED"
)

// Halt says why the gates of a release fail closed.
type Halt struct {
	State string
	Err   error
}

func halt(state string, err error) *Halt {
	if err == nil {
		return nil
	}
	return &Halt{state, err}
}

// OpenHeld opens a gate's own release, and the current one, whose manifest keeps it active.
func (p *Policy) OpenHeld(own, current *ReleaseRefs, source Source) (release, newest *Release, err error) {
	if release, err = p.OpenRelease(own, source); err != nil || own.ReleaseID == current.ReleaseID {
		return release, release, err
	}
	newest, err = p.OpenRelease(current, source)
	return release, newest, err
}

// CheckHeld refuses a gate's own release if it is revoked. Of the current release it
// asks only that its manifest stands, so that revoking a canary's contract leaves the
// release before it running.
func (rs Revocations) CheckHeld(own, current *ReleaseRefs) error {
	return document.First(rs.CheckRelease(own), rs.CheckSigner(TypeManifest, current.Manifest.Ref))
}

// Lapsed says which period has ended by now, if any has, for releases that OpenHeld returned.
func (p *Policy) Lapsed(release, newest *Release, now time.Time) *Halt {
	if err := p.Period().Covers(now); err != nil {
		return &Halt{GatePolicyExpired, document.Within("policy", err)}
	}
	if err := newest.Manifest.CheckActive(release.Refs.ReleaseID, now); err != nil {
		return &Halt{GateInactive, err}
	}
	return halt(GateExpired, release.CheckPeriod(now))
}
