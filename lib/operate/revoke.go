package operate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Revocation says what to revoke.
type Revocation struct {
	Reason    string
	Contracts []string
	Current   bool     // the contract of the deployment's current release
	All       bool     // that one, and those of the releases whose overlap has not ended
	Releases  []string // the contracts of these releases, active or not
	Keys      []string // kids or thumbprints
}

// NamesContracts reports whether r revokes more than keys.
func (r Revocation) NamesContracts() bool {
	return r.Current || r.All || len(r.Contracts)+len(r.Releases) > 0
}

// Remaining is what gates may still run after a revocation.
type Remaining struct {
	Active []pipeline.ReleaseGates `json:"still_active,omitzero"`

	// Unchecked says why Active may be incomplete.
	Unchecked string `json:"still_active_unknown,omitzero"`
}

// Revoke revokes contracts and keys in one deployment.
func (o *Operator) Revoke(ctx context.Context, d document.Deployment, r Revocation) []Change {
	return o.run(ctx, o.each(ctx, []document.Deployment{d}, func(s *subject) error {
		contracts, err := s.contracts(ctx, r)
		if err != nil {
			return err
		}
		thumbprints, unknown, err := s.Resolve(o.Reader.Source(ctx), r.Keys)
		if err == nil && len(unknown) > 0 {
			err = refusef("no policy or inventory of %s has listed the key %s", d, document.Quote(unknown[0]))
		}
		if err != nil {
			return err
		}
		if err := s.revoke(ctx, r.Reason, contracts, thumbprints); err != nil || !r.NamesContracts() {
			return err
		}
		for _, id := range r.Releases {
			stopped := slices.ContainsFunc(s.change.Stops, func(stop pipeline.ReleaseGates) bool { return stop.ReleaseID == id })
			if s.change.Status == record.Admitted && s.change.Unknown == "" && !stopped {
				s.change.Detail += "; release " + id + " was no longer active"
			}
		}
		s.change.Remaining = &Remaining{}
		if s.change.Active, err = o.Reader.Active(ctx, d); err != nil {
			s.change.Unchecked = err.Error()
		}
		return nil
	}))
}

// contracts returns the digests of the contracts that r names.
func (s *subject) contracts(ctx context.Context, r Revocation) ([]string, error) {
	digests := slices.Clone(r.Contracts)
	for _, digest := range digests {
		if err := s.checkOwn(ctx, digest); err != nil {
			return nil, err
		}
	}
	for _, id := range r.Releases {
		release, err := s.find(ctx, id)
		if err != nil {
			return nil, err
		}
		digests = append(digests, release.Contract.SHA256)
	}
	if r.Current || r.All {
		if len(s.Releases) == 0 {
			return nil, refusef("%s has no release", s.Deployment)
		}
		digests = append(digests, s.Releases[0].Contract.SHA256)
	}
	if r.All {
		activity, err := s.Reader.Activity(ctx, s.Admission)
		if err != nil {
			return nil, err
		}
		// A release that only a policy has stopped is revoked too, since the next policy may restore it.
		for _, v := range activity.Releases {
			if !v.Ended {
				digests = append(digests, v.Contract.SHA256)
			}
		}
	}
	return digests, nil
}

// checkOwn refuses a mistyped digest or agent, which would be admitted and leave
// the real contract in force.
func (s *subject) checkOwn(ctx context.Context, digest string) error {
	data, err := s.Reader.Contract(ctx, digest, "")
	if errors.Is(err, port.ErrNotFound) {
		return refusef("no contract %s is published", digest)
	} else if err != nil {
		return err
	}
	c, err := document.ParsePayload[contract.Contract](data)
	if err == nil && c.AgentID != s.AgentID {
		return refusef("contract %s is of the agent %s; revoke it there", digest, document.Quote(c.AgentID))
	}
	return err
}

// RevokeEverywhere revokes keys in every deployment that has ever listed one of
// them, under any kid. The other deployments are not in the result.
func (o *Operator) RevokeEverywhere(ctx context.Context, reason string, keys []string) ([]Change, error) {
	deployments, err := o.Reader.Deployments(ctx)
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, name := range keys {
		thumbprint, err := o.identify(ctx, deployments, name)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, thumbprint)
	}
	changes := o.each(ctx, deployments, func(s *subject) error {
		listed, _, err := s.Resolve(o.Reader.Source(ctx), wanted)
		if listed = slices.DeleteFunc(listed, func(t string) bool { return !slices.Contains(wanted, t) }); err != nil || len(listed) == 0 {
			return err
		}
		return s.revoke(ctx, reason, nil, listed)
	})
	return o.run(ctx, slices.DeleteFunc(changes, func(c Change) bool { return c.Detail == "" })), nil
}

// identify finds the one key that a name stands for. Each deployment has its own
// kids, so the same kid elsewhere may be an innocent key's.
func (o *Operator) identify(ctx context.Context, deployments []document.Deployment, name string) (string, error) {
	var mu sync.Mutex
	var found []string
	changes := o.each(ctx, deployments, func(s *subject) error {
		thumbprints, _, err := s.Resolve(o.Reader.Source(ctx), []string{name})
		mu.Lock()
		defer mu.Unlock()
		found = append(found, thumbprints...)
		return err
	})
	switch found = slices.Compact(slices.Sorted(slices.Values(found))); {
	case slices.Contains(found, name):
		return name, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", refusef("%s names %d different keys; give the public key's file, or one deployment", document.Quote(name), len(found))
	}
	return "", document.First(firstError(changes), refusef("no policy or inventory has listed the key %s", document.Quote(name)))
}

func firstError(changes []Change) error {
	for _, c := range changes {
		if c.Err != nil {
			return document.Within(c.String(), c.Err)
		}
	}
	return nil
}

// revoke names keys by thumbprint, which no later document can give to another key.
func (s *subject) revoke(ctx context.Context, reason string, contracts, thumbprints []string) error {
	body := &trust.Revocation{Header: author.NewHeader(trust.RevocationSchema, s.Deployment, s.Reader.Clock()), Reason: reason}
	// To the millisecond, so that a repeat is never the very document that a policy has voided.
	body.IssuedAt = document.TimeOf(s.Reader.Clock().Add(-author.Backdating))
	var named []string
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(contracts))) {
		if s.Revocations.CheckContract(digest) == nil {
			body.Contracts, named = append(body.Contracts, digest), append(named, "contract "+digest)
		}
	}
	for _, thumbprint := range thumbprints {
		if s.Revocations.CheckSigner(trust.TypeRevocation, trust.Ref{Thumbprint: thumbprint}) == nil {
			body.KeyIDs, named = append(body.KeyIDs, thumbprint), append(named, "key "+thumbprint)
		}
	}
	if named == nil {
		return s.already(ctx, "revoked already")
	}
	key, err := s.signer(trust.TypeRevocation)
	if err != nil {
		return err
	}
	file, err := seal(ctx, key, trust.TypeRevocation, body)
	if err != nil {
		return err
	}
	s.change.Detail = "revoked " + strings.Join(named, ", ")
	return s.submit(ctx, file)
}
