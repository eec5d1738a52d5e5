package collector_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/collector"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

type chainSource struct{ *trusttest.Chain }

func (s chainSource) Get(_ context.Context, key string) ([]byte, error) { return s.Chain.Get(key) }

func newGate(chain *trusttest.Chain, name, stateDir string) *gate.Gate {
	g := trusttest.Must(gate.New(gate.Config{
		Deployment: chain.Deployment, InstanceID: name, Issuer: chain.Issuer, ReleaseID: "1.0.0",
		Roots: chain.Roots(), Source: chainSource{chain}, StateDir: stateDir,
	}))(chain.T)
	if err := g.Refresh(chain.T.Context()); err != nil {
		chain.T.Fatal(err)
	}
	return g
}

func TestFromVerifierToGates(t *testing.T) {
	f, chain := newFleet(t), trusttest.New(t).NewChain().Deploy()
	binding, listed, dirs := chain.Binding(), map[string]readback.Gate{}, map[string]string{}
	expected := readback.Expected{
		Issuer: chain.Issuer, Keys: document.KeySet{}, Names: chain.Names(), MaxAge: time.Minute,
		Gate: func(name string) (readback.Gate, bool) { g, ok := listed[name]; return g, ok },
	}
	var list collector.List
	for _, name := range chain.Names() {
		dirs[name] = t.TempDir()
		g := newGate(chain, name, dirs[name])
		jwk := g.Identity().Key
		expected.Keys[jwk.ID], listed[name] = trusttest.Must(jwk.Key())(t), readback.Gate{KeyIDs: []string{jwk.ID}, Binding: &binding}
		// Each has two addresses, as on a dual-stack network.
		list = append(list, f.serve(f.gates, g.Handler()), f.serve(f.gates, g.Handler()))
	}
	verifier := trusttest.Must(f.ca.Issue("verifier", nil, time.Now()))(t)
	judge := func(list collector.List) *readback.Findings {
		chain.Readback.URL, chain.Readback.CABundle = f.start(list), string(f.ca.CertificatePEM)
		body := trusttest.Must(challenge.Send(t.Context(), challenge.Request{
			Policy: &chain.Readback, AgentID: chain.AgentID, ReleaseID: "1.0.0", Nonce: "a nonce&more",
			Credentials: &challenge.Credentials{Token: bearer, CertificatePEM: string(verifier.CertificatePEM), KeyPEM: string(verifier.KeyPEM)},
		}))(t)
		reply := &readback.Reply{Nonce: "a nonce&more", ReceivedAt: time.Now()}
		if err := reply.Read(body.Body, expected.TokenLimit()); err != nil {
			t.Fatal(err)
		}
		return expected.Judge(reply)
	}
	if found := judge(list); len(found.Proofs) != 3 || len(found.Invalid)+len(found.Mismatches)+len(found.Missing) != 0 {
		t.Errorf("found %+v", found)
	}
	clone := f.serve(f.gates, newGate(chain, "gate-1", dirs["gate-1"]).Handler())
	if found := judge(append(list, clone)); len(found.Invalid) != 1 || found.Invalid[0].Reason != readback.DuplicateInstance {
		t.Errorf("with a clone, found %+v", found)
	}
	if strings.Contains(f.log.String(), "eyJ") {
		t.Errorf("logged a token:\n%s", &f.log)
	}
}

func TestGatesNeverSeeTheBearerToken(t *testing.T) {
	f := newFleet(t)
	echo := f.serve(f.gates, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"readback_jwt":"authorization=%s"}`, r.Header.Get("Authorization"))
	}))
	if got := f.collect(f.start(collector.List{echo})); len(got) != 1 || got[0] != "authorization=" {
		t.Errorf("collected %q", got)
	}
}

var benchDeadline = flag.Duration("deadline", 0, "the collector's, in BenchmarkCollect, in place of its default")

// BenchmarkCollect pays for both ends of each handshake. Gates that hang make a
// run last until the deadline, so the figure to read there is the readbacks.
func BenchmarkCollect(b *testing.B) {
	for _, size := range [][2]int{{100, 0}, {1000, 0}, {10_000, 0}, {10_000, 100}} {
		gates, hanging := size[0], size[1]
		b.Run(fmt.Sprintf("gates=%d/hanging=%d", gates, hanging), func(b *testing.B) {
			f := newFleet(b)
			f.config.Deadline = *benchDeadline
			g := newGate(trusttest.New(b).NewChain().Deploy(), "gate", b.TempDir())
			// With no process_id, one gate can stand for them all.
			handler := gate.Route(func(r *http.Request) (any, int, error) {
				token, err := g.Attest(r.Context(), r.URL.Query().Get("nonce"))
				return gate.Answer{Token: token}, http.StatusInternalServerError, err
			})
			var list collector.List
			for i := range gates {
				if i < hanging {
					list = append(list, f.listen().Addr().String())
				} else {
					list = append(list, f.serve(f.gates, handler))
				}
			}
			url, fewest := f.start(list), gates
			for b.Loop() {
				fewest = min(fewest, len(f.collect(url)))
			}
			if hanging == 0 && fewest < gates {
				b.Fatalf("got %d readbacks; try a longer -deadline", fewest)
			}
			b.ReportMetric(float64(fewest), "readbacks")
		})
	}
}
