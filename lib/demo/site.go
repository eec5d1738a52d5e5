package demo

import (
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Site is one simulated deployment.
type Site struct {
	document.Deployment
	Gates       map[string]*Gate
	Unreachable bool // its collector gives no answer

	s        *Simulation
	binding  readback.Binding
	releases [][]pipeline.File
}

// Gate is one simulated gate.
type Gate struct {
	Down   bool // it gives no readback
	Replay bool // its readback answers another challenge

	key   *document.PrivateKey
	holds readback.Binding
}

// Release publishes a contract, and rolls it out to all gates but those missed.
func (site *Site) Release(id string, capabilities contract.Capabilities, critical []string, missed ...string) {
	s := site.s
	digest := func(what string) string { return document.Digest([]byte(site.AgentID + what)) }
	profile := &contract.Profile{
		SchemaVersion: contract.ProfileSchema, ProfileVersion: id, AgentID: site.AgentID, Issuer: "capability-authority",
		IssuedAt: document.TimeOf(s.Now), ExpiresAt: s.expiry(), Capabilities: capabilities, CriticalOperations: critical,
		Release: contract.Release{
			ReleaseID: id, PolicyVersion: "rules-7", CertID: site.AgentID + "-cert",
			AgentReleaseDigest: digest(id), AuthorityEnvelopeSHA256: digest("authority"), GoalManifestSHA256: digest("goal"),
		},
	}
	s.do(func() error {
		draft, err := author.DraftOf(profile)
		if err != nil {
			return err
		}
		m, err := author.NewManifest(draft, site.Environment, s.Now)
		if err != nil {
			return err
		}
		m.Version, m.ContractSignerID = int64(len(site.releases)+1), s.signer.ID
		m.Provenance = trust.Provenance{Approver: "release-review", Commit: digest(id)[:40]}
		files := []pipeline.File{s.sign(s.keys[trust.TypeManifest], m), s.sign(s.keys[trust.TypeProfile], profile)}
		site.binding, site.releases = *m.Binding(), append(site.releases, files)
		s.submit(record.Admitted, files...)
		return s.Err
	})
	site.roll(missed...)
}

// roll brings all gates but those missed to the current release.
func (site *Site) roll(missed ...string) {
	for name, g := range site.Gates {
		if !slices.Contains(missed, name) {
			g.holds = site.binding
		}
	}
}

// resubmit offers the first release again, and is refused.
func (site *Site) resubmit() {
	if site.s.Err == nil {
		site.s.submit(record.Refused, site.releases[0]...)
	}
}

// Revoke revokes the current contract.
func (site *Site) Revoke(reason string) {
	s := site.s
	s.submit(record.Admitted, s.sign(s.keys[trust.TypeRevocation], &trust.Revocation{
		Header: author.NewHeader(trust.RevocationSchema, site.Deployment, s.Now),
		Reason: reason, Contracts: []string{site.binding.ContractSHA256},
	}))
}

// Verify makes one run, and insists on its verdict.
func (site *Site) Verify(want readback.Status) {
	site.s.do(func() error { return site.verify(want) })
}

func (site *Site) verify(want readback.Status) error {
	if r := site.s.p.Verify(site.s.ctx, pipeline.Request{Deployment: site.Deployment, Trigger: simulated}); r.Status != want {
		return fmt.Errorf("a run of %s gave %s, not %s: %s: %s", site.Deployment, r.Status, want, r.Reason, r.Detail)
	}
	return nil
}

// answer plays the collector and its gates.
func (site *Site) answer(nonce string) (*challenge.Reply, error) {
	if site.Unreachable {
		return nil, &challenge.Error{Reason: challenge.Unreachable, Detail: "the collector refused the connection"}
	}
	var reply readback.ReplyBody
	now := site.s.Now.Unix()
	for name, g := range site.Gates {
		if g.Down {
			continue
		}
		claims := readback.Claims{
			Issuer: author.Issuer(site.Deployment), Instance: name, JTI: rand.Text(), Nonce: nonce,
			IssuedAt: now, NotBefore: now, ExpiresAt: now + 60, Binding: g.holds, State: readback.Active,
		}
		if g.Replay {
			claims.Nonce = rand.Text()
		}
		token, err := readback.Sign(g.key, claims)
		if err != nil {
			return nil, err
		}
		reply.Tokens = append(reply.Tokens, token)
	}
	body, err := document.Canonical(reply)
	return &challenge.Reply{Body: body}, err
}
