package challenge_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const maxBytes = 4096

func newRequest(t *testing.T, collector http.HandlerFunc) challenge.Request {
	policy := &trust.Readback{ConnectTimeout: 30, ReadTimeout: 30, MaxBytes: maxBytes}
	return challenge.Request{
		Policy: policy, Credentials: challengetest.Serve(t, policy, collector),
		AgentID: "team/a b", ReleaseID: "1+2&nonce=#é", Nonce: "n-1",
	}
}

func wantFailure(t *testing.T, r challenge.Request, reason, detail string) {
	t.Helper()
	body, err := challenge.Send(t.Context(), r)
	failure, ok := errors.AsType[*challenge.Error](err)
	if !ok || failure.Reason != reason || body != nil {
		t.Fatalf("got %+v and %#v, want %s", body, err, reason)
	}
	documenttest.WantText(t, failure.Detail, detail)
	if strings.Contains(failure.Detail, challengetest.Bearer) {
		t.Errorf("the bearer token is in %q", failure.Detail)
	}
}

func TestChallengeArrivesIntact(t *testing.T) {
	r := newRequest(t, func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		fmt.Fprintln(w, r.Method, r.URL.Path, r.TLS.PeerCertificates[0].Subject.CommonName, r.Header.Get("Authorization"),
			len(q), q["agent_id"], q["release_id"], q["nonce"])
	})
	r.Policy.URL += "/base/"
	documenttest.WantEqual(t, "what the collector saw", string(trusttest.Must(challenge.Send(t.Context(), r))(t).Body),
		"GET /base/v1/behavior-contract-readback verifier Bearer "+challengetest.Bearer+" 3 [team/a b] [1+2&nonce=#é] [n-1]\n")
}

func TestOnlyHTTP200IsAReply(t *testing.T) {
	for status, detail := range map[int]string{
		202: "HTTP 202", 204: "HTTP 204", 302: "redirects are not followed", 307: "redirects are not followed",
		401: "check the bearer token", 403: "check the bearer token", 503: "HTTP 503",
	} {
		var calls atomic.Int32
		wantFailure(t, newRequest(t, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			http.Redirect(w, r, "/"+challengetest.Bearer, status)
		}), challenge.BadStatus, detail)
		documenttest.WantEqual(t, "requests", calls.Load(), 1)
	}
}

func TestCapIsOnDecodedBytes(t *testing.T) {
	for name, send := range map[string]func(http.ResponseWriter, []byte){
		"with a length": func(w http.ResponseWriter, body []byte) {
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body)
		},
		"chunked": func(w http.ResponseWriter, body []byte) {
			_ = http.NewResponseController(w).Flush()
			_, _ = w.Write(body)
		},
		"gzip": func(w http.ResponseWriter, body []byte) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			_, _ = zip.Write(body)
			_ = zip.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			body := bytes.Repeat([]byte(" "), maxBytes)
			r := newRequest(t, func(w http.ResponseWriter, _ *http.Request) { send(w, body) })
			documenttest.WantEqual(t, "a reply at the cap", trusttest.Must(challenge.Send(t.Context(), r))(t).Body, body)
			r.Policy.MaxBytes--
			wantFailure(t, r, challenge.TooLarge, "response_max_bytes (4095)")
		})
	}
}

func TestOneDeadlineCoversTheWholeReply(t *testing.T) {
	for name, collector := range map[string]http.HandlerFunc{
		"late": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"dripping": func(w http.ResponseWriter, r *http.Request) {
			for drips := time.Tick(10 * time.Millisecond); r.Context().Err() == nil; <-drips {
				_, _ = w.Write([]byte(" "))
				_ = http.NewResponseController(w).Flush()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRequest(t, collector)
			r.Policy.ReadTimeout = 0.1
			wantFailure(t, r, challenge.Timeout, "read_timeout_seconds (100ms)")
		})
	}
}

func TestHandshakeHasItsOwnDeadline(t *testing.T) {
	silent := trusttest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer silent.Close()
	r := newRequest(t, http.NotFound)
	r.Policy.URL, r.Policy.ConnectTimeout = "https://"+silent.Addr().String(), 0.1
	wantFailure(t, r, challenge.Timeout, "connect_timeout_seconds (100ms)")
}

func TestBrokenRepliesAreNotQuoted(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, c := range [][3]string{
		{"ECHO\r\n\r\n", challenge.Malformed, "well-formed"},
		{ok + "ECHO\r\n\r\n", challenge.Malformed, "well-formed"},
		{ok + "Content-Length: ECHO\r\n\r\n", challenge.Malformed, "well-formed"},
		{ok + "Content-Encoding: gzip\r\n\r\nECHO", challenge.Malformed, "well-formed"},
		{ok + "Content-Length: 999\r\n\r\nECHO", challenge.Unreachable, "closed the connection"},
		{"HTTP/1.1 500 ECHO\r\n\r\n", challenge.BadStatus, "HTTP 500"},
		{"", challenge.Unreachable, "closed the connection"},
	} {
		wantFailure(t, newRequest(t, func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, strings.ReplaceAll(c[0], "ECHO", r.Header.Get("Authorization")))
				_ = conn.Close()
			}
		}), c[1], c[2])
	}
}

func TestBothSidesMustBeTrusted(t *testing.T) {
	r := newRequest(t, func(http.ResponseWriter, *http.Request) { t.Error("the challenge was delivered") })
	other, stranger := challengetest.NewAuthority(t)

	// The collector's alert races with its reset, so only the reason is certain.
	refused := r
	refused.Credentials = stranger
	wantFailure(t, refused, challenge.Unreachable, r.Policy.URL)

	r.Policy.CABundle = string(other.CertificatePEM)
	wantFailure(t, r, challenge.Untrusted, "fails against ca_bundle_pem")
}

func TestCancellationIsNoFaultOfTheCollector(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := challenge.Send(ctx, newRequest(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want context.Canceled", err)
	}
}
