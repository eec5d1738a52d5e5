package trust

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
)

// Activity is what gates make of each release in an admission, at one moment.
type Activity struct {
	Releases []Validity // the current one first

	// Unheard is set where gates cannot accept the admission's head. They go on
	// under the last head that they did accept, and stop when that expires.
	Unheard *Halt
}

// Validity is what gates make of one release.
type Validity struct {
	*ReleaseRefs
	Until document.Time // when its overlap ends; empty for the current release
	Ended bool          // its overlap has ended

	// Halt is nil unless it is known that its gates fail closed.
	Halt *Halt

	// Doubt says why its documents could not be judged. Gates keep their own
	// copies, so they may well be running it.
	Doubt error

	Allows *contract.Profile // what its contract says; set unless Halt or Doubt is
}

// Release returns the release with that id, or nil.
func (t Activity) Release(id string) *Validity {
	if i := slices.IndexFunc(t.Releases, func(v Validity) bool { return v.ReleaseID == id }); i >= 0 {
		return &t.Releases[i]
	}
	return nil
}

// Activity judges each release as a gate does that has just pulled the admission.
// The policy is the admission's own, and head is the key that signs its heads.
func (a *Admission) Activity(policy *Policy, head document.Key, source Source, now time.Time) (Activity, error) {
	if len(a.Releases) == 0 {
		return Activity{}, nil
	}
	manifest, err := admitted[Manifest](source, TypeManifest, a.Releases[0].Manifest.Ref)
	if err != nil {
		return Activity{}, err
	}
	// Like a gate, a reader whose clock is a little behind goes by the store's.
	if now.Before(a.Time.Instant()) {
		now = a.Time.Instant()
	}
	var t Activity
	all := cmp.Or(halt(GateUnauthorized, policy.removed), halt(GateRetired, policy.CheckInForce()))
	if kid, listed := policy.KeyID(TypeHead, head); !listed || kid != head.ID {
		t.Unheard = halt(GateHeadExpired, fmt.Errorf(
			"trust policy version %d does not list the key that signs heads, so gates stop when their head expires", policy.Version))
	} else {
		all = cmp.Or(all, halt(GateRevoked, a.Revocations.CheckSigner(TypeHead, Ref{KeyID: head.ID, Thumbprint: head.Thumbprint()})))
	}
	for i := range a.Releases {
		v := Validity{ReleaseRefs: &a.Releases[i], Until: manifest.overlapEnd(a.Releases[i].ReleaseID)}
		ended := halt(GateInactive, manifest.CheckActive(v.ReleaseID, now))
		v.Ended = ended != nil
		v.Halt = cmp.Or(all, halt(GateRevoked, a.Revocations.CheckHeld(v.ReleaseRefs, &a.Releases[0])), ended)
		if v.Halt == nil {
			v.open(policy, &a.Releases[0], source, now)
		}
		t.Releases = append(t.Releases, v)
	}
	return t, nil
}

func (v *Validity) open(policy *Policy, current *ReleaseRefs, source Source, now time.Time) {
	release, newest, err := policy.OpenHeld(v.ReleaseRefs, current, source)
	refusal, refused := AsRefusal(err)
	switch {
	case err == nil:
		if v.Halt = policy.Lapsed(release, newest, now); v.Halt == nil {
			v.Allows = &release.Contract.Profile
		}
	case refused && (refusal.Authentic || policy.dropsSigner(v.ReleaseRefs) || policy.dropsSigner(current)):
		v.Halt = halt(GateUnauthorized, err)
	default: // the fault is in the store's copy, or in reading it
		v.Doubt = unusable("release "+document.Quote(v.ReleaseID), err)
	}
}

// dropsSigner reports whether a key that signed part of the release has lost its role.
func (p *Policy) dropsSigner(release *ReleaseRefs) bool {
	return slices.ContainsFunc(release.Documents(), func(doc TypedRef) bool {
		key, err := p.Signer(doc.Type, doc.KeyID)
		return doc.Type != TypeAuthority && (err != nil || key.Thumbprint() != doc.Thumbprint)
	})
}

// overlapEnd is empty for a release that is not in the manifest's overlap.
func (m *Manifest) overlapEnd(releaseID string) document.Time {
	for _, o := range m.Overlap {
		if o.ReleaseID == releaseID {
			return o.Until
		}
	}
	return ""
}

// ListedGates reads the admission's inventory, or returns nil if it has none. It serves
// to name gates, which run on whatever has become of the inventory's signer.
func (a *Admission) ListedGates(source Source) (*Inventory, error) {
	if a.Inventory == nil {
		return nil, nil
	}
	return admitted[Inventory](source, TypeInventory, a.Inventory.Ref)
}

// admitted reads a document and checks no signature: the chain of digests vouches for it.
func admitted[T any, P interface {
	*T
	document.Schema
}](source Source, t Type, ref Ref) (*T, error) {
	e, err := source.envelope(t, ref)
	if err == nil {
		err = checkAdmitted(t, e.Digest() == ref.SHA256)
	}
	if err != nil {
		return nil, unusable("the admitted "+string(t), err)
	}
	return document.Parse[T, P](e.Payload)
}
