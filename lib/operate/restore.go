package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Resumed is a deployment as a restore has left it.
type Resumed struct {
	document.Deployment

	// The next policy that is submitted needs a higher version, and at least this epoch.
	PolicyVersion int64 `json:"policy_version"`
	Epoch         int64 `json:"epoch"`

	Reapplied []string `json:"revocations_applied_again"` // by the digests that they had
	Notes     []string `json:"notes"`
}

// Resume carries out a plan on a copy of the backup, which gates must not read until it returns.
//
// A gate refuses a chain of admissions that is shorter than the one it has seen, or that
// differs from it, unless the policy's epoch is higher. It then forgets the revocations that
// it knew. So each deployment gets those first, and a higher epoch last.
func (o *Operator) Resume(ctx context.Context, plan *RestorePlan) ([]Resumed, error) {
	roots, err := o.Reader.RootChain(ctx)
	if err != nil {
		return nil, err
	}
	keys := o.among(roots.Current())
	if len(keys) == 0 {
		return nil, errNoRoot
	}
	root := named{keys[0], keys[0].Key().Thumbprint()}
	for _, r := range plan.deployments {
		if err := o.prepare(ctx, r, roots, root); err != nil {
			return nil, document.Within(r.String(), err)
		}
	}
	// These come ahead of the revocations, which may name them.
	if err := o.sendAll(ctx, plan.documents); err != nil {
		return nil, err
	}
	resumed := make([]Resumed, len(plan.deployments))
	for i, r := range plan.deployments {
		if resumed[i], err = o.conclude(ctx, r, root); err != nil {
			return nil, document.Within(r.String(), err)
		}
	}
	return resumed, nil
}

// prepare settles the policy to go on with, and submits it if documents are to be judged under
// it. Gates keep what a revocation names but not the signed document, so the root signs each
// anew, and holds the role revocation for that long.
func (o *Operator) prepare(ctx context.Context, r *resumption, roots trust.Roots, root document.Signer) error {
	own, err := pipeline.PublicKeys(ctx, o.Reader.ContractKeys)
	if err != nil {
		return err
	}
	var headKeys []string
	for _, key := range own {
		if kid, ok := r.policy.KeyID(trust.TypeHead, key); ok {
			headKeys = append(headKeys, kid)
		}
	}
	policy := *r.policy
	r.policy = &policy
	if now := o.Reader.Clock(); r.rootRemoved(roots) || !policy.ExpiresAt.Instant().After(now) {
		// The root's new signature must not bring such a policy back into force.
		if !policy.Retired {
			r.notes = append(r.notes, "retired, since its trust policy had lapsed; a higher version brings it back")
		}
		policy.Retired, policy.ExpiresAt = true, document.TimeOf(now.AddDate(0, 0, 1))
	}
	if r.rootRemoved(roots) {
		policy.Roles = trust.Roles{Contract: headKeys} // the others may be an attacker's
	}
	if r.given && len(headKeys) == 0 {
		if err := o.addHeadKey(r); err != nil {
			return err
		}
	}
	if !r.given && len(r.revocations) == 0 {
		return nil
	}
	interim := policy
	if len(r.revocations) > 0 {
		interim.Keys, interim.Roles.Revocation = withKey(policy.Keys, policy.Roles.Revocation, root.Key())
	}
	return o.sendPolicy(ctx, r, interim, root)
}

// addHeadKey serves a policy that lists only a contract key which was lost with the store.
func (o *Operator) addHeadKey(r *resumption) error {
	maker, ok := o.Reader.ContractKeys.(port.KeyMaker)
	if !ok {
		return refusef("its trust policy lists none of this store's contract keys")
	}
	key, err := maker.Add()
	if err != nil {
		return err
	}
	r.policy.Keys, r.policy.Roles.Contract = withKey(r.policy.Keys, r.policy.Roles.Contract, key)
	r.notes = append(r.notes, "its contract key was lost, so its policy lists a new one, "+key.ID+"; submit its release again")
	return nil
}

// withKey returns a policy's keys and one of its roles, with a key added to both.
func withKey(keys []document.JWK, role []string, key document.Key) ([]document.JWK, []string) {
	if !slices.ContainsFunc(keys, func(k document.JWK) bool { return k.ID == key.ID }) {
		keys = append(slices.Clip(keys), key.JWK())
	}
	if !slices.Contains(role, key.ID) {
		role = append(slices.Clip(role), key.ID)
	}
	return keys, role
}

