package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/trust"
)

// Seen is what one gate remembers of the lost store. Nothing signs it, so a restore
// lets it take rights away and never grant one.
type Seen struct {
	File      string
	Admission *trust.Admission // nil for a gate that has seen none
	Root      trust.RootRef
}

// Remains are what has outlived a lost store, apart from its backup.
type Remains struct {
	Gates     []Seen
	Documents []pipeline.File // signed after the backup, with their companions

	AcceptLostRevocations bool // go on although no gate's file speaks for some deployment
	AcceptOlderDocuments  bool // go on although gates have seen documents that are lost
}

// What stops a restore unless its Remains accept it.
var (
	ErrNoGateFiles    = errors.New("whatever was revoked after the backup would be in force again")
	ErrOlderDocuments = errors.New("whatever that document withdrew would be in force again")
)

// maxSeenEpoch keeps a false file from using up the epochs.
const maxSeenEpoch = 1 << 48

// RestorePlan is what a restore must do so that gates follow it and nothing revoked returns.
type RestorePlan struct {
	Reapplied int64 // revocations
	Unchecked int64 // deployments for which no gate's file speaks
	Outdated  int64 // deployments whose gates have seen a document that is lost

	deployments []*resumption
	documents   []pipeline.File // all but the policies
}

// resumption is one deployment's part of the plan.
type resumption struct {
	document.Deployment
	held   *trust.Admission // the backup's newest, or nil
	policy *trust.Policy    // the newest to be had
	digest string           // of that policy
	given  bool             // it is not the backup's

	epoch       int64
	furthest    *Seen // the gate that has seen most, unless none has seen as much as the backup
	revocations map[string]*trust.Revoked
	notes       []string
}

