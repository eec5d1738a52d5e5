package operate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/trust"
)

// stored reads a release, and holds to its digest the manifest that will be signed again.
func (s *subject) stored(ctx context.Context, release *trust.ReleaseRefs) (*trust.Manifest, trust.ReleaseFiles, error) {
	files, err := s.Reader.Source(ctx).ReleaseFiles(release)
	if err == nil {
		err = checkStored(files.Manifest, release.Manifest.Ref)
	}
	if err != nil {
		return nil, files, err
	}
	m, err := document.Parse[trust.Manifest](files.Manifest.Payload)
	return m, files, err
}

func checkStored(e *document.Envelope, ref trust.Ref) error {
	return document.CheckEqual(ref.Key(), e.Digest(), "the admission", ref.SHA256)
}

// reissue submits a release under the next manifest version, with its stored
// companions. A contract that rollcall signed gets its current key. Running overlaps
// keep their ends, and a current release that this replaces stays valid for overlap.
func (s *subject) reissue(ctx context.Context, release *trust.ReleaseRefs, overlap time.Duration, edit func(*trust.Manifest)) error {
	key, err := s.signer(trust.TypeManifest)
	if err != nil {
		return err
	}
	m, files, err := s.stored(ctx, release)
	if err != nil {
		return err
	}
	own, err := pipeline.PublicKeys(ctx, s.Reader.ContractKeys)
	if err != nil {
		return err
	}
	next, err := s.Reader.NextManifest(ctx, s.Deployment)
	if err != nil {
		return err
	}
	// The release was chosen under one manifest, and must not replace a later one.
	if next.After.Releases[0].Manifest != s.Releases[0].Manifest {
		return refusef("another manifest has been admitted meanwhile")
	}
	activity, err := s.Reader.Activity(ctx, next.After)
	if err != nil {
		return err
	}
	now := s.Reader.Clock()
	fates, err := author.Succession{Releases: activity.Releases, ReleaseID: m.ReleaseID, Now: now, Length: overlap}.Fates()
	if err != nil {
		return refusef("%w; an overlap of 0s leaves out the current one", err)
	}
	wider := widerRights(fates, activity, release, files.Contract)
	if trust.HasKey(own, release.Contract.Thumbprint) {
		m.ContractSignerID, files.Contract = next.Signer, nil
	}
	m.Header, m.Version, m.Overlap = author.NewHeader(trust.ManifestSchema, s.Deployment, now), next.Version, fates.Overlap()
	edit(m)
	manifest, err := seal(ctx, key, trust.TypeManifest, m)
	if err != nil {
		return err
	}
	s.change.Detail = fmt.Sprintf("manifest version %d has release %s", m.Version, m.ReleaseID)
	for _, o := range m.Overlap {
		s.change.Detail += fmt.Sprintf(", and %s until %s", o.ReleaseID, o.Until)
	}
	s.change.Detail += wider
	return s.submit(ctx, append(companions(files), manifest)...)
}

// widerRights names the releases that run on with more rights than the one that returns.
// A rollback is an emergency, so this does not refuse it, as a new manifest would be refused.
func widerRights(fates author.Fates, activity trust.Activity, release *trust.ReleaseRefs, contractFile *document.Envelope) (detail string) {
	if activity.Releases[0].Contract.SHA256 == release.Contract.SHA256 {
		return ""
	}
	returning, err := document.Parse[contract.Contract](contractFile.Payload)
	var wider []author.Wider
	if err == nil {
		wider, err = fates.WiderThan(&returning.Profile)
	}
	if err != nil {
		return "; whether the overlap keeps wider rights is not known: " + err.Error()
	}
	for _, w := range wider {
		detail += fmt.Sprintf("; %s keeps wider rights until then (%s %s), unless it is revoked", w.ReleaseID, w.Narrows[0].Kind, w.Narrows[0].Name)
	}
	return detail
}

func companions(release trust.ReleaseFiles) []pipeline.File {
	files := []pipeline.File{{Name: string(trust.TypeAuthority), Data: release.Authority}}
	for _, e := range []*document.Envelope{release.Profile, release.Contract, release.Goal, release.Evaluation} {
		if e != nil {
			files = append(files, pipeline.File{Name: e.Digest(), Data: e.Bytes()})
		}
	}
	return slices.DeleteFunc(files, func(f pipeline.File) bool { return f.Data == nil })
}
