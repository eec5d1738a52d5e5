package trust

import "github.com/rollcall/rollcall/lib/document"

// replaces refuses a document that would lower the floor that current sets.
func (r VersionedRef) replaces(current VersionedRef, epoch int64) error {
	if r.Epoch != epoch {
		return document.Invalid("epoch", "is %d, but the policy's is %d", r.Epoch, epoch)
	}
	if current.Epoch < epoch {
		return nil
	}
	return r.risesFrom(current)
}

// replacesPolicy differs in that no epoch resets the policy's own floor.
func (r VersionedRef) replacesPolicy(current VersionedRef) error {
	if err := r.risesFrom(current); err != nil {
		return err
	}
	if r.Epoch < current.Epoch {
		return document.Invalid("epoch", "is %d, below the current %d", r.Epoch, current.Epoch)
	}
	return nil
}

func (r VersionedRef) risesFrom(current VersionedRef) error {
	switch {
	case r.Version < current.Version:
		return document.Invalid("version", "is %d, below the current %d; sign it as version %d",
			r.Version, current.Version, current.Version+1)
	case r.Version == current.Version && r.SHA256 != current.SHA256:
		return document.Invalid("version", "%d was admitted with other content; sign it as version %d",
			r.Version, current.Version+1)
	default:
		return nil
	}
}

// floor returns the current inventory or manifest, and nothing for another type.
func (a *Admission) floor(t Type) VersionedRef {
	switch {
	case t == TypeInventory && a.Inventory != nil:
		return a.Inventory.VersionedRef
	case t == TypeManifest && len(a.Releases) > 0:
		return a.Releases[0].Manifest
	default:
		return VersionedRef{}
	}
}

// NextManifestVersion is the lowest version that a new manifest may have.
func (a *Admission) NextManifestVersion() int64 {
	if floor := a.floor(TypeManifest); floor.Epoch == a.Policy.Epoch {
		return floor.Version + 1
	}
	return 1
}
