package trust

import "errors"

// checkNotRevived refuses an inventory or manifest that another has replaced. Once an
// epoch has reset the floors, its version no longer shows that, and anyone can submit it.
func (a *Admitter) checkNotRevived(t Type, ref VersionedRef) error {
	if a.Current.Policy.Epoch == 0 || ref.SHA256 == a.Current.floor(t).SHA256 {
		return nil
	}
	// Versions only rise within an epoch, so only a stretch that spans this one can hold it.
	replaced, err := a.recall(func(earlier, later *Admission) bool {
		from, to := earlier.floor(t), later.floor(t)
		return from != to && (from.Epoch != to.Epoch || from.Version <= ref.Version && ref.Version <= to.Version)
	}, func(p *Past, at *Admission) error {
		p.noteFloor(at.floor(t).Ref)
		return nil
	})
	if err != nil || !replaced.floors[floorID(ref.Ref)] {
		return err
	}
	return t.refuse(StaleVersion, errors.New("was admitted before and has been replaced, and no epoch brings it back; sign it as another version"))
}
