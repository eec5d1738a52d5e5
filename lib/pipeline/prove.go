package pipeline

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// prove reserves the nonces, collects and judges the readbacks, and consumes
// their JTIs, in that order. An idle deployment is challenged like any other, since
// only that can show a gate that its inventory denies.
func (r *run) prove(ctx context.Context) verdict {
	credentials, err := r.Credentials(ctx, r.request.Deployment)
	if err != nil {
		return r.uncollected(ctx, errorOf(ReasonCredentials, err))
	}
	r.noteExpiries(credentials)
	expected := r.expectations()
	if v, ok := r.reserve(ctx); !ok {
		return v
	}

	replies, failure := r.collect(ctx, credentials, expected.TokenLimit())
	if len(replies) == 0 {
		return r.uncollected(ctx, collectionFailed(failure))
	}
	findings := expected.Judge(replies...)
	r.record.Run.Problems, r.record.Run.Readbacks = findings.Problems, findings.Proofs
	status, reason := findings.Verdict()
	switch {
	case failure != nil && status != readback.Fail:
		return r.uncollected(ctx, collectionFailed(failure))
	case status == readback.Fail || len(findings.Missing) > 0:
		return verdict{status, reason, findings.Summary(len(expected.Names))}
	}
	if v, found := r.unaccounted(); found {
		return v
	}
	if r.state.Inventory.Idle {
		return verdict{readback.Insufficient, ReasonIdle, "the inventory says that the deployment is scaled to zero, and no gate answered"}
	}
	return r.consume(ctx)
}

// expectations plans one challenge for each active release, and holds each gate
// to the release that the inventory gives it.
func (r *run) expectations() *readback.Expected {
	current, inventory, policy := r.state.Releases[0].Manifest, r.state.Inventory, &r.state.Policy.Readback
	bindings := map[string]*readback.Binding{}
	for _, release := range r.state.Releases {
		bindings[release.Refs.ReleaseID] = release.Manifest.Binding()
	}
	for _, release := range r.state.Admission.Releases {
		if id := release.ReleaseID; bindings[id] != nil || current.CheckActive(id, r.now()) == nil {
			var nonce [32]byte
			rand.Read(nonce[:])
			r.record.Run.Challenges = append(r.record.Run.Challenges, record.Challenge{
				ReleaseID: id, Binding: bindings[id], Nonce: document.Base64URL.Encode(nonce[:]), Disposition: record.Unknown,
			})
		}
	}
	return &readback.Expected{
		Issuer: inventory.Issuer, Keys: inventory.KeySet(), Names: inventory.Names(),
		MaxAge: policy.MaxAge.Duration(), Skew: policy.ClockSkew.Duration(),
		Gate: func(name string) (readback.Gate, bool) {
			gate, ok := inventory.Instances[name]
			return readback.Gate{KeyIDs: gate.KeyIDs, Binding: bindings[r.state.Admission.HeldTo(gate).ReleaseID]}, ok
		},
	}
}

// collect sends the challenges at once, and returns the replies that it got and
// the first failure.
func (r *run) collect(ctx context.Context, credentials *challenge.Credentials, limit int) ([]*readback.Reply, error) {
	challenges := r.record.Run.Challenges
	replies, remarks, errs := make([]*readback.Reply, len(challenges)), make([]readback.Remarks, len(challenges)), make([]error, len(challenges))
	r.asked = r.now()
	fanout.All(len(challenges), func(i int) { replies[i], remarks[i], errs[i] = r.ask(ctx, challenges[i], credentials, limit) })
	failure := document.First(errs...)
	if failure == nil {
		r.noteRemarks(ctx, remarks)
	}
	replies = slices.DeleteFunc(replies, func(reply *readback.Reply) bool { return reply == nil })
	for _, reply := range replies {
		if r.heard.IsZero() || reply.ReceivedAt.Before(r.heard) {
			r.heard = reply.ReceivedAt
		}
	}
	return replies, failure
}

func (r *run) ask(ctx context.Context, c record.Challenge, credentials *challenge.Credentials, limit int) (*readback.Reply, readback.Remarks, error) {
	answer, err := r.Collect(ctx, challenge.Request{
		Policy: &r.state.Policy.Readback, Credentials: credentials,
		AgentID: r.request.AgentID, ReleaseID: c.ReleaseID, Nonce: c.Nonce, Gates: len(r.record.Run.Expected),
	})
	if err != nil {
		return nil, readback.Remarks{}, err
	}
	reply := &readback.Reply{Nonce: c.Nonce, ReceivedAt: r.now()}
	if err := reply.Read(answer.Body, limit); err != nil {
		return nil, readback.Remarks{}, &challenge.Error{Reason: challenge.Malformed, Detail: err.Error()}
	}
	return reply, answer.Remarks, nil
}

func collectionFailed(err error) verdict {
	if failure, ok := errors.AsType[*challenge.Error](err); ok {
		return errorOf(failure.Reason, err)
	}
	return errorOf(challenge.Unreachable, fmt.Errorf("collecting readbacks: %w", err))
}

func (r *run) noteExpiries(credentials *challenge.Credentials) {
	release := r.state.Releases[0]
	expires := map[string]document.Time{
		string(trust.TypePolicy): r.state.Policy.ExpiresAt, string(trust.TypeInventory): r.state.Inventory.ExpiresAt,
		string(trust.TypeContract): release.Contract.ExpiresAt,
	}
	if release.Goal != nil {
		expires[string(trust.TypeGoal)] = release.Goal.ExpiresAt
	}
	if release.Evaluation != nil {
		maps.Copy(expires, release.Evaluation.Lapses())
	}
	if identity, err := credentials.Identity(); err == nil {
		expires["client_certificate"] = document.TimeOf(identity.Leaf.NotAfter)
	}
	r.record.Run.Expires = expires
}
