package awstest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
)

// Lambda answers what doctor asks of Lambda's API, for a stack whose functions a test runs itself.
type Lambda struct {
	Env string // the variable that leads a process here

	mu       sync.Mutex
	disabled string
	quota    int
}

// NewLambda has every mapping enabled with a cap of three, and a new account's quota.
func NewLambda(t testing.TB) *Lambda {
	l := &Lambda{quota: 10}
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.Env = "AWS_ENDPOINT_URL_LAMBDA=" + server.URL
	return l
}

// Set disables the mapping of the queue with that URL, if any, and changes the quota.
func (l *Lambda) Set(disabledQueue string, quota int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disabled, l.quota = path.Base(disabledQueue), quota
}

func (l *Lambda) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch path.Base(r.URL.Path) {
	case "account-settings":
		_, _ = fmt.Fprintf(w, `{"AccountLimit":{"UnreservedConcurrentExecutions":%d}}`, l.quota)
	case "event-source-mappings":
		source := r.URL.Query().Get("EventSourceArn")
		queue, state := source[strings.LastIndex(source, ":")+1:], "Enabled"
		if queue == l.disabled {
			state = "Disabled"
		}
		_, _ = fmt.Fprintf(w, `{"EventSourceMappings":[{"UUID":%q,"State":%q,"ScalingConfig":{"MaximumConcurrency":3}}]}`, queue, state) //nolint:gosec // only the SDK reads it
	default:
		http.NotFound(w, r)
	}
}
