package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// MaxObjectBytes bounds what a Folder or Mirror reads. A gate reads no inventory,
// so its documents are small.
const MaxObjectBytes = 8 << 20

// Source holds rollcall's objects. It may be stale or hostile.
type Source interface {
	// Get returns the object under a key, which is a relative slash-separated
	// path that is safe in a file name or URL. It must return once ctx ends,
	// and bound what it reads.
	Get(ctx context.Context, key string) ([]byte, error)
}

var safeKey = regexp.MustCompile(`^[a-z]+(/[\w~-][\w.~-]*)+$`)

// fetcher checks each key, since some come from an admission not yet authenticated.
func fetcher(ctx context.Context, source Source) trust.Source {
	return func(key string) ([]byte, error) {
		if !safeKey.MatchString(key) {
			return nil, fmt.Errorf("%s is not an object key", document.Quote(key))
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return source.Get(ctx, key)
	}
}

// Folder is a Source in a folder, such as STATE/objects or a copy of it.
type Folder string

// Get implements Source.
func (f Folder) Get(_ context.Context, key string) ([]byte, error) {
	file, err := os.OpenInRoot(string(f), filepath.FromSlash(key))
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", f, err)
	}
	defer file.Close()
	return ReadObject(file, key)
}

// Mirror returns a Source that fetches each key beneath an HTTPS URL. It follows
// no redirect. A nil transport is http.DefaultTransport.
func Mirror(baseURL string, transport http.RoundTripper) (Source, error) {
	base, err := url.Parse(baseURL)
	if err != nil || base.Scheme != "https" || base.Hostname() == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("a mirror's URL is https://host[/path], with no user, query or fragment")
	}
	if transport == nil {
		transport = http.DefaultTransport
	}
	m := &mirror{base: base, transport: transport}
	m.expires.Store(new(document.Time))
	return m, nil
}

type mirror struct {
	base      *url.URL
	transport http.RoundTripper
	expires   atomic.Pointer[document.Time] // its certificate, as last seen
}

func (m *mirror) Get(ctx context.Context, key string) ([]byte, error) {
	target := m.base.JoinPath(key).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := m.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", target, err)
	}
	defer response.Body.Close()
	m.expires.Store(new(challenge.PeerExpiry(response.TLS)))
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d, not 200", target, response.StatusCode)
	}
	return ReadObject(response.Body, target)
}

// ReadObject reads up to MaxObjectBytes for a Source. Its errors start with name.
func ReadObject(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxObjectBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxObjectBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxObjectBytes>>20)
	}
	return data, nil
}
