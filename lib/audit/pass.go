package audit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// checkPass requires a PASS to follow from its own content and its admission.
func (c *checker) checkPass(r *record.Record, a *admission) error {
	state, err := c.open(a)
	if err != nil {
		return faultf(a.key(), "supports no PASS: %v", err)
	}
	if r.Run == nil {
		return errors.New("its PASS is unsupported: the record has no run")
	}
	if err := document.First(
		checkOutcome(r),
		checkGates(r.Run, state),
		checkReleases(r.Releases(), state),
		checkChallenges(r.Run.Challenges, state),
		checkTime(r.Run.StartedAt, state, c.chain(r.Deployment)),
	); err != nil {
		return fmt.Errorf("its PASS is unsupported: %w", err)
	}
	return nil
}

func checkOutcome(r *record.Record) error {
	if p := r.Run.Problems; len(p.Differences)+len(p.Invalid)+len(p.Mismatches)+len(p.Missing) > 0 {
		return errors.New("the run lists problems")
	}
	return document.First(
		document.CheckEqual("reason", r.Reason, "a PASS", readback.ReasonComplete),
		document.CheckEqual("jti_disposition", r.Run.JTIs, "a PASS", record.Consumed),
	)
}

func checkGates(run *record.Run, state *trust.State) error {
	inventory := state.Inventory
	if inventory.Idle {
		return errors.New("the inventory is idle")
	}
	if !slices.Equal(run.Expected, inventory.Names()) {
		return errors.New("expected_instances are not the inventory's gates")
	}
	proved, tokens := make(map[string]bool, len(run.Expected)), make(map[string]bool, len(run.Readbacks))
	for _, proof := range run.Readbacks {
		if !slices.Contains(inventory.Instances[proof.Instance].KeyIDs, proof.KeyID) {
			return fmt.Errorf("the inventory does not let %s attest with %s", document.Quote(proof.Instance), document.Quote(proof.KeyID))
		}
		if tokens[proof.TokenSHA256] || document.CheckDigest("", proof.TokenSHA256) != nil {
			return fmt.Errorf("the readback of %s has no token digest of its own", document.Quote(proof.Instance))
		}
		proved[proof.Instance], tokens[proof.TokenSHA256] = true, true
	}
	for _, name := range run.Expected {
		if !proved[name] {
			return fmt.Errorf("gate %s has no readback", document.Quote(name))
		}
	}
	return document.CheckEqual("jwks_sha256", run.JWKSSHA256, "the inventory", state.Admission.Inventory.JWKSSHA256)
}

// checkReleases wants each gate counted under the release that it had to attest.
// A record of the first schema may have no counts.
func checkReleases(counted record.Releases, state *trust.State) error {
	if counted == nil {
		return nil
	}
	gates := map[string]int{}
	for _, gate := range state.Inventory.Instances {
		gates[state.Admission.HeldTo(gate).ReleaseID]++
	}
	for _, release := range counted {
		if release.Gates != gates[release.ReleaseID] {
			return fmt.Errorf("it counts %d gates on release %s, where the inventory has %d", release.Gates, document.Quote(release.ReleaseID), gates[release.ReleaseID])
		}
		delete(gates, release.ReleaseID)
	}
	if len(gates) > 0 {
		return errors.New("its releases leave out one that gates run")
	}
	return nil
}

// checkChallenges wants one for each release that gates run. A release in the
// overlap that none runs may have been challenged too, with no binding.
func checkChallenges(challenges []record.Challenge, state *trust.State) error {
	bindings := map[string]*readback.Binding{}
	for _, c := range challenges {
		_, twice := bindings[c.ReleaseID]
		if twice || state.Admission.Release(c.ReleaseID) == nil {
			return fmt.Errorf("it has a stray challenge for release %s", document.Quote(c.ReleaseID))
		}
		if c.Nonce == "" || c.Disposition != record.Reserved {
			return fmt.Errorf("no nonce was reserved for release %s", document.Quote(c.ReleaseID))
		}
		bindings[c.ReleaseID] = c.Binding
	}
	for _, release := range state.Releases {
		if got := bindings[release.Refs.ReleaseID]; got == nil || *got != *release.Manifest.Binding() {
			return fmt.Errorf("release %s was not challenged with its manifest's binding", document.Quote(release.Refs.ReleaseID))
		}
	}
	return nil
}

// checkTime judges at the run's start, since a record's own time is read a moment
// after its verdict.
func checkTime(startedAt document.Time, state *trust.State, ch *chain) error {
	if err := startedAt.Check("started_at"); err != nil {
		return err
	}
	a, now := state.Admission, startedAt.Instant()
	if a.Seq < int64(len(ch.since)) && now.Sub(time.UnixMilli(ch.since[a.Seq])) > trust.ClockSlack {
		return fmt.Errorf("it checked admission %d, though admission %d was in the log before it started", a.Seq, a.Seq+1)
	}
	if admitted := a.Time.Instant(); admitted.After(now) {
		now = admitted // it arrived between the run's start and its first read
	}
	return document.First(state.CheckStanding(now, a.Revocations), state.CheckCurrent(now))
}
