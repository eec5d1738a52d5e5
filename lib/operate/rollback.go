package operate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// Rollback makes an earlier release current: the one named, or else the newest that has
// not been rolled back from. The current one stays valid for the overlap, unless its gates
// have stopped. A repeat changes nothing, so going further back takes a name.
func (o *Operator) Rollback(ctx context.Context, d document.Deployment, to string, overlap time.Duration) []Change {
	return o.run(ctx, o.each(ctx, []document.Deployment{d}, func(s *subject) error {
		if len(s.Releases) == 0 {
			return refusef("%s has no release", d)
		}
		switch to {
		case "":
			return s.stepBack(ctx, overlap)
		case s.Releases[0].ReleaseID:
			return s.stay(ctx, fmt.Sprintf("release %s is current already", to))
		}
		target, err := s.find(ctx, to)
		if err != nil {
			return err
		}
		return s.returnTo(ctx, target, overlap)
	}))
}

// stepBack chooses the release. It takes the whole history to know what has been rolled back from.
func (s *subject) stepBack(ctx context.Context, overlap time.Duration) error {
	var h history
	for release, err := range s.releases(ctx) {
		if err != nil {
			return err
		}
		h = append(h, release)
	}
	way, current := h.wayBack(), h[0].ReleaseID
	switch {
	case way.from != nil:
		return s.stay(ctx, fmt.Sprintf("rolled back already, from release %s to %s", way.from.ReleaseID, current))
	case way.to == nil && way.passed == nil:
		return refusef("%s has had no earlier release", s.Deployment)
	case way.to == nil:
		return refusef("each earlier release has been rolled back from, so one must be named to return")
	case way.unclear:
		return refusef("release %s must be named to return: %s is an older release with a new contract, and may itself be a rollback",
			document.Quote(way.to.ReleaseID), document.Quote(current))
	}
	// Whoever had the key may have made that release, so a person must choose it.
	if err := s.Revocations.CheckSigner(trust.TypeManifest, way.to.Manifest.Ref); err != nil {
		return refusef("release %s must be named to return: %w", document.Quote(way.to.ReleaseID), err)
	}
	err := s.returnTo(ctx, way.to, overlap)
	if err == nil && way.passed != nil {
		s.change.Detail += "; passed over as rolled back from: " + strings.Join(way.passed, ", ")
	}
	return err
}

func (s *subject) returnTo(ctx context.Context, target *trust.ReleaseRefs, overlap time.Duration) error {
	if err := s.Revocations.CheckContract(target.Contract.SHA256); err != nil {
		return refusef("release %s cannot return: %w", document.Quote(target.ReleaseID), err)
	}
	return s.reissue(ctx, target, overlap, func(m *trust.Manifest) { m.Provenance = trust.Provenance{Commit: m.Provenance.Commit} })
}

// stay ends a rollback that has been made before. That is a success only while gates can run the release.
func (s *subject) stay(ctx context.Context, detail string) error {
	activity, err := s.Reader.Activity(ctx, s.Admission)
	if err != nil {
		return err
	}
	current := activity.Releases[0]
	if current.Halt != nil {
		return refusef("%s, but gates cannot run it (%s): %w", detail, current.Halt.State, current.Halt.Err)
	}
	for _, v := range activity.Releases[1:] {
		if v.Halt == nil {
			detail += fmt.Sprintf("; the overlap of %s still ends at %s", v.ReleaseID, v.Until)
		}
	}
	return document.First(current.Doubt, s.already(ctx, detail))
}
