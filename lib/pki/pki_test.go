package pki_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func authority(t *testing.T) *pki.Authority {
	return trusttest.Must(pki.NewAuthority("ca", time.Now()))(t)
}

func issue(t *testing.T, ca *pki.Authority, name string, hosts ...string) pki.Identity {
	return trusttest.Must(ca.Issue(name, hosts, time.Now()))(t)
}

func parse(t *testing.T, id pki.Identity) tls.Certificate {
	return trusttest.Must(tls.X509KeyPair(id.CertificatePEM, id.KeyPEM))(t)
}

// handshake returns each side's error, over loopback.
func handshake(t *testing.T, server, client *tls.Config) (serverErr, clientErr error) {
	listener := trusttest.Must(tls.Listen("tcp", "127.0.0.1:0", server))(t)
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte{1})
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	return <-served, err
}

// wantError takes empty text for no error.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestPeersAreKnownByName(t *testing.T) {
	ca := authority(t)
	endpoint := func(id pki.Identity) *pki.Endpoint { return trusttest.Must(pki.FromPEM(id, ca.CertificatePEM))(t) }
	self := endpoint(issue(t, ca, "self"))
	longAgo := time.Now().Add(-2 * pki.IdentityLifetime)
	const spiffe = "spiffe://example.com/collector"

	for name, c := range map[string]struct {
		peer  pki.Identity
		names []string
		want  string
	}{
		"listed":           {issue(t, ca, "collector"), []string{"inventory", "collector"}, ""},
		"listed by URI":    {withURI(t, ca, spiffe), []string{spiffe}, ""},
		"another gate":     {issue(t, ca, "gate"), []string{"collector"}, `names "gate"; want one of ["collector"]`},
		"only its host":    {issue(t, ca, "gate", "collector"), []string{"collector"}, `names "gate"`},
		"no names":         {issue(t, ca, "collector"), nil, `names "collector"`},
		"the empty name":   {withURI(t, ca, spiffe), []string{""}, `names ""`},
		"another CA's own": {issue(t, authority(t), "collector"), []string{"collector"}, "unknown authority"},
	} {
		t.Run(name, func(t *testing.T) {
			err, _ := handshake(t, self.ServerConfig(c.names...), endpoint(c.peer).ClientConfig("self"))
			wantError(t, err, c.want)
			_, err = handshake(t, endpoint(c.peer).ServerConfig("self"), self.ClientConfig(c.names...))
			wantError(t, err, c.want)
			if _, typed := errors.AsType[*pki.NameError](err); typed != strings.HasPrefix(c.want, "names") {
				t.Errorf("the error is a %T", err)
			}
		})
	}

	ca = trusttest.Must(pki.NewAuthority("old", longAgo))(t)
	fresh, expired := endpoint(issue(t, ca, "a")), endpoint(trusttest.Must(ca.Issue("a", nil, longAgo))(t))
	err, _ := handshake(t, fresh.ServerConfig("a"), expired.ClientConfig("a"))
	wantError(t, err, "expired")
	_, err = handshake(t, expired.ServerConfig("a"), fresh.ClientConfig("a"))
	wantError(t, err, "expired")

	anonymous := fresh.ClientConfig("a")
	anonymous.GetClientCertificate = nil
	err, _ = handshake(t, fresh.ServerConfig("a"), anonymous)
	wantError(t, err, "didn't provide a certificate")
}

// withURI has no common name, like a SPIFFE certificate.
func withURI(t *testing.T, ca *pki.Authority, uri string) pki.Identity {
	id, issuer := issue(t, ca, "unused"), parse(t, ca.Identity)
	leaf := parse(t, id).Leaf
	template := &x509.Certificate{NotAfter: leaf.NotAfter, URIs: []*url.URL{trusttest.Must(url.Parse(uri))(t)}}
	der := trusttest.Must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, leaf.PublicKey, issuer.PrivateKey))(t)
	id.CertificatePEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return id
}

func TestAReloadedAuthorityIssuesForOrdinaryClients(t *testing.T) {
	first := authority(t)
	ca := trusttest.Must(pki.LoadAuthority(first.CertificatePEM, first.KeyPEM))(t)
	leaf := parse(t, issue(t, ca, "collector", "collector.example", "127.0.0.1", "::1")).Leaf
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(first.CertificatePEM)
	for host, want := range map[string]string{"collector.example": "", "127.0.0.1": "", "::1": "", "other.example": "not other.example"} {
		_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		wantError(t, err, want)
	}
	if key, ok := leaf.PublicKey.(*ecdsa.PublicKey); !ok || key.Curve != elliptic.P256() || leaf.IsCA {
		t.Errorf("got a %T, with IsCA %t", leaf.PublicKey, leaf.IsCA)
	}
}

func TestNothingOutlastsItsAuthority(t *testing.T) {
	ca := authority(t)
	end := parse(t, ca.Identity).Leaf.NotAfter
	if got := parse(t, trusttest.Must(ca.Issue("a", nil, end.Add(-time.Hour)))(t)).Leaf.NotAfter; !got.Equal(end) {
		t.Errorf("expires at %s, want %s", got, end)
	}
	_, err := ca.Issue("a", nil, end)
	wantError(t, err, "valid only from")
}

func TestBadInput(t *testing.T) {
	ca := authority(t)
	id := issue(t, ca, "gate")
	_, err := ca.Issue(" ", nil, time.Now())
	wantError(t, err, "name: must not be blank")
	_, err = ca.Issue("ca", nil, time.Now())
	wantError(t, err, "the authority's own")
	_, err = ca.Issue("a", []string{"host:443"}, time.Now())
	wantError(t, err, "no scheme or port")
	_, err = pki.LoadAuthority(id.CertificatePEM, id.KeyPEM)
	wantError(t, err, "not an authority's")
	_, err = pki.LoadAuthority(ca.CertificatePEM, id.KeyPEM)
	wantError(t, err, "not a usable pair")
	_, err = pki.FromPEM(id, ca.KeyPEM)
	wantError(t, err, "no certificate in PEM or DER")
}
