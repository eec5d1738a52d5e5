package gate

import (
	"net/http"

	"github.com/rollcall/rollcall/lib/throttle"
)

// Identity returns the gate's names and public key.
func (g *Gate) Identity() Identity {
	c := &g.config
	return Identity{c.Deployment, c.InstanceID, c.ReleaseID, c.Issuer, g.key.Key().JWK()}
}

// Handler serves ReadbackPath and IdentityPath to clients whose certificate the
// server has verified. Which clients those are is the tls.Config's to say: use
// pki's ServerConfig with the collector's name, since other gates share its CA.
func (g *Gate) Handler() http.Handler {
	limit, mux := throttle.New(500, 32), http.NewServeMux()
	mux.Handle(ReadbackPath, Route(g.answer).Within(limit))
	mux.Handle(IdentityPath, Route(func(*http.Request) (any, int, error) { return g.Identity(), http.StatusOK, nil }).Within(limit))
	return mux
}

func (g *Gate) answer(r *http.Request) (any, int, error) {
	challenge, err := ParseChallenge(r.URL.RawQuery)
	if err != nil {
		return nil, http.StatusBadRequest, err
	}
	token, err := g.Attest(r.Context(), challenge.Nonce)
	if err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	return Answer{token, g.process}, http.StatusOK, nil
}
