package gate

import (
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/throttle"
)

// What a gate serves.
const (
	ReadbackPath = "/v1/gate/readback"
	IdentityPath = "/v1/gate/identity"
)

// Challenge is the query that a verifier sends and a collector passes on.
type Challenge struct {
	AgentID, ReleaseID, Nonce string
}

// ParseChallenge reads a URL's raw query.
func ParseChallenge(rawQuery string) (Challenge, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return Challenge{}, document.Within("query", err)
	}
	for _, name := range []string{"agent_id", "release_id", "nonce"} {
		if len(query[name]) != 1 {
			return Challenge{}, document.Invalid(name, "must be given once")
		}
		if err := checkParameter(name, query.Get(name)); err != nil {
			return Challenge{}, err
		}
	}
	return Challenge{query.Get("agent_id"), query.Get("release_id"), query.Get("nonce")}, nil
}

func checkParameter(name, value string) error {
	if !utf8.ValidString(value) {
		return document.Invalid(name, "is not UTF-8")
	}
	return document.CheckIdentifier(name, value)
}

// Query returns the challenge as a URL's raw query.
func (c Challenge) Query() string {
	return url.Values{"agent_id": {c.AgentID}, "release_id": {c.ReleaseID}, "nonce": {c.Nonce}}.Encode()
}

// Answer is a gate's reply to a challenge.
type Answer struct {
	Token     string `json:"readback_jwt"`
	ProcessID string `json:"process_id,omitzero"`
}

// Identity is what an inventory needs to list a gate.
type Identity struct {
	document.Deployment
	InstanceID string       `json:"instance_id"`
	ReleaseID  string       `json:"release_id"`
	Issuer     string       `json:"readback_issuer"`
	Key        document.JWK `json:"jwk"`
}

// Route is one GET of the protocol, on a gate or a collector. It returns the
// reply's JSON body, or else a status other than 200 and a message.
type Route func(r *http.Request) (body any, status int, err error)

// Remarked is a Route's body together with remarks for the reply's headers.
type Remarked struct {
	Body    any
	Remarks readback.Remarks
}

// Within holds the route to a limit, which only a verified client can use up.
func (route Route) Within(limit *throttle.Limit) Route {
	return func(r *http.Request) (any, int, error) {
		done, err := limit.Enter(r.Context())
		if err != nil {
			return nil, http.StatusTooManyRequests, err
		}
		defer done()
		return route(r)
	}
}

// ServeHTTP refuses a request that came with no verified client certificate, so
// that a server whose TLS is missing or lax answers nobody.
func (route Route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		http.Error(w, "a verified client certificate is required", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodGet {
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "only GET is served", http.StatusMethodNotAllowed)
		return
	}
	body, status, err := route(r)
	if err != nil {
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, err.Error(), status)
		return
	}
	var remarks readback.Remarks
	if remarked, ok := body.(Remarked); ok {
		body, remarks = remarked.Body, remarked.Remarks
	}
	remarks.Write(w.Header())
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, body) // the peer refuses a reply that is cut short
}
