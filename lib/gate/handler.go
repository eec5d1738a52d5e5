package gate

import (
	"net/http"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/readback"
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
	asked, err := ParseChallenge(r.URL.RawQuery)
	if err != nil {
		return nil, http.StatusBadRequest, err
	}
	token, err := g.Attest(r.Context(), asked.Nonce)
	if err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	reply := Remarked{Body: Answer{token, g.process}}

	// Only gates meet the mirror's certificate, and the one that the collector shows them.
	reply.Remarks.NoteExpiry(readback.CollectorCertificate, challenge.PeerExpiry(r.TLS))
	if m, ok := g.config.Source.(*mirror); ok {
		reply.Remarks.NoteExpiry(readback.MirrorCertificate, *m.expires.Load())
	}
	return reply, http.StatusOK, nil
}
