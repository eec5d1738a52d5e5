//go:build stack

package localstack

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/rollcall/rollcall/localstack/server"
)

// proxy stands before the endpoint, keeps every call, and refuses what IAM would.
type proxy struct {
	url   string
	roles sync.Map // the functions' names, by their access keys

	mu        sync.Mutex
	access    *access
	calls     []*call
	forbidden []string
	deploying bool                         // the policies are changing
	deferred  []*call                      // what the old ones would have refused meanwhile
	before    func(*call) (loseReply bool) // may also hold a call up
}

func (s *stack) startProxy(t testing.TB) {
	s.proxy.access = &access{}
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the caller has gone
		}
		var admin sdk.Config
		s.proxy.change(func() { admin = s.admin })
		c, err := s.parse(r, body)
		if err == nil {
			c.who, err = s.caller(admin, c.who)
		}
		if err != nil {
			t.Error(err)
			return
		}
		if !s.proxy.allows(c) {
			deny(w, c)
			return
		}
		lose := s.proxy.consult(c)
		// A call that has been made takes effect, even if its caller dies.
		out, host := r.Clone(context.WithoutCancel(r.Context())), strings.TrimPrefix(*admin.BaseEndpoint, "http://")
		out.URL.Scheme, out.URL.Host, out.Host, out.RequestURI = "http", host, host, ""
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
	t.Cleanup(front.Close)
	s.proxy.url = front.URL
}

// caller names whoever has an access key. A person's key is the name itself, and a function has its role's from STS.
func (s *stack) caller(cfg sdk.Config, key string) (string, error) {
	if key != strings.ToUpper(key) {
		return key, nil
	}
	if name, known := s.proxy.roles.Load(key); known {
		return fmt.Sprint(name), nil
	}
	cfg.Credentials = credentials.NewStaticCredentialsProvider(key, "testing", "")
	identity, err := sts.NewFromConfig(cfg).GetCallerIdentity(context.Background(), nil)
	if err != nil {
		return "", err
	}
	_, role, _ := strings.Cut(*identity.Arn, "assumed-role/"+s.name+"-")
	s.proxy.roles.Store(key, nameBefore("Role", role))
	return nameBefore("Role", role), nil
}

func (p *proxy) consult(c *call) bool {
	p.mu.Lock()
	before := p.before
	p.mu.Unlock()
	return before != nil && before(c)
}

// allows judges a call by the policies of the moment. During a deployment either
// the old policies or the new may allow it, so enforce has the last word.
func (p *proxy) allows(c *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	refusal := p.access.refusal(c)
	switch {
	case refusal == "":
	case p.deploying:
		p.deferred = append(p.deferred, &call{who: c.who, requests: slices.Clone(c.requests)})
	default:
		p.forbidden = append(p.forbidden, refusal)
		return false
	}
	return true
}

// enforce puts new policies in force.
func (p *proxy) enforce(a *access) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.deferred {
		if refusal := a.refusal(c); refusal != "" {
			p.forbidden = append(p.forbidden, refusal+" during a deployment")
		}
	}
	p.access, p.deploying, p.deferred = a, false, nil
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
	cfg := server.Server{Endpoint: p.url}.Config()
	cfg.Credentials = credentials.NewStaticCredentialsProvider(who, "testing", "")
	return cfg
}

// env is the same for another process. It passes on nothing of the user's.
func (p *proxy) env(who string) []string {
	return append(server.Server{Endpoint: p.url}.Env(), "AWS_ACCESS_KEY_ID="+who)
}
