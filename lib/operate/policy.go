package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// Retire ends a deployment. No run follows, since there is nothing left to prove.
func (o *Operator) Retire(ctx context.Context, d document.Deployment) []Change {
	return o.each(ctx, []document.Deployment{d}, func(s *subject) error {
		if s.policy.Retired {
			return s.already(ctx, "retired already")
		}
		s.change.Detail = fmt.Sprintf("trust policy version %d retires it", s.policy.Version+1)
		return s.amend(ctx, func(p *trust.Policy) {
			// An expired policy would be refused.
			if soon := o.Reader.Clock().AddDate(0, 0, 1); p.ExpiresAt.Instant().Before(soon) {
				p.ExpiresAt = document.TimeOf(soon)
			}
			p.Retired = true
		})
	})
}

// amend submits the policy's next version.
func (s *subject) amend(ctx context.Context, edit func(*trust.Policy)) error {
	// What a removed root signed may be an attacker's, and must not get a good signature.
	if err := s.policy.CheckInForce(); err != nil {
		return &RefusedError{err}
	}
	roots, err := s.Reader.RootChain(ctx)
	if err != nil {
		return err
	}
	keys := s.among(roots.Current())
	if len(keys) == 0 {
		return errNoRoot
	}
	next := *s.policy
	next.Header, next.Version = author.NewHeader(trust.PolicySchema, s.Deployment, s.Reader.Clock()), next.Version+1
	edit(&next)
	file, err := seal(ctx, keys[0], trust.TypePolicy, &next)
	if err != nil {
		return err
	}
	return s.submit(ctx, file)
}

var errNoRoot = refusef("no given key is a current root")

// RotateContract moves every deployment to a new contract key: a root adds it to the
// policy, and a manifest key has the current contract published under it. With
// resume, or where keys come by deployment, the key is the store's newest.
func (o *Operator) RotateContract(ctx context.Context, resume bool) (document.Key, []Change, error) {
	deployments, err := o.Reader.Deployments(ctx)
	if maker, ok := o.Reader.ContractKeys.(port.KeyMaker); ok && !resume && err == nil {
		_, err = maker.Add()
	}
	if err != nil {
		return document.Key{}, nil, err
	}
	own, err := pipeline.PublicKeys(ctx, o.Reader.ContractKeys)
	if err != nil {
		return document.Key{}, nil, err
	}
	if len(own) == 1 {
		return document.Key{}, nil, refusef("the store has no new contract key; on a stack, deploy one more key generation first")
	}
	return own[len(own)-1], o.run(ctx, o.each(ctx, deployments, func(s *subject) error { return s.moveContract(ctx, own) })), nil
}

func (s *subject) moveContract(ctx context.Context, own []document.Key) error {
	key := own[len(own)-1]
	listed := func(k document.Key) bool { _, ok := s.policy.KeyID(trust.TypeContract, k); return ok }
	if s.change.Detail = "it does not use rollcall's contract key"; s.policy.Retired || !slices.ContainsFunc(own, listed) {
		return nil
	}
	var amended string
	if !listed(key) {
		if err := s.amend(ctx, func(p *trust.Policy) {
			p.Keys, p.Roles.Contract = withKey(p.Keys, p.Roles.Contract, key)
		}); err != nil {
			return fmt.Errorf("its policy does not list the new key: %w", err)
		}
		amended = fmt.Sprintf("trust policy version %d lists it; ", s.policy.Version+1)
	}
	s.change.Detail = "nothing is left to publish"
	if len(s.Releases) > 0 && trust.HasKey(own[:len(own)-1], s.Releases[0].Contract.Thumbprint) {
		err := s.Revocations.CheckSigner(trust.TypeManifest, s.Releases[0].Manifest.Ref)
		if err != nil {
			err = &RefusedError{err}
		} else {
			err = s.reissue(ctx, &s.Releases[0], 0, func(*trust.Manifest) {})
		}
		if err != nil {
			return fmt.Errorf("%sits contract is still under the old key: %w", amended, err)
		}
	}
	s.change.Detail = amended + s.change.Detail
	return nil
}
