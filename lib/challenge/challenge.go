// Package challenge sends one challenge to a collector and returns its reply,
// within the trust policy's bounds on time and size.
package challenge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// Request is one challenge.
type Request struct {
	Policy      *trust.Readback
	Credentials *Credentials
	AgentID     string
	ReleaseID   string
	Nonce       string
	Gates       int // how many should answer, if known
}

// bytesPerGate is a little more than a usual token takes in a reply.
const bytesPerGate = 1100

// Why a challenge got no usable reply.
const (
	Unreachable = "collector_unreachable"
	Untrusted   = "collector_untrusted"
	Timeout     = "collection_timeout"
	BadStatus   = "collector_http_status"
	TooLarge    = "response_too_large"
	Malformed   = "malformed_response"
)

// Error is a failed collection. Its detail is safe to keep as evidence.
type Error struct {
	Reason string
	Detail string
}

func (e *Error) Error() string { return e.Detail }

func failure(reason, format string, args ...any) *Error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

// Reply is a collector's answer to one challenge.
type Reply struct {
	Body []byte // decoded
	readback.Remarks
}

// Send returns the collector's reply. It follows no redirect and reuses no
// connection, so the challenge goes to one place, once.
func Send(ctx context.Context, r Request) (*Reply, error) {
	transport, err := r.transport()
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	connect, read := r.Policy.ConnectTimeout.Duration(), r.Policy.ReadTimeout.Duration()
	connecting := time.AfterFunc(connect, func() {
		cancel(failure(Timeout, "no TLS connection to %s within connect_timeout_seconds (%s)", r.Policy.URL, connect))
	})
	defer connecting.Stop()
	// One deadline covers the whole reply, so dripping bytes cannot hold a run.
	reading := time.AfterFunc(connect+read, func() {
		cancel(failure(Timeout, "no whole reply from %s within read_timeout_seconds (%s)", r.Policy.URL, read))
	})
	defer reading.Stop()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		connecting.Stop()
		reading.Reset(read)
	}})

	reply, err := r.exchange(traced, transport)
	if ctx.Err() != nil { // a server that is hung up on may still end its reply cleanly
		return nil, context.Cause(ctx)
	}
	return reply, r.explain(err)
}

func (r Request) transport() (*http.Transport, error) {
	authorities, err := r.Policy.Authorities()
	if err != nil {
		return nil, err
	}
	identity, err := r.Credentials.Identity()
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS12,
			RootCAs:    authorities,
			// Go would send nothing to a server that lists other CAs, and hide the cause.
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil },
		},
	}, nil
}

func (r Request) exchange(ctx context.Context, transport http.RoundTripper) (*Reply, error) {
	query := url.Values{"agent_id": {r.AgentID}, "release_id": {r.ReleaseID}, "nonce": {r.Nonce}}
	target := strings.TrimRight(r.Policy.URL, "/") + readback.Path + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.Credentials.Token)
	request.Header.Set("Accept", "application/json")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, failure(BadStatus, "%s answered HTTP %d, not 200%s", r.Policy.URL, response.StatusCode, advice(response.StatusCode))
	}
	remarks, err := readback.ReadRemarks(response.Header)
	if err != nil {
		return nil, failure(Malformed, "the header %v", err)
	}
	remarks.NoteExpiry(readback.CollectorCertificate, PeerExpiry(response.TLS))

	// The transport has unzipped the body, so the cap is on decoded bytes.
	length, limit := response.ContentLength, r.Policy.MaxBytes
	var body bytes.Buffer
	if length < 0 {
		length = min(int64(r.Gates)*bytesPerGate, limit) // growing would hold a large reply twice
	}
	if length <= limit {
		body.Grow(int(length) + bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(response.Body, limit+1)); err != nil {
			return nil, err
		}
	}
	if max(length, int64(body.Len())) > limit {
		return nil, failure(TooLarge, "the reply is larger than response_max_bytes (%d); allow about %d a gate", limit, bytesPerGate)
	}
	return &Reply{body.Bytes(), remarks}, nil
}

func advice(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "; check the bearer token given to rollcall credentials set"
	case status/100 == 3:
		return "; redirects are not followed, so put the final URL in the trust policy"
	default:
		return ""
	}
}

func (r Request) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); explained || err == nil {
		return err
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure(Untrusted, "the certificate of %s fails against ca_bundle_pem: %s", r.Policy.URL, document.Clip(untrusted.Err.Error(), 300))
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "remote error" {
		return failure(Unreachable, "%s refused the handshake (%v); check the client certificate given to rollcall credentials set", r.Policy.URL, network.Err)
	} else if ok {
		return failure(Unreachable, "%s: %v", r.Policy.URL, network)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return failure(Unreachable, "%s closed the connection before its reply was whole", r.Policy.URL)
	}
	// Go's message quotes the peer's bytes, which may echo the bearer token.
	return failure(Malformed, "%s did not answer with well-formed HTTPS", r.Policy.URL)
}
