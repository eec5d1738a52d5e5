// Package operate makes the changes that follow from what a store holds already:
// revocation, rollback, retirement, rotation, and going on from a backup.
//
// It has no power of its own. It signs ordinary documents with the keys that it
// is given and submits them, so it works alike on every backend.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Front does an Operator's writes.
type Front interface {
	Submit(ctx context.Context, files []pipeline.File, submitter string) ([]pipeline.Outcome, error)
	Reconcile(ctx context.Context, request pipeline.Request) *pipeline.Result
}

// Operator is someone at a store, with some signing keys.
type Operator struct {
	Reader *pipeline.Pipeline
	Front  Front
	Actor  string

	// Keys are matched to roles by their public halves, so their kids do not matter.
	Keys []document.Signer
}

// RefusedError is a change that cannot be made as it was asked for. Any other
// error is the backend's.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Errorf(format, args...)} }

// NotCovered is the status of a deployment that a change did not reach.
const NotCovered = "NOT_COVERED"

// Change is what became of one deployment.
type Change struct {
	document.Deployment
	Status string           `json:"status"` // record.Admitted, pipeline.Unchanged or NotCovered
	Detail string           `json:"detail"`
	Result *pipeline.Result `json:"result,omitzero"` // of the run that followed
	pipeline.Effect

	// Remaining is set once contracts are revoked, whether or not they were before.
	*Remaining

	Err error `json:"-"` // why it is NotCovered
}

func (c *Change) fail(err error) { c.Status, c.Detail, c.Err = NotCovered, err.Error(), err }

// subject is a deployment as it stands.
type subject struct {
	*Operator
	*trust.Admission
	policy *trust.Policy
	change *Change
}

func (o *Operator) open(ctx context.Context, change *Change) (*subject, error) {
	a, err := o.Reader.Newest(ctx, change.Deployment)
	if err != nil {
		return nil, err
	}
	if a == nil {
		return nil, refusef("nothing has been submitted for %s", change.Deployment)
	}
	policy, err := o.Reader.OpenPolicy(ctx, a)
	return &subject{o, a, policy, change}, err
}

const concurrency = 8

// each goes on after a failure, so that one deployment keeps a change from no other.
func (o *Operator) each(ctx context.Context, deployments []document.Deployment, do func(*subject) error) []Change {
	changes := make([]Change, len(deployments))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, d := range deployments {
		group.Go(func() error {
			changes[i] = Change{Deployment: d, Status: pipeline.Unchanged}
			s, err := o.open(ctx, &changes[i])
			if err == nil {
				err = do(s)
			}
			if err != nil {
				changes[i].fail(err)
			}
			return nil
		})
	}
	_ = group.Wait() // each error is in its Change
	return changes
}

// run verifies the deployments that were changed.
func (o *Operator) run(ctx context.Context, changes []Change) []Change {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i := range changes {
		if c := &changes[i]; c.Status == record.Admitted {
			group.Go(func() error {
				c.Result = o.Front.Reconcile(ctx, pipeline.Request{Deployment: c.Deployment, Trigger: o.Actor})
				return nil
			})
		}
	}
	_ = group.Wait() // a run always gives a result
	return changes
}

func (o *Operator) send(ctx context.Context, files ...pipeline.File) ([]pipeline.Outcome, error) {
	outcomes, err := o.Front.Submit(ctx, files, o.Actor)
	if err != nil {
		return nil, err
	}
	if len(outcomes) == 0 {
		return nil, errors.New("the submission had no outcome")
	}
	if first := outcomes[0]; first.Status == record.Refused {
		return nil, refusef("the %s was refused (%s): %s", first.Type, first.Reason, first.Detail)
	}
	return outcomes, nil
}

// submit sends one document with its companions.
func (s *subject) submit(ctx context.Context, files ...pipeline.File) error {
	outcomes, err := s.send(ctx, files...)
	if err != nil {
		return err
	}
	first, c := outcomes[0], s.change
	if first.Status == record.Admitted {
		c.Status = record.Admitted
	}
	c.Stops, c.Ends, c.Unknown = append(c.Stops, first.Stops...), append(c.Ends, first.Ends...), cmp.Or(c.Unknown, first.Unknown)
	return nil
}

// already ends a change that an earlier call has made. That call may have died before
// gates could hear of it, and a run then finishes what it left.
func (s *subject) already(ctx context.Context, detail string) error {
	s.change.Detail = detail
	next, err := s.Reader.NextManifest(ctx, s.Deployment)
	if err != nil || !next.Unfinished {
		return err
	}
	s.change.Result = s.Front.Reconcile(ctx, pipeline.Request{Deployment: s.Deployment, Trigger: s.Actor})
	if next, err = s.Reader.NextManifest(ctx, s.Deployment); err == nil && next.Unfinished {
		err = fmt.Errorf("admission %d has not been published to the gates: %s", next.After.Seq, s.change.Result.Detail)
	}
	return err
}

// signer returns a given key that holds the role for t, under the policy's kid.
func (s *subject) signer(t trust.Type) (document.Signer, error) {
	for _, key := range s.Keys {
		kid, ok := s.policy.KeyID(t, key.Key())
		if ok && s.Revocations.CheckSigner(t, trust.Ref{Thumbprint: key.Key().Thumbprint()}) == nil {
			return named{key, kid}, nil
		}
	}
	return nil, refusef("no given key holds the role %s in trust policy version %d, unrevoked", t, s.policy.Version)
}

// named is a signer under another kid.
type named struct {
	document.Signer
	kid string
}

func (n named) Key() document.Key {
	key := n.Signer.Key()
	key.ID = n.kid
	return key
}

// among returns the given keys that are one of these.
func (o *Operator) among(keys []document.Key) []document.Signer {
	return slices.DeleteFunc(slices.Clone(o.Keys), func(k document.Signer) bool { return !trust.HasKey(keys, k.Key().Thumbprint()) })
}

func seal(ctx context.Context, key document.Signer, t trust.Type, body document.Schema) (pipeline.File, error) {
	if err := body.Check(); err != nil {
		return pipeline.File{}, refusef("the %s would be malformed: %w", t, err)
	}
	e, err := document.SealValue(ctx, key, body)
	if err != nil {
		return pipeline.File{}, err
	}
	return pipeline.File{Name: string(t), Data: e.Bytes()}, nil
}
