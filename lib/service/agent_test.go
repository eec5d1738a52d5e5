package service_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// agent is one deployment: its documents, and gates that a test can break.
type agent struct {
	*trusttest.World
	rig      *rig
	running  map[string]*fakeGate
	tune     func(*trust.Policy)
	versions map[trust.Type]int64

	remarks     readback.Remarks
	unreachable bool
	asked       func() // happens as the gates answer
}

type fakeGate struct {
	key   *document.PrivateKey
	holds readback.Binding
	down  bool
	state string // if not ACTIVE
}

// deploy submits a deployment of two gates.
func (r *rig) deploy(name string, tune func(*trust.Policy)) *agent {
	w := trusttest.New(r.t)
	w.Root, w.AgentID, w.Profile.AgentID, w.Gates = r.root, name, name, map[string]*document.PrivateKey{}
	w.Signer = trusttest.Must(pipeline.PublicKeys(r.t.Context(), r.backend.ContractKeys))(r.t)[0]
	a := &agent{World: w, rig: r, running: map[string]*fakeGate{}, tune: tune, versions: map[trust.Type]int64{}}
	r.agents[name] = a
	r.must(r.reader.SetCredentials(r.t.Context(), w.Deployment, r.credentials))
	a.start("gate-0")
	a.start("gate-1")
	r.submit(a.nextPolicy(), a.nextInventory(), a.nextManifest(), a.SignedProfile())
	return a
}

// start runs a gate with a new key, on the release being prepared.
func (a *agent) start(name string) {
	a.Gates[name] = a.NewKey(document.P256, "")
	a.running[name] = &fakeGate{key: a.Gates[name], holds: a.Binding()}
}

func (a *agent) next(t trust.Type) int64 {
	a.versions[t]++
	return a.versions[t]
}

func (a *agent) nextPolicy() *document.Envelope {
	return a.Policy(a.next(trust.TypePolicy), func(p *trust.Policy) {
		if a.tune != nil {
			a.tune(p)
		}
	})
}

// nextInventory lists what is running, as an orchestrator would.
func (a *agent) nextInventory() *document.Envelope {
	return a.Inventory(a.next(trust.TypeInventory), func(v *trust.Inventory) {
		v.Idle = len(a.Gates) == 0
		for name, gate := range v.Instances {
			gate.ReleaseID = new(a.running[name].holds.ReleaseID)
			v.Instances[name] = gate
		}
	})
}

func (a *agent) nextManifest(overlap ...trust.Overlap) *document.Envelope {
	return a.Manifest(a.next(trust.TypeManifest), func(m *trust.Manifest) { m.Overlap = overlap })
}

// release submits 2.0.0, which overlaps the one before.
func (a *agent) release(overlap time.Duration) {
	earlier := trust.Overlap{ReleaseID: a.Profile.ReleaseID, Until: document.TimeOf(a.rig.now.Add(overlap))}
	a.Profile.ReleaseID = "2.0.0"
	a.rig.submit(a.nextManifest(earlier), a.SignedProfile())
}

// replace moves gates to the newest release. The inventory follows after a lag.
func (a *agent) replace(names ...string) {
	for _, name := range names {
		a.start(name)
	}
	a.rig.after(40*time.Second, func() { a.rig.submit(a.nextInventory()) })
}

func (a *agent) answer(c challenge.Request) (*challenge.Reply, error) {
	if a.unreachable {
		return nil, errors.New("the collector is down")
	}
	if a.asked != nil {
		defer a.asked()
	}
	var body readback.ReplyBody
	for name, gate := range a.running {
		if gate.down {
			continue
		}
		claims, now := a.Claims(name, c.Nonce, gate.holds), a.rig.now.Unix()
		claims.IssuedAt, claims.NotBefore, claims.ExpiresAt = now, now, now+60
		claims.State = cmp.Or(gate.state, readback.Active)
		token, err := readback.Sign(gate.key, claims)
		if err != nil {
			return nil, err
		}
		body.Tokens = append(body.Tokens, token)
	}
	reply, err := challengetest.Reply(body.Tokens)
	reply.Remarks = a.remarks
	return reply, err
}

func (a *agent) runs(since time.Time) []ledger.Leaf {
	return a.rig.leaves(ledger.Filter{AgentID: a.AgentID, Environment: a.Environment, Kind: record.KindVerification, Since: since})
}

// wantRuns checks the verdicts logged since a moment, as in "FAIL PASS".
func (a *agent) wantRuns(since time.Time, want string) {
	a.T.Helper()
	var got []string
	for _, leaf := range a.runs(since) {
		got = append(got, leaf.Status)
	}
	if strings.Join(got, " ") != want {
		a.T.Fatalf("%s ran %q, want %q", a.AgentID, got, want)
	}
}

// wantTold checks every notification so far, as in "drift recovered".
func (a *agent) wantTold(want string) []notify.Notification {
	a.T.Helper()
	told := slices.DeleteFunc(slices.Clone(a.rig.sink.got), func(n notify.Notification) bool { return n.Deployment != a.Deployment })
	var got []string
	for _, n := range told {
		got = append(got, n.Type)
	}
	if strings.Join(got, " ") != want {
		a.T.Fatalf("%s: told %q, want %q", a.AgentID, got, want)
	}
	return told
}

func (a *agent) wantStatus(want string) {
	a.T.Helper()
	standings := trusttest.Must(a.rig.reader.Status(a.T.Context()))(a.T)
	if got := standings[slices.IndexFunc(standings, func(s pipeline.Standing) bool { return s.Deployment == a.Deployment })]; got.Status != want {
		a.T.Fatalf("the status is %+v, want %s", got, want)
	}
}

func every(interval time.Duration) func(*trust.Policy) {
	return func(p *trust.Policy) { p.Schedule.Interval = new(trust.Seconds(interval.Seconds())) }
}

// unscheduled is for tests that count runs: its next one is months away or more.
func (r *rig) unscheduled(tune ...func(*trust.Policy)) *agent {
	a := r.deploy("agent", func(p *trust.Policy) {
		every(90 * 24 * time.Hour)(p)
		for _, edit := range tune {
			edit(p)
		}
	})
	r.pass(time.Minute)
	return a
}
