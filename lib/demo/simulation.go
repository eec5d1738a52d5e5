package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// simulated is the trigger or submitter of every record that a Simulation makes.
const simulated = "simulation"

const day = 24 * time.Hour

// Simulation drives the real pipeline, with real keys and signatures, on a clock
// of its own. Only the gates and the network are pretended. After an error its
// steps do nothing.
type Simulation struct {
	Now time.Time
	Err error

	ctx         context.Context
	p           *pipeline.Pipeline
	root        *document.PrivateKey
	signer      document.Key
	keys        map[trust.Type]*document.PrivateKey
	authorities string
	credentials *challenge.Credentials
	sites       map[string]*Site // by the collector's URL
}

// Simulate takes over p's clock and collection. root is the key that p has pinned.
func Simulate(ctx context.Context, p *pipeline.Pipeline, root *document.PrivateKey, start time.Time) (*Simulation, error) {
	ca, err := pki.NewAuthority(simulated, start)
	if err != nil {
		return nil, err
	}
	id, issueErr := ca.Issue(author.VerifierName, nil, start)
	signers, err := pipeline.PublicKeys(ctx, p.ContractKeys)
	if err := document.First(issueErr, err); err != nil {
		return nil, err
	}
	s := &Simulation{
		Now: start, ctx: ctx, p: p, root: root, signer: signers[0], authorities: string(ca.CertificatePEM),
		credentials: &challenge.Credentials{Token: rand.Text(), CertificatePEM: string(id.CertificatePEM), KeyPEM: string(id.KeyPEM)},
		keys:        map[trust.Type]*document.PrivateKey{}, sites: map[string]*Site{},
	}
	for _, role := range []trust.Type{trust.TypeProfile, trust.TypeManifest, trust.TypeInventory, trust.TypeRevocation} {
		s.keys[role] = s.newKey(document.Ed25519, string(role)+"-1")
	}
	p.Clock = func() time.Time { return s.Now }
	p.Collect = func(_ context.Context, r challenge.Request) (*challenge.Reply, error) {
		return s.sites[r.Policy.URL].answer(r.Nonce)
	}
	return s, s.Err
}

func (s *Simulation) do(step func() error) {
	if s.Err == nil {
		s.Err = step()
	}
}

func (s *Simulation) newKey(algorithm document.Algorithm, kid string) (key *document.PrivateKey) {
	s.do(func() (err error) {
		key, err = document.GenerateKey(algorithm, kid)
		return err
	})
	return key
}

func (s *Simulation) sign(key *document.PrivateKey, body any) (file pipeline.File) {
	s.do(func() error {
		e, err := document.SealValue(s.ctx, key, body)
		if err == nil {
			file = pipeline.File{Name: e.Digest(), Data: e.Bytes()}
		}
		return err
	})
	return file
}

// submit insists on the outcome, so that a history cannot differ from its script.
func (s *Simulation) submit(want string, files ...pipeline.File) {
	s.do(func() error {
		outcomes, err := s.p.Submit(s.ctx, files, simulated)
		for _, o := range outcomes {
			if err == nil && o.Status != want {
				err = fmt.Errorf("the %s of %s was %s, not %s: %s", o.Type, o.Deployment, o.Status, want, o.Detail)
			}
		}
		return err
	})
}

// Deploy admits a deployment's policy, which asks for a run a day, and its inventory.
func (s *Simulation) Deploy(agent, environment string, gates ...string) *Site {
	d := document.Deployment{AgentID: agent, Environment: environment}
	site := &Site{s: s, Deployment: d, Gates: map[string]*Gate{}}
	inventory := &trust.Inventory{
		Header: author.NewHeader(trust.InventorySchema, d, s.Now), Version: 1, ExpiresAt: s.expiry(),
		Issuer: author.Issuer(d), Instances: map[string]trust.Instance{},
	}
	for _, name := range gates {
		key := s.newKey(document.P256, "")
		if s.Err != nil {
			return site
		}
		site.Gates[name], inventory.Instances[name] = &Gate{key: key}, trust.Instance{KeyIDs: []string{key.Key().ID}}
		inventory.JWKS.Keys = append(inventory.JWKS.Keys, key.Key().JWK())
	}
	policy := s.policy(d)
	s.sites[policy.Readback.URL] = site
	s.do(func() error { return s.p.SetCredentials(s.ctx, d, s.credentials) })
	s.submit(record.Admitted, s.sign(s.root, policy), s.sign(s.keys[trust.TypeInventory], inventory))
	return site
}

func (s *Simulation) policy(d document.Deployment) *trust.Policy {
	p := &trust.Policy{
		Header: author.NewHeader(trust.PolicySchema, d, s.Now), Version: 1, ExpiresAt: s.expiry(),
		Schedule: trust.Schedule{Interval: new(trust.Seconds(day.Seconds()))},
		Readback: trust.Readback{
			URL: "https://collector.invalid/" + d.ID(), CABundle: s.authorities,
			MaxAge: 60, ClockSkew: 5, ConnectTimeout: 5, ReadTimeout: 30, MaxBytes: 64 << 20,
		},
	}
	grant := func(key document.Key) []string {
		p.Keys = append(p.Keys, key.JWK())
		return []string{key.ID}
	}
	role := func(t trust.Type) []string { return grant(s.keys[t].Key()) }
	p.Roles = trust.Roles{
		Contract: grant(s.signer), Profile: role(trust.TypeProfile), Manifest: role(trust.TypeManifest),
		Inventory: role(trust.TypeInventory), Revocation: role(trust.TypeRevocation),
	}
	return p
}

func (s *Simulation) expiry() document.Time {
	return document.TimeOf(s.Now.Add(180 * day).Truncate(day))
}
