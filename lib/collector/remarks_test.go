package collector_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// expiring issues a certificate that has about so many days left.
func (f *fleet) expiring(name string, days int) (*pki.Endpoint, document.Time) {
	id := trusttest.Must(f.ca.Issue(name, []string{"127.0.0.1"}, time.Now().AddDate(-1, 0, days)))(f.t)
	return trusttest.Must(pki.FromPEM(id, f.ca.CertificatePEM))(f.t), document.TimeOf(trusttest.Must(id.Pair())(f.t).Leaf.NotAfter)
}

func (f *fleet) remarks(chain *trusttest.Chain, addresses ...string) readback.Remarks {
	verifier := trusttest.Must(f.ca.Issue("verifier", nil, time.Now()))(f.t)
	chain.Readback.URL, chain.Readback.CABundle = f.start(collector.List(addresses)), string(f.ca.CertificatePEM)
	return trusttest.Must(challenge.Send(f.t.Context(), challenge.Request{
		Policy: &chain.Readback, AgentID: chain.AgentID, ReleaseID: "1.0.0", Nonce: "fresh",
		Credentials: &challenge.Credentials{Token: bearer, CertificatePEM: string(verifier.CertificatePEM), KeyPEM: string(verifier.KeyPEM)},
	}))(f.t).Remarks
}

func TestTheVerifierHearsOfFormatsAndSilentAddresses(t *testing.T) {
	f, chain := newFleet(t), trusttest.New(t).NewChain().Deploy()
	current := f.serve(f.gates, newGate(chain, "gate-0", t.TempDir()).Handler())
	got := f.remarks(chain, current)
	documenttest.WantEqual(t, "formats", []int64{got.Format, got.GateFormat}, []int64{readback.Format, readback.Format})
	documenttest.WantEqual(t, "silent", got.Silent, []string{})

	broken := f.serve(f.gates, http.NotFoundHandler())
	got = f.remarks(chain, current, f.answering("from a gate that states no format"), broken)
	documenttest.WantEqual(t, "the lowest format", got.GateFormat, int64(readback.FirstFormat))
	documenttest.WantEqual(t, "silent", got.Silent, []string{broken})
}

func TestTheVerifierHearsWhenEachKindOfCertificateExpires(t *testing.T) {
	f, chain := newFleet(t), trusttest.New(t).NewChain().Deploy()
	gateSide, gateEnd := f.expiring("gate", 5)
	collectorSide, collectorEnd := f.expiring("collector", 6)
	mirrorSide, mirrorEnd := f.expiring("mirror", 7)
	f.config.TLS = collectorSide.ClientConfig("gate")
	mirror := f.serve(mirrorSide.ServerConfig("gate"), http.NotFoundHandler())
	g := trusttest.Must(gate.New(gate.Config{
		Deployment: chain.Deployment, InstanceID: "gate-0", Issuer: chain.Issuer, ReleaseID: "1.0.0", Roots: chain.Roots(), StateDir: t.TempDir(),
		Source: trusttest.Must(gate.Mirror("https://"+mirror, &http.Transport{TLSClientConfig: gateSide.ClientConfig("mirror")}))(t),
	}))(t)
	documenttest.WantText(t, g.Refresh(t.Context()).Error(), "HTTP 404")

	got := f.remarks(chain, f.serve(gateSide.ServerConfig("collector"), g.Handler()), f.answering("from a gate whose certificate is new"))
	documenttest.WantEqual(t, "expiries", got.Expires, map[string]document.Time{
		readback.GateCertificate: gateEnd, readback.CollectorCertificate: collectorEnd, readback.MirrorCertificate: mirrorEnd,
	})
}
