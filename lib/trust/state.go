package trust

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// State is an admission whose documents have been checked back to the root.
type State struct {
	Admission *Admission
	Policy    *Policy
	Inventory *Inventory

	// Releases are the manifest's release, then the earlier ones that gates run.
	Releases []*Release

	gates map[string][]string // by release id
}

// Open checks all that a run relies on, apart from time and revocation. Of a
// release that is both unusable and revoked, it reports the revocation.
func Open(a *Admission, source Source, roots []document.Key) (*State, error) {
	s := &State{Admission: a, gates: map[string][]string{}}
	var err error
	if s.Policy, err = OpenPolicy(a, source, roots); err != nil {
		return nil, err
	}
	if err := s.Policy.CheckInForce(); err != nil {
		return nil, err
	}
	if s.Inventory, err = s.Policy.OpenInventory(a.Inventory, source); err != nil {
		return nil, err
	}
	if len(a.Releases) == 0 {
		return nil, TypeManifest.refuse(Missing, errors.New("none has been submitted"))
	}
	for _, name := range s.Inventory.names {
		id := s.Inventory.Instances[name].Release(a.Releases[0].ReleaseID)
		s.gates[id] = append(s.gates[id], name)
	}
	for i := range a.Releases {
		// An earlier release that no gate runs any more may lapse unnoticed.
		if i > 0 && s.gates[a.Releases[i].ReleaseID] == nil {
			continue
		}
		release, err := s.Policy.OpenRelease(&a.Releases[i], source)
		if err == nil {
			err = release.CheckPublished(source)
		}
		if err != nil {
			// Only here is it known that gates still run an earlier release.
			return nil, document.First(a.Revocations.CheckRelease(&a.Releases[i]), err)
		}
		s.Releases = append(s.Releases, release)
	}
	return s, nil
}

// CheckCurrent refuses trust that is not valid at now. A run under it is an ERROR.
func (s *State) CheckCurrent(now time.Time) error {
	err := document.First(
		TypePolicy.refuse(OutsidePeriod, s.Policy.Period().Covers(now)),
		TypeInventory.refuse(OutsidePeriod, s.Inventory.Period().Covers(now)),
	)
	for _, release := range s.Releases {
		if refusal, ok := AsRefusal(release.CheckPeriod(now)); ok && refusal.Code != ContractExpired {
			err = document.First(err, refusal)
		}
	}
	return err
}

// CheckStanding refuses what is revoked, expired or past its overlap. A run
// against it is a FAIL, whatever the gates say.
func (s *State) CheckStanding(now time.Time, revocations Revocations) error {
	err := document.First(
		revocations.CheckSigner(TypeInventory, s.Admission.Inventory.Ref),
		revocations.checkGates(s.Inventory),
	)
	for _, release := range s.Releases {
		err = document.First(revocations.CheckRelease(&release.Refs), err)
		if refusal, ok := AsRefusal(release.CheckPeriod(now)); ok && refusal.Code == ContractExpired {
			err = document.First(err, TypeContract.refuse(ContractExpired, refusal.Err))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.gates)) {
		if lapsed := s.Releases[0].Manifest.CheckActive(id, now); lapsed != nil {
			err = document.First(err, TypeInventory.refuse(ReleaseNotActive,
				fmt.Errorf("%w, but it is the release of %s", lapsed, nameSome(s.gates[id]))))
		}
	}
	return err
}

// CheckRevoked finds what can be known to be revoked without opening a document.
func (a *Admission) CheckRevoked() error {
	var err error
	if len(a.Releases) > 0 {
		err = a.Revocations.CheckRelease(&a.Releases[0])
	}
	if a.Inventory != nil {
		err = document.First(err, a.Revocations.CheckSigner(TypeInventory, a.Inventory.Ref))
	}
	return err
}

// CheckActive refuses a release that the manifest does not keep valid at now.
func (m *Manifest) CheckActive(releaseID string, now time.Time) error {
	if releaseID == m.ReleaseID {
		return nil
	}
	for _, overlap := range m.Overlap {
		if overlap.ReleaseID != releaseID {
			continue
		}
		if late := now.Sub(overlap.Until.Instant()); late >= 0 {
			return fmt.Errorf("the overlap of release %s ended %s ago", document.Quote(releaseID), document.Roughly(late))
		}
		return nil
	}
	return fmt.Errorf("release %s is not in manifest version %d", document.Quote(releaseID), m.Version)
}

func nameSome(gates []string) string {
	const shown = 3
	quoted := make([]string, 0, shown+1)
	for _, name := range gates[:min(len(gates), shown)] {
		quoted = append(quoted, document.Quote(name))
	}
	if len(gates) > shown {
		quoted = append(quoted, fmt.Sprintf("%d more", len(gates)-shown))
	}
	return strings.Join(quoted, ", ")
}