// conclude applies the revocations again, and then raises the epoch.
func (o *Operator) conclude(ctx context.Context, r *resumption, root document.Signer) (Resumed, error) {
	now, digests := o.Reader.Clock(), slices.Sorted(maps.Keys(r.revocations))
	for _, digest := range digests {
		file, err := seal(ctx, root, trust.TypeRevocation, &trust.Revocation{
			Header: author.NewHeader(trust.RevocationSchema, r.Deployment, now), Reason: "a restore applied revocation " + digest + " again",
			Contracts: r.revocations[digest].Contracts, KeyIDs: r.revocations[digest].Thumbprints,
		})
		if err == nil {
			_, err = o.send(ctx, file)
		}
		if err != nil {
			return Resumed{}, err
		}
	}
	// The time in seconds also exceeds the epoch of a gate whose file was not given, and that of an earlier restore.
	r.policy.Epoch = max(r.epoch+1, r.policy.Epoch+1, now.Unix())
	if err := o.sendPolicy(ctx, r, *r.policy, root); err != nil {
		return Resumed{}, err
	}
	if r.furthest != nil && r.held != nil && r.furthest.Admission.Seq > r.held.Seq {
		r.notes = append(r.notes, fmt.Sprintf("the backup ends at admission %d, and gates had seen %d", r.held.Seq, r.furthest.Admission.Seq))
	}
	return Resumed{r.Deployment, r.policy.Version, r.policy.Epoch, digests, r.notes}, nil
}

// sendPolicy submits a policy as the deployment's next version.
func (o *Operator) sendPolicy(ctx context.Context, r *resumption, policy trust.Policy, root document.Signer) error {
	r.policy.Version++
	policy.Header, policy.Version = author.NewHeader(trust.PolicySchema, r.Deployment, o.Reader.Clock()), r.policy.Version
	file, err := seal(ctx, root, trust.TypePolicy, &policy)
	if err != nil {
		return err
	}
	// No run can ask the gates what they read, and the policy has no member that they have not met.
	file.Force = true
	_, err = o.send(ctx, file)
	return err
}

// sendAll submits files, and wants none refused.
func (o *Operator) sendAll(ctx context.Context, files []pipeline.File) error {
	if len(files) == 0 {
		return nil
	}
	outcomes, err := o.Front.Submit(ctx, files, o.Actor)
	if err != nil {
		return err
	}
	var refused []string
	for _, outcome := range outcomes {
		if outcome.Status == record.Refused {
			refused = append(refused, fmt.Sprintf("%s was refused (%s): %s", outcome.File, outcome.Reason, outcome.Detail))
		}
	}
	if refused != nil {
		return refusef("%s", strings.Join(refused, "; "))
	}
	return nil
}

// AdoptRoots stores the root documents that came after a backup, which end roots. Where
// they name a ledger key that was lost with the store, one more retires it at size.
// It logs nothing, since the log is about to change its origin.
func (o *Operator) AdoptRoots(ctx context.Context, roots trust.Roots, size int64) error {
	held, err := pipeline.PublicKeys(ctx, o.Reader.LedgerKeys)
	if err != nil {
		return err
	}
	rotations := roots.Rotations
	if newest := roots.Newest(); newest != nil && !trust.HasKey(held, newest.LedgerSigner().Thumbprint()) {
		rotation, err := o.replaceLedgerKey(ctx, roots, size)
		if err != nil {
			return err
		}
		rotations = append(slices.Clip(rotations), rotation)
	}
	for _, r := range rotations {
		if err := o.Reader.Objects.Create(ctx, trust.RootKey(r.Ref.Version), r.Bytes); err != nil {
			return err
		}
	}
	return nil
}

func (o *Operator) replaceLedgerKey(ctx context.Context, roots trust.Roots, size int64) (*trust.Rotation, error) {
	maker, ok := o.Reader.LedgerKeys.(port.KeyMaker)
	keys := o.among(roots.Current())
	if !ok || len(keys) == 0 {
		return nil, refusef("root version %d names a ledger key that is lost, and no other can be made", roots.Ref().Version)
	}
	key, err := maker.Add()
	if err != nil {
		return nil, err
	}
	root, err := o.nextRoot(ctx, roots)
	if err != nil {
		return nil, err
	}
	retireLedgerKey(root, size, key)
	e, err := document.SealValue(ctx, keys[0], root)
	if err != nil {
		return nil, err
	}
	return roots.Admit([]*document.Envelope{e}, o.Reader.Clock(), o.Actor)
}
