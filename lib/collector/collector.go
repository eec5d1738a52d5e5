// Package collector is the spec's control plane. It passes a verifier's challenge
// to every gate that it can find, and returns their readbacks.
//
//	GET /v1/behavior-contract-readback?agent_id=A&release_id=R&nonce=N
//	Authorization: Bearer ...
//
//	200 {"readback_jwts": [...]}   whatever gates answered in time
//	400                            a malformed challenge
//	401, 403                       no good bearer token; no client certificate
//	404                            an agent that this collector does not serve
//	429                            too many challenges
//	502                            the gates could not be found
//
// The headers of a 200 list the addresses that were silent, and sum up the gates'
// format levels and certificates: see [readback.Remarks].
//
// A collector keeps no state and judges no token. It can withhold a proof, which
// the verifier sees as a missing gate, but cannot forge one. Package gate
// describes what it asks of gates.
package collector

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/throttle"
)

// Config says whom a collector serves and how it reaches gates.
type Config struct {
	Token  string            // the verifier's bearer token
	Agents map[string]Finder // by agent_id
	TLS    *tls.Config       // towards gates, as from pki's ClientConfig

	// The rest is optional.

	// Deadline covers finding and asking the gates. Keep it below the trust
	// policy's read_timeout_seconds. The default grows with the number of gates.
	Deadline    time.Duration
	Concurrency int          // connections open for one challenge; default 512
	Logger      *slog.Logger // default slog.Default()
}

func (c *Config) check() error {
	switch {
	case len(c.Agents) == 0:
		return errors.New("it serves no agent")
	case c.TLS == nil || len(c.TLS.Certificates) == 0 && c.TLS.GetClientCertificate == nil:
		return errors.New("it has no client certificate to show to gates")
	case c.Deadline < 0 || c.Concurrency < 0:
		return errors.New("its deadline or concurrency is negative")
	}
	for agent, finder := range c.Agents {
		if finder == nil {
			return fmt.Errorf("it has no way to find the gates of %s", document.Quote(agent))
		}
	}
	return challenge.CheckToken(c.Token)
}

type collector struct {
	Config
	token     [sha256.Size]byte
	transport *http.Transport
	limit     *throttle.Limit
}

// New returns the handler for readback.Path. It answers only clients whose
// certificate the server has verified; pki's ServerConfig says which those are.
func New(config Config) (http.Handler, error) {
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("configuring the collector: %w", err)
	}
	config.Agents = maps.Clone(config.Agents)
	config.Concurrency = cmp.Or(config.Concurrency, 512)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &collector{config, sha256.Sum256([]byte(config.Token)), newTransport(config.TLS), throttle.New(500, 256)}
	mux := http.NewServeMux()
	mux.Handle(readback.Path, gate.Route(c.serve))
	return mux, nil
}

func (c *collector) serve(r *http.Request) (body any, status int, err error) {
	if c.authorized(r) {
		body, status, err = gate.Route(c.collect).Within(c.limit)(r)
	} else {
		status, err = http.StatusUnauthorized, errors.New("the bearer token is missing or wrong")
	}
	if err != nil {
		c.Logger.WarnContext(r.Context(), "challenge failed", "client", r.RemoteAddr, "status", status, "error", err)
	}
	return body, status, err
}

// Each gate costs a TLS handshake: about 1 ms, with both its ends on two cores. The
// longest deadline is within the read_timeout_seconds of a new policy.
const (
	shortestDeadline = 4 * time.Second
	deadlinePerGate  = 2 * time.Millisecond
	longestDeadline  = 25 * time.Second
)

func within(ctx context.Context, deadline time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, deadline, fmt.Errorf("no answer within the deadline of %s", deadline))
}

func (c *collector) collect(r *http.Request) (any, int, error) {
	asked, err := gate.ParseChallenge(r.URL.RawQuery)
	if err != nil {
		return nil, http.StatusBadRequest, err
	}
	finder, served := c.Agents[asked.AgentID]
	if !served {
		return nil, http.StatusNotFound, fmt.Errorf("this collector does not serve the agent %s", document.Quote(asked.AgentID))
	}
	ctx, cancel := within(r.Context(), cmp.Or(c.Deadline, longestDeadline))
	defer cancel()
	addresses, err := finder.Find(ctx)
	if err != nil {
		return nil, http.StatusBadGateway, fmt.Errorf("finding the gates of %s: %w", document.Quote(asked.AgentID), err)
	}
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	ctx, cancel = within(ctx, cmp.Or(c.Deadline, shortestDeadline+time.Duration(len(addresses))*deadlinePerGate))
	defer cancel()
	return c.gather(ctx, asked, addresses), http.StatusOK, nil
}

// authorized compares digests, so that its time hides the token's length too.
func (c *collector) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	offered := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(offered[:], c.token[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// gather asks the addresses, which are in order, and sums up the gates' remarks.
func (c *collector) gather(ctx context.Context, asked gate.Challenge, addresses []string) gate.Remarked {
	answers, query := make([]answer, len(addresses)), asked.Query()
	failures := fanOut(ctx, len(addresses), c.Concurrency, func(ctx context.Context, i int) (err error) {
		answers[i], err = ask(ctx, c.transport, addresses[i], query)
		return err
	})

	log := c.Logger.With("agent_id", asked.AgentID, "release_id", asked.ReleaseID)
	tokens, heard := make([]string, 0, len(answers)), map[string]bool{}
	remarks := readback.Remarks{Silent: []string{}}
	for i, answer := range answers {
		if failures[i] != nil {
			log.WarnContext(ctx, "gate failed", "address", addresses[i], "error", failures[i])
			remarks.NoteSilence(addresses[i])
			continue
		}
		remarks.NoteGateFormat(answer.Format)
		for what, when := range answer.Expires {
			remarks.NoteExpiry(what, when)
		}
		// One process at two addresses must not look like a duplicate instance.
		if answer.ProcessID == "" || !heard[answer.ProcessID] {
			tokens, heard[answer.ProcessID] = append(tokens, answer.Token), true
		}
	}
	log.InfoContext(ctx, "collected", "addresses", len(addresses), "readbacks", len(tokens))
	return gate.Remarked{Body: readback.ReplyBody{Tokens: tokens}, Remarks: remarks}
}
