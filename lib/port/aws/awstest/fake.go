package awstest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/rollcall/rollcall/localstack/server"
)

// Answer is the reply to the next call, which must be Call: an operation's name,
// or for S3 and SNS an HTTP method.
type Answer struct {
	Call   string
	Status int // 200 by default
	Header http.Header
	Body   string
	Lost   bool // the connection closes instead
}

// Call is a request that a Fake has answered.
type Call struct {
	*http.Request
	Text string // its body
}

// Fake is an endpoint that follows a script, for what LocalStack cannot do.
type Fake struct {
	server.Server
	Config sdk.Config

	mu     sync.Mutex
	script []Answer
	calls  []Call
}

// NewFake fails the test unless just the scripted calls are made, in order.
func NewFake(t testing.TB, script ...Answer) *Fake {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	f := &Fake{script: script}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := f.next(t, r)
		if answer.Lost {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), answer.Header)
		w.WriteHeader(cmp.Or(answer.Status, http.StatusOK))
		_, _ = io.WriteString(w, answer.Body) // the client may have read enough
	}))
	t.Cleanup(func() {
		if server.Close(); len(f.script) > 0 {
			t.Errorf("%s was never called", f.script[0].Call)
		}
	})
	f.Endpoint = server.URL
	f.Config = f.Server.Config()
	f.Config.Retryer = func() sdk.Retryer { return retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond) }
	return f
}

func (f *Fake) next(t testing.TB, r *http.Request) Answer {
	body, err := io.ReadAll(r.Body)
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, Call{r, string(body)})
	if call := cmp.Or(operation, r.Method); err != nil || len(f.script) == 0 || f.script[0].Call != call {
		t.Errorf("call %d, %s %s, is not in the script: %v", len(f.calls), call, r.URL, err)
		return Answer{Status: http.StatusTeapot}
	}
	answer := f.script[0]
	f.script = f.script[1:]
	return answer
}

// Call returns the call with that index.
func (f *Fake) Call(i int) Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[i]
}
