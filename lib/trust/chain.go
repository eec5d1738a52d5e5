package trust

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Previous loads the admission before a, which must not be the first.
func (a *Admission) Previous(source Source) (*Admission, error) {
	prev, err := LoadAdmission(source, a.Deployment, a.Seq-1)
	if err != nil {
		return nil, err
	}
	return prev, a.Follows(prev)
}

// Follows refuses an admission that is not a legal next link after prev, which
// is nil before the first. It looks at no document; Open does.
func (a *Admission) Follows(prev *Admission) error {
	if prev == nil {
		prev = &Admission{Deployment: a.Deployment, Root: a.Root}
	}
	if a.Deployment != prev.Deployment || a.Seq != prev.Seq+1 || a.Prev != prev.digest {
		return a.broken(errors.New("it does not name the admission before it"))
	}
	// Each change may alter its own part. The rest must stay as it was.
	rest, epoch := *a, a.Policy.Epoch
	var err error
	switch {
	case a.Change == TypePolicy:
		err = a.Policy.replacesPolicy(prev.Policy)
		rest.Policy = prev.Policy
	case a.Change == TypeInventory && a.Inventory != nil:
		err = a.Inventory.replaces(prev.floor(TypeInventory), epoch)
		rest.Inventory = prev.Inventory
	case a.Change == TypeManifest && len(a.Releases) > 0:
		err = document.First(a.Releases[0].Manifest.replaces(prev.floor(TypeManifest), epoch), prev.holds(a.Releases[1:]))
		rest.Releases = prev.Releases
	case a.Change == TypeRevocation && len(a.Revocations) > 0:
		rest.Revocations = a.Revocations[:len(a.Revocations)-1]
	case a.Change == TypeRoot && a.Root.Version > prev.Root.Version:
		rest.Root = prev.Root
	default:
		err = fmt.Errorf("its change %s is not one that it holds", document.Quote(string(a.Change)))
	}
	if err == nil && !rest.sameDocuments(prev) {
		err = fmt.Errorf("it alters more than the %s", a.Change)
	}
	return a.broken(err)
}

// Precedes refuses a later admission that is neither a nor one that could come after
// it. It does not walk a gap in the chain, since withholding one link would then hide
// a revocation. It holds the far side to what no chain may undo: a retired contract
// key could otherwise sign a high number over an old policy.
func (a *Admission) Precedes(later *Admission) error {
	switch known := len(a.Revocations); {
	case later.Seq < a.Seq:
		return fmt.Errorf("its head names admission %d", later.Seq)
	case later.Seq == a.Seq:
		return document.CheckEqual("admission_sha256", later.digest, "the floor", a.digest)
	case later.Seq == a.Seq+1:
		return later.Follows(a)
	case later.Policy.Version < a.Policy.Version:
		return fmt.Errorf("admission %d goes back to trust policy version %d", later.Seq, later.Policy.Version)
	case later.Policy.Epoch < a.Policy.Epoch:
		return fmt.Errorf("admission %d goes back to epoch %d", later.Seq, later.Policy.Epoch)
	case later.NextManifestVersion() < a.NextManifestVersion():
		return fmt.Errorf("admission %d goes back to an earlier manifest", later.Seq)
	case len(later.Revocations) < known || !slices.EqualFunc(later.Revocations[:known], a.Revocations, sameRevoked):
		return fmt.Errorf("admission %d drops a revocation", later.Seq)
	default:
		return nil
	}
}

func (a *Admission) broken(err error) error {
	if err == nil {
		return nil
	}
	return TypeAdmission.distrust(BrokenChain, fmt.Errorf("number %d: %w", a.Seq, err))
}

func (a *Admission) sameDocuments(b *Admission) bool {
	return a.Root == b.Root && a.Policy == b.Policy && reflect.DeepEqual(a.Inventory, b.Inventory) &&
		slices.EqualFunc(a.Releases, b.Releases, sameRelease) &&
		slices.EqualFunc(a.Revocations, b.Revocations, sameRevoked)
}

// sameRevoked leaves out Voided, which is the policy's to say and Open's to check.
func sameRevoked(a, b Revoked) bool {
	return a.Ref == b.Ref && slices.Equal(a.Contracts, b.Contracts) && slices.Equal(a.Thumbprints, b.Thumbprints)
}

func sameRelease(a, b ReleaseRefs) bool { return reflect.DeepEqual(a, b) }

func (a *Admission) holds(releases []ReleaseRefs) error {
	for _, release := range releases {
		if held := a.Release(release.ReleaseID); held == nil || !sameRelease(*held, release) {
			return fmt.Errorf("its overlap revives release %s", document.Quote(release.ReleaseID))
		}
	}
	return nil
}
