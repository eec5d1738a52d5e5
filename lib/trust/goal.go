package trust

import (
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// checkGoalCurrent refuses a release whose goal manifest is of a lower generation than
// one that the deployment has had. It compares numbers and not digests, since a goal
// manifest names a build, and so each build signs the same generation again. A
// contract that the deployment has had may return, as it does in a rollback.
func (a *Admitter) checkGoalCurrent(r *Release) error {
	contract := r.Refs.Contract.SHA256
	if !a.binds(SecondRules) || r.Goal == nil ||
		slices.ContainsFunc(a.Current.Releases, func(active ReleaseRefs) bool { return active.Contract.SHA256 == contract }) {
		return nil
	}
	past, err := a.recall(mayHideARelease, func(p *Past, at *Admission) error { return p.noteRelease(at, a.Source) })
	if err != nil {
		return err
	}
	newest := past.generations[r.Goal.GoalID]
	if r.Goal.Generation >= newest || past.contracts[contract] {
		return nil
	}
	return TypeGoal.refuse(GoalSuperseded, document.Invalid("goal_generation",
		"is %d, but %s has had generation %d of the goal %s; build the release on that one, or roll back to a release that it has had",
		r.Goal.Generation, a.Deployment, newest, document.Quote(r.Goal.GoalID)))
}

// mayHideARelease reports whether the admissions between two could have a contract or
// a goal manifest that neither has. No manifest lies between consecutive versions, but
// the earlier one may have been submitted again, with a goal manifest that it lacked.
func mayHideARelease(earlier, later *Admission) bool {
	switch {
	case len(later.Releases) == 0:
		return false
	case len(earlier.Releases) == 0:
		return true
	}
	from, to := earlier.Releases[0], later.Releases[0]
	if from.Manifest.Epoch != to.Manifest.Epoch {
		return true
	}
	gap := to.Manifest.Version - from.Manifest.Version
	return gap > 1 || gap == 1 && from.Goal == nil
}
