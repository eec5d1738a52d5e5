package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
)

// Releases lists a deployment's active releases, the current one first.
type Releases []Release

// Release counts the gates that proved that they hold one release.
type Release struct {
	ReleaseID string        `json:"release_id"`
	Gates     int           `json:"gates"`
	Until     document.Time `json:"until,omitzero"` // when its overlap ends; absent for the current release
}

// Elsewhere counts the gates that hold any release but the one named.
func (rs Releases) Elsewhere(releaseID string) (gates int) {
	for _, r := range rs {
		if r.ReleaseID != releaseID {
			gates += r.Gates
		}
	}
	return gates
}

// Overlapping reports whether an earlier release is active.
func (rs Releases) Overlapping() bool { return len(rs) > 0 && rs[len(rs)-1].Until != "" }

// On counts the gates that hold one release.
func (rs Releases) On(releaseID string) int {
	for _, r := range rs {
		if r.ReleaseID == releaseID {
			return r.Gates
		}
	}
	return 0
}

// FirstStop returns when the first overlap that has gates on it ends, or the zero time.
func (rs Releases) FirstStop() (first time.Time) {
	for _, r := range rs {
		if until := r.Until.Instant(); r.Gates > 0 && r.Until != "" && (first.IsZero() || until.Before(first)) {
			first = until
		}
	}
	return first
}

func (r Release) String() string {
	text := fmt.Sprintf("%d on %s", r.Gates, r.ReleaseID)
	if r.Until != "" {
		text += " until " + r.Until.Instant().UTC().Format(time.RFC3339)
	}
	return text
}

// String words the counts, as in "1 on 1.1.0, 2 on 1.0.0 until 2027-01-31T09:00:00Z".
func (rs Releases) String() string {
	words := make([]string, len(rs))
	for i, r := range rs {
		words[i] = r.String()
	}
	return strings.Join(words, ", ")
}

// Releases says how many gates proved each release in a run. A record of the first
// schema has no counts. They follow where it held all gates to one release, and are
// otherwise unknown, for which this returns nil.
func (r *Record) Releases() Releases {
	if r.Run == nil {
		return nil
	}
	if r.SchemaVersion != Schema {
		return r.Run.Releases
	}
	for _, c := range r.Run.Challenges {
		if c.Binding != nil && c.ReleaseID != r.ReleaseID {
			return nil
		}
	}
	if r.Status != string(readback.Pass) {
		return nil
	}
	return Releases{{ReleaseID: r.ReleaseID, Gates: len(r.Run.Expected)}}
}

// RolledOut reports whether every gate proved the current release.
func (r *Record) RolledOut() bool {
	releases := r.Releases()
	return r.Status == string(readback.Pass) && releases != nil && releases.Elsewhere(r.ReleaseID) == 0
}
