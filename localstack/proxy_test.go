//go:build stack

package localstack

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/localstack/moto"
)

// proxy stands before the endpoint, keeps every call, and refuses what IAM would.
type proxy struct {
	url    string
	lambda string // the variable that leads to a fake of Lambda's API

	mu        sync.Mutex
	access    *access
	calls     []*call
	forbidden []string
	before    func(*call) (loseReply bool) // may also hold a call up
}

func (s *stack) startProxy(t testing.TB, endpoint string) {
	target := must(url.Parse(endpoint))(t)
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the caller has gone
		}
		c, err := s.parse(r, body)
		if err != nil {
			t.Error(err)
			return
		}
		if !s.proxy.allows(c) {
			deny(w, c)
			return
		}
		lose := s.proxy.consult(c)
		out := r.Clone(r.Context())
		out.URL.Scheme, out.URL.Host, out.Host, out.RequestURI = target.Scheme, target.Host, target.Host, ""
		out.Body = io.NopCloser(bytes.NewReader(body))
		if len(body) == 0 {
			out.Body = nil
		}
		reply, err := transport.RoundTrip(out)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer reply.Body.Close()
		answer, err := io.ReadAll(reply.Body)
		if c.answered(reply.StatusCode, len(answer)); reply.StatusCode == http.StatusNotFound && !s.proxy.allows(c) {
			deny(w, c)
			return
		}
		if s.proxy.change(func() { s.proxy.calls = append(s.proxy.calls, c) }); lose || err != nil {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.StatusCode)
		_, _ = w.Write(answer)
	}))
	t.Cleanup(server.Close)
	s.proxy.url, s.proxy.lambda = server.URL, awstest.NewLambda(t).Env
}

func (p *proxy) consult(c *call) bool {
	p.mu.Lock()
	before := p.before
	p.mu.Unlock()
	return before != nil && before(c)
}

// allows judges a call by the policies of the moment.
func (p *proxy) allows(c *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range c.requests {
		if !p.access.allows(c.who, r) {
			p.forbidden = append(p.forbidden, fmt.Sprintf("%s may not %s on %s %v", c.who, r.action, r.resource, r.context))
			return false
		}
	}
	return true
}

func deny(w http.ResponseWriter, c *call) {
	body := `{"__type":"AccessDeniedException"}`
	if strings.HasPrefix(c.operation, "s3:") {
		body = "<Error><Code>AccessDenied</Code></Error>"
	}
	http.Error(w, body, http.StatusForbidden)
}

// refusedIn returns the calls that were refused during do, which are then no fault.
func (p *proxy) refusedIn(do func()) (refused []string) {
	var before int
	p.change(func() { before = len(p.forbidden) })
	do()
	p.change(func() { p.forbidden, refused = slices.Clip(p.forbidden[:before]), p.forbidden[before:] })
	return refused
}

func (p *proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}

// intercept applies before to every call until the test ends.
func (p *proxy) intercept(t testing.TB, before func(*call) (loseReply bool)) {
	p.change(func() { p.before = before })
	t.Cleanup(func() { p.change(func() { p.before = nil }) })
}

// watch returns a function that gives the calls answered since now.
func (p *proxy) watch() func() []*call {
	start := len(p.all())
	return func() []*call { return p.all()[start:] }
}

func (p *proxy) all() (calls []*call) {
	p.change(func() { calls = slices.Clone(p.calls) })
	return calls
}

// matching returns the calls of an operation whose key or body holds all the parts.
func matching(calls []*call, operation string, parts ...string) []*call {
	return slices.DeleteFunc(slices.Clone(calls), func(c *call) bool {
		return c.operation != operation || slices.ContainsFunc(parts, func(part string) bool {
			return !strings.Contains(c.key, part) && !bytes.Contains(c.body, []byte(part))
		})
	})
}

// barrier returns a function that holds its callers until n have come.
func barrier(t testing.TB, n int64) func() {
	var arrived atomic.Int64
	open := make(chan struct{})
	return func() {
		if arrived.Add(1) == n {
			close(open)
		}
		select {
		case <-open:
		case <-t.Context().Done():
		}
	}
}

// config is for a client in this process that calls as who.
func (p *proxy) config(who string) sdk.Config {
	cfg := moto.Server{Endpoint: p.url}.Config()
	cfg.Credentials = credentials.NewStaticCredentialsProvider(who, "testing", "")
	return cfg
}

// env is the same for another process. It passes on nothing of the user's.
func (p *proxy) env(who string) []string {
	return append(moto.Server{Endpoint: p.url}.Env(), "AWS_ACCESS_KEY_ID="+who, p.lambda)
}
