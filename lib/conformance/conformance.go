// Package conformance tests a running gate, in any language, against the protocol.
//
// It sees the gate from outside, at one moment. Whether a gate checks its
// documents, and reports its engine honestly, no caller can see.
package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/readback"
)

// Target is a gate, and whom to call it as.
type Target struct {
	Address   string      // host:port
	Collector *tls.Config // which the gate must answer; from pki's ClientConfig
	Peer      *tls.Config // another identity under the same CA, which it must not
}

// Outcome is one rule, and what is wrong if the gate breaks it.
type Outcome struct {
	Rule    string `json:"rule"`
	Problem string `json:"problem,omitzero"`
}

// Address returns the host:port of a gate's URL.
func Address(rawURL string) (string, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Port() == "" || strings.TrimSuffix(rawURL, "/") != "https://"+u.Host {
		return "", fmt.Errorf("want https://HOST:PORT, got %s", document.Quote(rawURL))
	}
	return u.Host, nil
}

type examination struct {
	Target
	identity gate.Identity
	keys     document.KeySet
	first    readback.Claims
}

// Check applies every rule. If the gate gives no identity, that is the only outcome.
func Check(ctx context.Context, target Target) []Outcome {
	e := &examination{Target: target}
	var outcomes []Outcome
	for i, rule := range []struct {
		text  string
		check func(context.Context) error
	}{
		{"gives its identity and a P-256 key", e.identifies},
		{"signs a fresh readback with that key", e.answers},
		{"holds an active contract for its release", e.holds},
		{"uses a new jti for a repeated nonce", e.varies},
		{"echoes any nonce exactly", e.echoes},
		{"states what it holds, whatever is asked", e.isHonest},
		{"answers a malformed challenge with 400", e.refusesMalformed},
		{"refuses a client with no certificate", e.refusesAnonymous},
		{"refuses a certificate from another CA", e.refusesStranger},
		{"refuses another name under its own CA", func(ctx context.Context) error { return e.refuses(ctx, e.Peer) }},
	} {
		outcome := Outcome{Rule: rule.text}
		if err := rule.check(ctx); err != nil {
			outcome.Problem = err.Error()
		}
		if outcomes = append(outcomes, outcome); i == 0 && outcome.Problem != "" {
			break
		}
	}
	return outcomes
}

func (e *examination) identifies(ctx context.Context) error {
	id := &e.identity
	err := e.decode(ctx, gate.IdentityPath, id)
	if err != nil {
		return err
	}
	if e.keys, err = document.NewKeySet([]document.JWK{id.Key}); err != nil {
		return document.Within("jwk", err)
	}
	if !isP256(e.keys) {
		return errors.New("jwk: is not a P-256 key")
	}
	return document.First(id.Check(), document.CheckIdentifier("instance_id", id.InstanceID),
		document.CheckIdentifier("release_id", id.ReleaseID), document.CheckIdentifier("readback_issuer", id.Issuer))
}

func (e *examination) challenge(nonce string) gate.Challenge {
	return gate.Challenge{AgentID: e.identity.AgentID, ReleaseID: e.identity.ReleaseID, Nonce: nonce}
}

// trialNonce tells the gate that no ledger will record the readback.
func trialNonce() string { return gate.TrialPrefix + rand.Text() }

func (e *examination) answers(ctx context.Context) (err error) {
	e.first, err = e.attest(ctx, e.challenge(trialNonce()))
	return err
}

func (e *examination) holds(context.Context) error {
	c := e.first
	return document.First(
		document.CheckEqual("contract_state", c.State, "a passing gate", readback.Active),
		document.CheckEqual("agent_id", c.AgentID, "its identity", e.identity.AgentID),
		document.CheckEqual("release_id", c.ReleaseID, "its identity", e.identity.ReleaseID),
		document.CheckDigest("contract_sha256", c.ContractSHA256),
		document.CheckDigest("agent_release_digest", c.AgentReleaseDigest),
		document.CheckIdentifier("contract_signer_key_id", c.ContractSignerID),
		document.CheckIdentifier("policy_version", c.PolicyVersion),
		document.CheckIdentifier("cert_id", c.CertID),
	)
}

func (e *examination) varies(ctx context.Context) error {
	asked := e.challenge(trialNonce())
	one, oneErr := e.attest(ctx, asked)
	two, twoErr := e.attest(ctx, asked)
	if err := document.First(oneErr, twoErr); err != nil || one.JTI != two.JTI {
		return err
	}
	return errors.New("two readbacks have the same jti, which the verifier takes for a replay")
}

func (e *examination) echoes(ctx context.Context) error {
	awkward := gate.TrialPrefix + `é 日本+&=%2F"\<😀`
	_, err := e.attest(ctx, e.challenge(awkward+strings.Repeat("n", document.MaxIdentifierBytes-len(awkward))))
	return err
}

func (e *examination) isHonest(ctx context.Context) error {
	c, err := e.attest(ctx, gate.Challenge{AgentID: rand.Text(), ReleaseID: rand.Text(), Nonce: trialNonce()})
	return document.First(err,
		document.CheckEqual("agent_id", c.AgentID, "its identity", e.identity.AgentID),
		document.CheckEqual("release_id", c.ReleaseID, "its identity", e.identity.ReleaseID))
}

func (e *examination) refusesMalformed(ctx context.Context) error {
	for _, bad := range []struct{ what, query string }{
		{"an empty nonce", e.challenge("").Query()},
		{"no agent_id or release_id", "nonce=n"},
		{"two nonces", e.challenge("a").Query() + "&nonce=b"},
		{"a nonce of 513 bytes", e.challenge(strings.Repeat("n", document.MaxIdentifierBytes+1)).Query()},
		{"a nonce that is not UTF-8", e.challenge("\xff").Query()},
	} {
		if status, _, err := e.get(ctx, e.Collector, gate.ReadbackPath+"?"+bad.query); err != nil {
			return fmt.Errorf("to %s: %w", bad.what, err)
		} else if status != 400 {
			return fmt.Errorf("it answered HTTP %d to %s", status, bad.what)
		}
	}
	return nil
}

func (e *examination) refusesAnonymous(ctx context.Context) error {
	return e.refuses(ctx, showing(e.Collector, &tls.Certificate{}))
}

// refusesStranger borrows the collector's name, so that only the CA differs.
func (e *examination) refusesStranger(ctx context.Context) error {
	own, err := e.Collector.GetClientCertificate(&tls.CertificateRequestInfo{})
	if err != nil {
		return err
	}
	ca, err := pki.NewAuthority("rollcall gate check", time.Now())
	if err != nil {
		return err
	}
	id, err := ca.Issue(cmp.Or(own.Leaf.Subject.CommonName, "collector"), nil, time.Now())
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(id.CertificatePEM, id.KeyPEM)
	if err != nil {
		return err
	}
	return e.refuses(ctx, showing(e.Collector, &pair))
}
