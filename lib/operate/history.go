package operate

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/trust"
)

// releases yields each release that has been current, newest first. A manifest that
// only repeats the contract before it, as after a new signature or a new contract key,
// is not another release. It reads the chain, since the ledger may lag it.
func (s *subject) releases(ctx context.Context) iter.Seq2[*trust.ReleaseRefs, error] {
	return func(yield func(*trust.ReleaseRefs, error) bool) {
		var last string
		for a, err := range s.admissions(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(a.Releases) == 0 {
				return
			}
			if release := &a.Releases[0]; release.Contract.SHA256 != last {
				if last = release.Contract.SHA256; !yield(release, nil) {
					return
				}
			}
		}
	}
}

// admissions yields the chain, newest first. Most of a long one is inventories, so it
// reads many links at once.
func (s *subject) admissions(ctx context.Context) iter.Seq2[*trust.Admission, error] {
	return func(yield func(*trust.Admission, error) bool) {
		at, source := s.Admission, s.Reader.Source(ctx)
		if !yield(at, nil) {
			return
		}
		for at.Seq > 1 {
			n := int(min(at.Seq-1, fanout.Width))
			earlier, errs := make([]*trust.Admission, n), make([]error, n)
			fanout.All(n, func(i int) { earlier[i], errs[i] = trust.LoadAdmission(source, s.Deployment, at.Seq-1-int64(i)) })
			for i, prev := range earlier {
				err := errs[i]
				if err == nil {
					err = at.Follows(prev)
				}
				if at = prev; !yield(at, err) || err != nil {
					return
				}
			}
		}
	}
}

// find returns the release that last had an id.
func (s *subject) find(ctx context.Context, id string) (*trust.ReleaseRefs, error) {
	if release := s.Release(id); release != nil {
		return release, nil
	}
	for release, err := range s.releases(ctx) {
		if err != nil || release.ReleaseID == id {
			return release, err
		}
	}
	return nil, refusef("%s has never had the release %s", s.Deployment, document.Quote(id))
}

// history is the releases that have been current, newest first.
//
// No document says that it is a rollback. One is known by its direction: it makes a
// contract current that was first admitted before the one that it replaces. That holds
// whichever program or person signed the manifest.
type history []*trust.ReleaseRefs

// wayBack is what a rollback does when no release is named.
type wayBack struct {
	from   *trust.ReleaseRefs // set where the current release came by a rollback, which left this one
	to     *trust.ReleaseRefs // otherwise the release to return to, if there is one
	passed []string           // the releases before it that have been rolled back from

	// unclear is set where the current contract is new, but has the id of a release that
	// is older than the target. It may be a rollback that was made by hand.
	unclear bool
}

func (h history) wayBack() wayBack {
	contractOrder, idOrder := map[string]int{}, map[string]int{}
	for i, r := range slices.Backward(h) {
		contractOrder[r.Contract.SHA256] = cmp.Or(contractOrder[r.Contract.SHA256], len(h)-i)
		idOrder[r.ReleaseID] = cmp.Or(idOrder[r.ReleaseID], len(h)-i)
	}
	older := func(a, b *trust.ReleaseRefs) bool {
		return contractOrder[a.Contract.SHA256] < contractOrder[b.Contract.SHA256]
	}
	if len(h) > 1 && older(h[0], h[1]) {
		return wayBack{from: h[1]}
	}
	left := map[string]bool{}
	for i := 1; i < len(h); i++ {
		if older(h[i-1], h[i]) {
			left[h[i].Contract.SHA256] = true
		}
	}
	var way wayBack
	for _, r := range h[1:] {
		switch {
		case !older(r, h[0]):
		case !left[r.Contract.SHA256]:
			way.to, way.unclear = r, idOrder[h[0].ReleaseID] < idOrder[r.ReleaseID]
			return way
		case !slices.Contains(way.passed, r.ReleaseID):
			way.passed = append(way.passed, r.ReleaseID)
		}
	}
	return way
}
