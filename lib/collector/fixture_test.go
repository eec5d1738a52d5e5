package collector_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const (
	bearer = "the-bearer-token"
	asked  = "agent_id=support-agent&release_id=1.0.0&nonce=fresh"
)

// fleet is a CA, and servers on loopback that hold its certificates.
type fleet struct {
	t      testing.TB
	ca     *pki.Authority
	gates  *tls.Config
	config collector.Config
	log    bytes.Buffer
}

func newFleet(t testing.TB) *fleet {
	f := &fleet{t: t, ca: trusttest.Must(pki.NewAuthority("ca", time.Now().AddDate(-2, 0, 0)))(t)}
	f.gates = f.endpoint("gate").ServerConfig("collector")
	f.config = collector.Config{
		Token: bearer, TLS: f.endpoint("collector").ClientConfig("gate"), Deadline: time.Minute,
		Logger: slog.New(slog.NewTextHandler(&f.log, nil)),
	}
	return f
}

func (f *fleet) endpoint(name string) *pki.Endpoint {
	id := trusttest.Must(f.ca.Issue(name, []string{"127.0.0.1"}, time.Now()))(f.t)
	return trusttest.Must(pki.FromPEM(id, f.ca.CertificatePEM))(f.t)
}

// listen accepts nothing, so its clients hang in the handshake.
func (f *fleet) listen() net.Listener {
	listener := trusttest.Must(net.Listen("tcp", "127.0.0.1:0"))(f.t)
	f.t.Cleanup(func() { listener.Close() })
	return listener
}

func (f *fleet) serve(config *tls.Config, handler http.Handler) string {
	listener := f.listen()
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0)}
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }()
	f.t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func (f *fleet) answering(token string) string {
	return f.serve(f.gates, saying(`{"readback_jwt":"`+token+`"}`))
}

// start returns the URL of a collector that answers the verifier.
func (f *fleet) start(finder collector.Finder) string {
	f.config.Agents = map[string]collector.Finder{"support-agent": finder}
	return "https://" + f.serve(f.endpoint("collector").ServerConfig("verifier"), trusttest.Must(collector.New(f.config))(f.t))
}

// get returns status 0 where there was no reply.
func (f *fleet) get(client *tls.Config, url, query, authorization string) (int, string) {
	request := trusttest.Must(http.NewRequest("GET", url+readback.Path+"?"+query, nil))(f.t)
	request.Header.Set("Authorization", authorization)
	response, err := (&http.Transport{TLSClientConfig: client, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, string(trusttest.Must(io.ReadAll(response.Body))(f.t))
}

func (f *fleet) collect(url string) []string {
	f.t.Helper()
	status, body := f.get(f.endpoint("verifier").ClientConfig("collector"), url, asked, "Bearer "+bearer)
	var reply readback.ReplyBody
	if err := document.Decode([]byte(body), &reply); status != 200 || err != nil {
		f.t.Fatalf("got %d %s: %v", status, body, err)
	}
	return reply.Tokens
}

func (f *fleet) wantFailure(address, why string) {
	f.t.Helper()
	for line := range strings.Lines(f.log.String()) {
		if strings.Contains(line, "address="+address+" ") && strings.Contains(line, why) {
			return
		}
	}
	f.t.Errorf("no line says that %s failed with %q:\n%s", address, why, &f.log)
}
