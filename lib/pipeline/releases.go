package pipeline

import (
	"context"
	"time"

	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// activeReleases lists an admission's releases that are neither revoked nor past
// their overlap, with no gate counted yet.
func activeReleases(a *trust.Admission, overlaps []trust.Overlap, revocations trust.Revocations, now time.Time) record.Releases {
	releases := record.Releases{}
	for i := range a.Releases {
		release := record.Release{ReleaseID: a.Releases[i].ReleaseID}
		for _, overlap := range overlaps {
			if overlap.ReleaseID == release.ReleaseID {
				release.Until = overlap.Until
			}
		}
		if (i == 0 || release.Until.Instant().After(now)) && revocations.CheckHeld(&a.Releases[i], &a.Releases[0]) == nil {
			releases = append(releases, release)
		}
	}
	return releases
}

// countReleases records how many gates proved each active release. A gate that the
// inventory gives another release fails the run, but still counts where it is.
func (r *run) countReleases(ctx context.Context, revocations trust.Revocations, now time.Time) {
	run, a := r.record.Run, r.state.Admission
	run.Releases = activeReleases(a, r.state.Releases[0].Manifest.Overlap, revocations, now)
	mismatched := make(map[string]bool, len(run.Mismatches))
	for _, m := range run.Mismatches {
		mismatched[m.Instance] = true
	}
	bindings, gates := map[string]*readback.Binding{}, map[string]int{}
	for i, proof := range run.Readbacks {
		switch held := proof.Instead; {
		case i > 0 && run.Readbacks[i-1].Instance == proof.Instance: // it answered several challenges
		case !mismatched[proof.Instance]:
			gates[r.heldTo(proof.Instance).ReleaseID]++
		case held != nil && a.Release(held.ReleaseID) != nil:
			if bindings[held.ReleaseID] == nil {
				bindings[held.ReleaseID] = r.bindingOf(ctx, a.Release(held.ReleaseID))
			}
			if *held == *bindings[held.ReleaseID] {
				gates[held.ReleaseID]++
			}
		}
	}
	for i := range run.Releases {
		run.Releases[i].Gates = gates[run.Releases[i].ReleaseID]
	}
}

// heldTo returns the release that a gate had to attest.
func (r *run) heldTo(gate string) *trust.ReleaseRefs {
	return r.state.Admission.HeldTo(r.state.Inventory.Instances[gate])
}

// bindingOf returns a binding that no gate can attest where the release does not hold
// under the policy. A run opens only the releases that its inventory names.
func (r *run) bindingOf(ctx context.Context, refs *trust.ReleaseRefs) *readback.Binding {
	release, err := r.state.Policy.OpenRelease(refs, r.Source(ctx))
	if err != nil {
		return &readback.Binding{}
	}
	return release.Manifest.Binding()
}