// PlanRestore compares a backup, whose root documents are roots, with the remains. It writes nothing.
func (o *Operator) PlanRestore(ctx context.Context, roots trust.Roots, remains Remains) (*RestorePlan, error) {
	if len(o.among(roots.Current())) == 0 {
		return nil, errNoRoot
	}
	all, err := o.backedUp(ctx)
	if err != nil {
		return nil, err
	}
	plan, given := &RestorePlan{}, map[string]bool{}
	for _, file := range remains.Documents {
		e, policy, err := readPolicy(file)
		switch {
		case err != nil:
			return nil, &RefusedError{document.Within(file.Name, err)}
		case policy != nil:
			all[policy.Deployment] = cmp.Or(all[policy.Deployment], &resumption{Deployment: policy.Deployment})
			if err := all[policy.Deployment].take(e, policy, roots); err != nil {
				return nil, &RefusedError{document.Within(file.Name, err)}
			}
			continue
		case e != nil:
			given[e.Digest()] = true
		}
		plan.documents = append(plan.documents, file)
	}
	for _, seen := range remains.Gates {
		if seen.Admission == nil {
			continue
		}
		r := all[seen.Admission.Deployment]
		if r == nil {
			return nil, refusef("%s is of %s, which the backup does not have; give its signed trust policy too, or leave that file out", seen.File, seen.Admission.Deployment)
		}
		if err := r.hear(seen, o.Reader.Source(ctx)); err != nil {
			return nil, err
		}
	}
	plan.deployments = slices.SortedFunc(maps.Values(all), func(a, b *resumption) int {
		return cmp.Or(cmp.Compare(a.AgentID, b.AgentID), cmp.Compare(a.Environment, b.Environment))
	})
	for _, r := range plan.deployments {
		if err := plan.add(r, roots, given, remains); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func (o *Operator) backedUp(ctx context.Context) (map[document.Deployment]*resumption, error) {
	deployments, err := o.Reader.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	all := map[document.Deployment]*resumption{}
	for _, d := range deployments {
		s, err := o.open(ctx, &Change{Deployment: d})
		if err != nil {
			return nil, document.Within(d.String(), err)
		}
		all[d] = &resumption{Deployment: d, held: s.Admission, policy: s.policy, digest: s.Policy.SHA256}
	}
	return all, nil
}

// readPolicy returns no policy for another document, and no envelope for a file that is not signed.
func readPolicy(file pipeline.File) (*document.Envelope, *trust.Policy, error) {
	text, err := document.Text(file.Data)
	if err != nil {
		return nil, nil, err
	}
	e, err := document.ParseEnvelope(text)
	if err != nil {
		return nil, nil, nil //nolint:nilerr // it may be a manifest's companion, and submitting it will tell
	}
	label, err := document.ReadLabel(e.Payload)
	if err != nil || label.SchemaVersion != trust.PolicySchema {
		return e, nil, err
	}
	policy, err := document.Parse[trust.Policy](e.Payload)
	return e, policy, err
}

// take puts a policy in place of an older one.
func (r *resumption) take(e *document.Envelope, policy *trust.Policy, roots trust.Roots) error {
	if !slices.ContainsFunc(roots.Current(), func(root document.Key) bool { return e.Verify(root) == nil }) {
		return errors.New("is not signed by a current root")
	}
	if r.policy == nil || policy.Epoch >= r.policy.Epoch && (policy.Version > r.policy.Version || e.Digest() == r.digest) {
		r.policy, r.digest, r.given = policy, e.Digest(), true
	}
	return nil
}

// hear takes in what a gate has seen.
func (r *resumption) hear(seen Seen, backup trust.Source) error {
	a := seen.Admission
	if a.Policy.Epoch > maxSeenEpoch {
		return refusef("%s has the epoch %d, which would leave too few to go on with", seen.File, a.Policy.Epoch)
	}
	if r.held != nil && a.Seq < r.held.Seq {
		// A gate that is behind the backup has nothing to add, and cannot speak for the time after it.
		if logged, err := trust.LoadAdmission(backup, r.Deployment, a.Seq); err != nil || logged.Digest() == a.Digest() {
			return err
		}
	}
	r.epoch = max(r.epoch, a.Policy.Epoch)
	if !behind(a, r.held) && (r.furthest == nil || behind(r.furthest.Admission, a)) {
		r.furthest = &seen
	}
	for _, revoked := range a.Revocations {
		// The backup's policy cannot void it, since the gate may have seen a later one that does not.
		if voided := revoked.Voided || r.given && r.policy.Version >= a.Policy.Version && slices.Contains(r.policy.VoidedRevocations, revoked.SHA256); !voided {
			r.note(revoked)
		}
	}
	return nil
}

func behind(a, other *trust.Admission) bool {
	return other != nil && cmp.Or(cmp.Compare(a.Policy.Epoch, other.Policy.Epoch), cmp.Compare(a.Seq, other.Seq)) < 0
}

// note keeps what a revocation names and the backup does not hold as revoked. Two files
// that disagree about one revocation add up, so that a false one hides nothing.
func (r *resumption) note(revoked trust.Revoked) {
	var inForce trust.Revocations
	if r.held != nil {
		inForce = slices.DeleteFunc(slices.Clone(r.held.Revocations), func(held trust.Revoked) bool {
			return held.Voided || slices.Contains(r.policy.VoidedRevocations, held.SHA256)
		})
	}
	contracts := slices.DeleteFunc(slices.Clone(revoked.Contracts), func(digest string) bool { return inForce.CheckContract(digest) != nil })
	keys := slices.DeleteFunc(slices.Clone(revoked.Thumbprints), func(thumbprint string) bool {
		return inForce.CheckSigner(trust.TypeRevocation, trust.Ref{Thumbprint: thumbprint}) != nil
	})
	if len(contracts)+len(keys) == 0 {
		return
	}
	if r.revocations == nil {
		r.revocations = map[string]*trust.Revoked{}
	}
	lost := cmp.Or(r.revocations[revoked.SHA256], &trust.Revoked{})
	lost.Contracts, lost.Thumbprints = union(lost.Contracts, contracts), union(lost.Thumbprints, keys)
	r.revocations[revoked.SHA256] = lost
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// add counts a deployment's part, and refuses a loss that the remains do not accept.
func (p *RestorePlan) add(r *resumption, roots trust.Roots, given map[string]bool, remains Remains) error {
	p.Reapplied += int64(len(r.revocations))
	if r.furthest == nil && !r.policy.Retired {
		if !remains.AcceptLostRevocations {
			return refusef("%s has no gate's file that is as new as the backup, so %w", r.Deployment, ErrNoGateFiles)
		}
		p.Unchecked, r.notes = p.Unchecked+1, append(r.notes, "later revocations, if any, are lost")
	}
	lost := r.lost(roots, given, remains.Gates)
	if len(lost) > 0 && !remains.AcceptOlderDocuments {
		return refusef("%s lacks %s, so %w", r.Deployment, lost[0], ErrOlderDocuments)
	}
	if len(lost) > 0 {
		p.Outdated++
	}
	for _, what := range lost {
		r.notes = append(r.notes, "it lacks "+what)
	}
	return nil
}

// lost names what gates were held to, and neither the backup nor the remains have.
func (r *resumption) lost(roots trust.Roots, given map[string]bool, gates []Seen) (lost []string) {
	if i := slices.IndexFunc(gates, func(s Seen) bool {
		return s.Admission != nil && s.Admission.Deployment == r.Deployment && !roots.Includes(s.Root)
	}); i >= 0 {
		lost = append(lost, fmt.Sprintf("root version %d, which %s has seen; such a gate follows only with an empty state folder", gates[i].Root.Version, gates[i].File))
	}
	if r.rootRemoved(roots) {
		lost = append(lost, "a trust policy that a current root has signed")
	}
	if r.furthest == nil {
		return lost
	}
	seen := r.furthest.Admission
	if p := seen.Policy; p.SHA256 != r.digest && (p.Version >= r.policy.Version || p.Epoch > r.policy.Epoch) {
		lost = append(lost, fmt.Sprintf("trust policy version %d, which %s has seen", p.Version, r.furthest.File))
	}
	if len(seen.Releases) > 0 {
		m := seen.Releases[0].Manifest
		if !given[m.SHA256] && (r.held == nil || len(r.held.Releases) == 0 || r.held.Releases[0].Manifest.SHA256 != m.SHA256) {
			lost = append(lost, fmt.Sprintf("manifest version %d, of release %s, which %s has seen", m.Version, document.Quote(seen.Releases[0].ReleaseID), r.furthest.File))
		}
	}
	return lost
}

func (r *resumption) rootRemoved(roots trust.Roots) bool {
	return !r.given && roots.CheckPolicy(r.held.Policy.Ref) != nil
}
