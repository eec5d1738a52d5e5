//go:build bench

package bench

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/query/querytest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/server"
)

const latency = 10 * time.Millisecond

// cloud answers the AWS calls of a run from memory, each after the same latency.
// LocalStack is too slow to time, and one call of a port can be many of AWS's.
type cloud struct {
	*querytest.Store
	b        *bench
	url      string
	settings *aws.Settings
	transit  port.Objects

	mu           sync.Mutex
	queues       map[string][]map[string]string
	calls, trips int
}

func newCloud(b *bench) *cloud {
	c := &cloud{Store: querytest.New(b), b: b, settings: awstest.Settings(b), transit: memory.NewObjects(), queues: map[string][]map[string]string{}}
	c.settings.LedgerOrigin, c.settings.RootKey = querytest.Origin, trusttest.Must(document.Canonical(c.Root.Key().JWK()))(b)
	server := httptest.NewServer(c)
	b.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *cloud) env() []string {
	settings := trusttest.Must(document.Canonical(c.settings))(c.b)
	return append(server.Server{Endpoint: c.url}.Env(), "ROLLCALL_STACK="+string(settings), "ROLLCALL_DEBOUNCE=0s")
}

// tally returns the calls since the last tally, and the longest chain of them in
// which each began after the one before had ended.
func (c *cloud) tally() (calls, trips int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls, trips, c.calls, c.trips = c.calls, c.trips, 0, 0
	return calls, trips
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.calls++
	trip := c.trips + 1
	c.mu.Unlock()
	time.Sleep(latency)
	c.mu.Lock()
	c.trips = max(c.trips, trip)
	c.mu.Unlock()

	body, err := io.ReadAll(r.Body)
	_, operation, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch {
	case err != nil:
	case isJSON:
		var out any
		if out, err = c.call(r.Context(), operation, body); errors.Is(err, port.ErrConflict) {
			err = refusal("ConditionalCheckFailedException")
		}
		if code, refused := errors.AsType[refusal](err); refused {
			w.WriteHeader(http.StatusBadRequest)
			out, err = object{"__type": code}, nil
		}
		err = errors.Join(err, json.MarshalWrite(w, out))
	case r.URL.Path == "/": // SNS
		_, err = io.WriteString(w, "<PublishResponse><PublishResult/></PublishResponse>")
	default:
		err = c.s3(w, r, body)
	}
	if err != nil && r.Context().Err() == nil {
		c.b.Errorf("%s %s %s: %v", operation, r.Method, r.URL, err)
	}
}

func (c *cloud) s3(w http.ResponseWriter, r *http.Request, body []byte) error {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	objects := map[string]port.Objects{c.settings.EvidenceBucket: c.Objects, c.settings.LogBucket: c.Objects, c.settings.TransitBucket: c.transit}[bucket]
	var data []byte
	var err error
	switch etag := r.Header.Get("If-Match"); r.Method {
	case http.MethodGet:
		if key == "" { // a new process lists a key to confirm that it is absent
			data = []byte("<ListVersionsResult/>")
		} else if data, err = objects.Get(r.Context(), key); err == nil {
			w.Header().Set("Last-Modified", time.Unix(0, 0).UTC().Format(http.TimeFormat)) // the bucket is not new
			w.Header().Set("ETag", document.Digest(data))
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		}
	default:
		err = objects.Update(r.Context(), key, func(current []byte) ([]byte, error) {
			if current == nil && etag == "" || document.Digest(current) == etag {
				return body, nil
			}
			return nil, port.ErrConflict
		})
	}
	switch {
	case errors.Is(err, port.ErrNotFound):
		w.WriteHeader(http.StatusNotFound)
		data = []byte("<Error><Code>NoSuchKey</Code></Error>")
	case errors.Is(err, port.ErrConflict):
		w.WriteHeader(http.StatusPreconditionFailed)
		data = []byte("<Error><Code>PreconditionFailed</Code></Error>")
	case err != nil:
		return err
	}
	_, err = w.Write(data)
	return err
}

func (c *cloud) send(step port.Topic, body string) { c.enqueue(c.settings.Queues[step], body) }

func (c *cloud) enqueue(url, body string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues[url] = append(c.queues[url], map[string]string{"body": body})
}

func (c *cloud) take(step port.Topic) []map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.queues, c.settings.Queues[step])
	return c.queues[c.settings.Queues[step]]
}
