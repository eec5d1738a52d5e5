package challenge

import (
	"crypto/tls"
	"crypto/x509"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// PeerExpiry returns when the other side of a connection will stop being accepted:
// the earliest expiry in its chain of certificates. It is empty where there is none.
func PeerExpiry(state *tls.ConnectionState) document.Time {
	if state == nil || len(state.PeerCertificates) == 0 {
		return ""
	}
	chain := state.PeerCertificates
	if len(state.VerifiedChains) > 0 {
		chain = state.VerifiedChains[0] // it has the authority too, and nothing that was not needed
	}
	first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	return document.TimeOf(first.NotAfter)
}
