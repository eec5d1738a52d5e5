package author

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// DefaultOverlap is how long a release stays valid after it has been replaced.
const DefaultOverlap = time.Hour

// Succession is a manifest that is about to follow the admitted one.
type Succession struct {
	Releases  []trust.Validity // the admitted ones, the current first
	ReleaseID string           // the new manifest's
	Now       time.Time

	// Length is how long the current release stays valid.
	Length time.Duration

	// Chosen are ends that a person has set. They hold as they are, even where they
	// prolong an overlap, and one that is not after Now ends its release.
	Chosen []trust.Overlap
}

// Fate is what a new manifest does with one earlier release.
type Fate struct {
	ReleaseID string
	Until     document.Time   // empty if the manifest leaves it out
	Chosen    bool            // by a person, and not by default
	Was       *trust.Validity // nil if the release is not admitted
}

// Fates are in the order of a manifest's overlap.
type Fates []Fate

// Fates decides the new manifest's overlap. It reads nothing but s.
//
// Unless a person has chosen otherwise, the current release stays valid for Length and
// each running overlap keeps its end. A release whose gates have stopped is left out, so
// no default revives one. The new manifest's own release needs no overlap: its gates
// take the new contract as they run.
func (s Succession) Fates() (Fates, error) {
	var fates Fates
	for i, v := range s.Releases {
		if v.ReleaseID == s.ReleaseID {
			continue
		}
		f := Fate{ReleaseID: v.ReleaseID, Was: &s.Releases[i]}
		if v.Halt == nil {
			if f.Until = v.Until; i == 0 {
				f.Until = document.TimeOf(s.Now.Add(s.Length).Truncate(time.Second))
			}
		}
		fates = append(fates, f)
	}
	for _, o := range s.Chosen {
		i := slices.IndexFunc(fates, func(f Fate) bool { return f.ReleaseID == o.ReleaseID })
		switch {
		case o.ReleaseID == s.ReleaseID:
			return nil, fmt.Errorf("%s is the manifest's own release, and cannot be in its overlap", document.Quote(o.ReleaseID))
		case i < 0:
			fates = append(fates, Fate{ReleaseID: o.ReleaseID, Until: o.Until, Chosen: true})
		case fates[i].Chosen:
			return nil, fmt.Errorf("the overlap of release %s is given twice", document.Quote(o.ReleaseID))
		default:
			fates[i].Until, fates[i].Chosen = o.Until, true
		}
	}
	for i, f := range fates {
		// A release that is not admitted stays listed, so that submit refuses a mistyped one.
		if f.Was != nil && !f.Until.Instant().After(s.Now) {
			fates[i].Until = ""
		}
	}
	if kept := fates.Overlap(); len(kept) > trust.MaxOverlap {
		return nil, &TooManyError{kept}
	}
	return fates, nil
}

// TooManyError means that a person must choose a release to end, since that stops its gates.
type TooManyError struct{ Overlap []trust.Overlap }

func (e *TooManyError) Error() string {
	return fmt.Sprintf("%d earlier releases would stay valid, and the limit is %d", len(e.Overlap), trust.MaxOverlap)
}

// Overlap is the manifest's member.
func (fates Fates) Overlap() (overlap []trust.Overlap) {
	for _, f := range fates {
		if f.Until != "" {
			overlap = append(overlap, trust.Overlap{ReleaseID: f.ReleaseID, Until: f.Until})
		}
	}
	return overlap
}

// Wider is a release that may do what a new contract no longer allows.
type Wider struct {
	Fate
	Narrows []contract.Change
}

// WiderThan lists the releases that are kept by default although next narrows them.
// Keeping one delays what may be a security fix, so a person must choose.
func (fates Fates) WiderThan(next *contract.Profile) ([]Wider, error) {
	var wider []Wider
	for _, f := range fates {
		if f.Chosen || f.Until == "" {
			continue
		}
		if f.Was.Doubt != nil {
			return nil, f.Was.Doubt
		}
		if narrows := contract.Diff(f.Was.Allows, next).Narrows; len(narrows) > 0 {
			wider = append(wider, Wider{f, narrows})
		}
	}
	return wider, nil
}
