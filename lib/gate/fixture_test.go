package gate_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var errWithheld = errors.New("withheld")

// fixture is a deployment at admission 3, and a gate that shares its clock.
type fixture struct {
	*trusttest.Chain
	config   gate.Config
	gate     *gate.Gate
	first    readback.Binding
	reads    []string
	withheld func(key string) bool
}

type sourceFunc func(ctx context.Context, key string) ([]byte, error)

func (s sourceFunc) Get(ctx context.Context, key string) ([]byte, error) { return s(ctx, key) }

// unstarted has fetched nothing.
func unstarted(t testing.TB, edits ...func(*fixture)) *fixture {
	f := &fixture{Chain: trusttest.New(t).NewChain(), withheld: func(string) bool { return false }}
	f.config = gate.Config{
		Deployment: f.Deployment, InstanceID: "gate-0", Issuer: f.Issuer, ReleaseID: "1.0.0", Roots: f.Roots(),
		StateDir: filepath.Join(t.TempDir(), "state"), Now: func() time.Time { return f.Now }, Logger: slog.New(slog.DiscardHandler),
		Source: sourceFunc(func(_ context.Context, key string) ([]byte, error) {
			f.reads = append(f.reads, key)
			if f.withheld(key) {
				return nil, errWithheld
			}
			return f.Get(key)
		}),
	}
	for _, edit := range edits {
		edit(f)
	}
	f.first = f.Deploy().Binding()
	f.restart()
	return f
}

func started(t testing.TB, edits ...func(*fixture)) *fixture {
	f := unstarted(t, edits...)
	f.refresh()
	f.want(gate.Active, f.first)
	return f
}

func (f *fixture) restart() { f.gate = trusttest.Must(gate.New(f.config))(f.T) }

func (f *fixture) refresh() {
	f.T.Helper()
	if err := f.gate.Refresh(f.T.Context()); err != nil {
		f.T.Fatal(err)
	}
}

func (f *fixture) refreshFails(text string) {
	f.T.Helper()
	wantError(f.T, f.gate.Refresh(f.T.Context()), text)
}

func (f *fixture) refusesRollback(text string) {
	f.T.Helper()
	err := f.gate.Refresh(f.T.Context())
	if wantError(f.T, err, text); !errors.Is(err, gate.ErrRollback) {
		f.T.Fatalf("%v is not ErrRollback", err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// want holds Contract, Status and the readback to one story.
func (f *fixture) want(state gate.State, binding readback.Binding) {
	f.T.Helper()
	c, err := f.gate.Contract()
	status := f.gate.Status()
	stated := state
	if state == gate.HeadRefused { // the contract stays in force, and only the readback differs
		state = gate.Active
	}
	if state == gate.Active {
		if err != nil || c.CertID != binding.CertID || document.Digest(status.Payload) != binding.ContractSHA256 {
			f.T.Fatalf("got %+v, %v; want the contract of %+v", c, err, binding)
		}
	} else if closed, ok := errors.AsType[*gate.Error](err); !ok || closed.State != state || c != nil || status.Payload != nil {
		f.T.Fatalf("got the error %v, want %s and no contract", err, state)
	}
	if claims := f.attest(); claims.State != string(stated) || claims.Binding != binding || status.State != state {
		f.T.Fatalf("attested %s %+v, want %s %+v", claims.State, claims.Binding, stated, binding)
	}
}

func (f *fixture) attest() readback.Claims {
	token := trusttest.Must(f.gate.Attest(f.T.Context(), "nonce"))(f.T)
	return trusttest.Must(readback.ParseToken([]byte(token)))(f.T).Claims
}

// nothing is the binding of a gate that has never held a contract.
func (f *fixture) nothing() readback.Binding {
	return readback.Binding{AgentID: f.AgentID, ReleaseID: f.config.ReleaseID}
}

func (f *fixture) pass(d time.Duration) { f.Now = f.Now.Add(d) }

// release admits a new contract, with the first release in its overlap if that is not 0.
func (f *fixture) release(id string, overlap time.Duration) readback.Binding {
	version := f.Current.NextManifestVersion()
	f.Profile.ReleaseID, f.Profile.CertID = id, f.Profile.CertID+"+"
	f.Apply(f.Admitter().Release(f.Release(version, func(m *trust.Manifest) {
		if overlap != 0 {
			m.Overlap = []trust.Overlap{{ReleaseID: "1.0.0", Until: document.TimeOf(f.Now.Add(overlap))}}
		}
	})))
	return f.Binding()
}

func (f *fixture) revokeContract(b readback.Binding) {
	f.Apply(f.Admitter().Revocation(f.Revocation([]string{b.ContractSHA256}, nil)))
}

func (f *fixture) revokeKey(t trust.Type) {
	f.Apply(f.Admitter().Revocation(f.Revocation(nil, []string{f.Keys[t].Key().ID})))
}

func (f *fixture) newPolicy(edits ...func(*trust.Policy)) {
	f.Apply(f.Admitter().Policy(f.Policy(f.Current.Policy.Version+1, edits...)))
}

func (f *fixture) newInventory() {
	f.Apply(f.Admitter().Inventory(f.Inventory(f.Current.Inventory.Version + 1)))
}

// serveOnlyTheTop withholds all but the head, its admission and its policy.
func (f *fixture) serveOnlyTheTop() {
	f.withheld = func(key string) bool {
		return key != trust.HeadKey(f.Deployment) && key != trust.AdmissionKey(f.Deployment, f.Current.Seq) && key != f.Current.Policy.Key()
	}
}

func (f *fixture) serveAll() { f.withheld = func(string) bool { return false } }

// snapshot returns a function that takes the source back to this moment.
func (f *fixture) snapshot() func() {
	objects, current := maps.Clone(f.Objects), f.Current
	return func() { f.Objects, f.Current = maps.Clone(objects), current }
}

func (f *fixture) signHead(key *document.PrivateKey, a *trust.Admission, at time.Time) {
	f.Objects[trust.HeadKey(f.Deployment)] = f.Sign(key, trust.NewHead(a, at, time.Hour)).Bytes()
}

// misstate serves an admission that no Admitter made, under a head by key.
func (f *fixture) misstate(key *document.PrivateKey, a trust.Admission, edit func(*trust.Admission)) {
	edit(&a)
	data := trusttest.Must(document.Canonical(a))(f.T)
	f.Objects[trust.AdmissionKey(f.Deployment, a.Seq)] = data
	head := trust.NewHead(&a, f.Now, time.Hour)
	head.AdmissionSHA256 = document.Digest(data)
	f.Objects[trust.HeadKey(f.Deployment)] = f.Sign(key, head).Bytes()
}

func (f *fixture) stateFile(name string) string { return filepath.Join(f.config.StateDir, name) }

func writeObjects(t testing.TB, dir string, objects map[string][]byte) string {
	for key, data := range objects {
		path := filepath.Join(dir, key)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, data, 0o600))
	}
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
