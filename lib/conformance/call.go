package conformance

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
)

// A collector's default deadline, and a scaffolded policy's age and skew.
const (
	timeout = 4 * time.Second
	maxAge  = time.Minute
	skew    = 10 * time.Second
)

func (e *examination) get(ctx context.Context, as *tls.Config, path string) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+e.Address+path, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := (&http.Transport{TLSClientConfig: as, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, readback.MaxTokenBytes+1<<10))
	return response.StatusCode, body, err
}

func (e *examination) decode(ctx context.Context, path string, into any) error {
	status, body, err := e.get(ctx, e.Collector, path)
	if err != nil {
		return err
	} else if status != http.StatusOK {
		return fmt.Errorf("it answered HTTP %d, not 200", status)
	}
	return document.Decode(body, into)
}

// attest challenges the gate, and holds the token to the verifier's own rules.
func (e *examination) attest(ctx context.Context, asked gate.Challenge) (readback.Claims, error) {
	var answer gate.Answer
	if err := e.decode(ctx, gate.ReadbackPath+"?"+asked.Query(), &answer); err != nil {
		return readback.Claims{}, err
	}
	reply := &readback.Reply{Nonce: asked.Nonce, ReceivedAt: time.Now()}
	token, tokenErr := readback.ParseToken([]byte(answer.Token))
	body, err := document.Canonical(readback.ReplyBody{Tokens: []string{answer.Token}})
	if err := document.First(tokenErr, err, reply.Read(body, 1)); err != nil {
		return token.Claims, err
	}
	expected := readback.Expected{
		Issuer: e.identity.Issuer, Keys: e.keys, Names: []string{e.identity.InstanceID}, MaxAge: maxAge, Skew: skew,
		Gate: func(name string) (readback.Gate, bool) {
			return readback.Gate{KeyIDs: slices.Collect(maps.Keys(e.keys)), Binding: &token.Claims.Binding}, name == e.identity.InstanceID
		},
	}
	if invalid := expected.Judge(reply).Invalid; len(invalid) > 0 {
		return token.Claims, fmt.Errorf("%s: %s", invalid[0].Reason, invalid[0].Detail)
	}
	return token.Claims, nil
}

// refuses ends with a call as the collector, lest a gate that has died pass.
func (e *examination) refuses(ctx context.Context, as *tls.Config) error {
	for _, path := range []string{gate.IdentityPath, gate.ReadbackPath + "?" + e.challenge(trialNonce()).Query()} {
		if status, _, _ := e.get(ctx, as, path); status != 0 && status != http.StatusUnauthorized && status != http.StatusForbidden {
			return fmt.Errorf("it answered HTTP %d; want a failed handshake, 401 or 403", status)
		}
	}
	return e.decode(ctx, gate.IdentityPath, new(gate.Identity))
}

func showing(config *tls.Config, certificate *tls.Certificate) *tls.Config {
	config = config.Clone()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	return config
}

func isP256(keys document.KeySet) (ok bool) {
	for _, key := range keys {
		_, ok = key.Public().(*ecdsa.PublicKey)
	}
	return ok
}
