package operate_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/porttest"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// keepFirst puts release 1.0.0 in a manifest's overlap.
func (s *site) keepFirst(length time.Duration) func(*trust.Manifest) {
	return func(m *trust.Manifest) {
		m.Overlap = append(m.Overlap, trust.Overlap{ReleaseID: "1.0.0", Until: document.TimeOf(s.Now.Add(length))})
	}
}

// rollOut leaves gate-0 on 1.0.0 for an hour, and moves gate-1 to 2.0.0, which allows no domain.
func (s *site) rollOut() {
	old := s.gates["gate-0"]
	s.Profile.ReleaseID, s.Profile.Capabilities.Network.Domains = "2.0.0", nil
	s.submit(s.Manifest(2, s.keepFirst(time.Hour)), s.SignedProfile())
	s.start("2.0.0")
	s.gates["gate-0"] = old
	s.submit(s.Inventory(2, func(v *trust.Inventory) {
		for name, id := range map[string]string{"gate-0": "1.0.0", "gate-1": "2.0.0"} {
			v.Instances[name] = trust.Instance{KeyIDs: v.Instances[name].KeyIDs, ReleaseID: &id}
		}
	}))
	for _, g := range s.gates {
		s.must(g.Refresh(s.T.Context()))
	}
}

// stopsOf submits documents in one call, and returns what all the outcomes stop.
func (s *site) stopsOf(documents ...*document.Envelope) (stops []pipeline.ReleaseGates) {
	var files []pipeline.File
	for _, e := range documents {
		files = append(files, pipeline.File{Name: "file", Data: e.Bytes()})
	}
	for _, o := range trusttest.Must(s.front.Submit(s.T.Context(), files, "test"))(s.T) {
		documenttest.WantEqual(s.T, "the outcome's faults", o.Detail+o.Unknown, "")
		stops = append(stops, o.Stops...)
	}
	return stops
}

func policyWith(edit func(*site, *trust.Policy)) func(*site) []pipeline.ReleaseGates {
	return func(s *site) []pipeline.ReleaseGates {
		return s.stopsOf(s.Policy(2, func(p *trust.Policy) { edit(s, p) }))
	}
}

// What is predicted is compared with what real gates then do.
func TestTheGatesThatAreNamedAreTheGatesThatStop(t *testing.T) {
	type stops = []pipeline.ReleaseGates
	both := func(state string) map[string]string { return map[string]string{"gate-0": state, "gate-1": state} }
	none := map[string]string{}
	for name, c := range map[string]struct {
		change func(*site) stops
		want   map[string]string
	}{
		"no overlap": {func(s *site) stops {
			s.Profile.ReleaseID = "3.0.0"
			return s.stopsOf(s.Manifest(3), s.SignedProfile())
		}, both("INACTIVE")},
		"a dropped overlap": {func(s *site) stops { return s.stopsOf(s.Manifest(3), s.SignedProfile()) }, map[string]string{"gate-0": "INACTIVE"}},
		"a repeat": {func(s *site) stops {
			documents := []*document.Envelope{s.Policy(2), s.Manifest(3), s.SignedProfile()}
			s.stopsOf(documents...)
			return s.stopsOf(documents...)
		}, map[string]string{"gate-0": "INACTIVE"}},
		"an overlap that has ended": {func(s *site) stops {
			return s.stopsOf(s.Manifest(3, s.keepFirst(0)), s.SignedProfile())
		}, map[string]string{"gate-0": "INACTIVE"}},
		"another contract for the release": {func(s *site) stops {
			s.Profile.CertID = "cert-2"
			return s.stopsOf(s.Manifest(3, s.keepFirst(time.Hour)), s.SignedProfile())
		}, none},
		"a harmless policy":          {policyWith(func(*site, *trust.Policy) {}), none},
		"a dropped signer":           {policyWith(func(_ *site, p *trust.Policy) { p.Roles.Profile = nil }), both("UNAUTHORIZED")},
		"a dropped inventory signer": {policyWith(func(_ *site, p *trust.Policy) { p.Roles.Inventory = nil }), none},
		"a lower ceiling": {
			policyWith(func(s *site, p *trust.Policy) { p.Ceiling = &s.Profile.Capabilities }), map[string]string{"gate-0": "UNAUTHORIZED"},
		},
		"a required document": {policyWith(func(_ *site, p *trust.Policy) { p.Requires = []string{"goal_manifest"} }), both("UNAUTHORIZED")},
		"a signer that is replaced in the same call": {func(s *site) stops {
			s.Keys[trust.TypeProfile] = s.NewKey(document.Ed25519, "profile")
			return s.stopsOf(s.Policy(2), s.Manifest(3, s.keepFirst(time.Hour)), s.SignedProfile())
		}, map[string]string{"gate-0": "UNAUTHORIZED"}},
		"a revoked contract": {
			func(s *site) stops { return s.revoke(operate.Revocation{Current: true})[0].Stops }, map[string]string{"gate-1": "REVOKED"},
		},
		"a revoked key":           {func(s *site) stops { return s.stopsOf(s.Revocation(nil, []string{"manifest"})) }, both("REVOKED")},
		"a revoked inventory key": {func(s *site) stops { return s.stopsOf(s.Revocation(nil, []string{"inventory"})) }, none},
		"a retirement":            {func(s *site) stops { return s.as(s.Root).Retire(s.T.Context(), s.Deployment)[0].Stops }, both("RETIRED")},
		"a removed root": {func(s *site) stops {
			return trusttest.Must(s.replaceRoot(operate.RootChange{Lapse: true}))(s.T)[0].Stops
		}, both("UNAUTHORIZED")},
		"a root that is succeeded": {func(s *site) stops {
			return trusttest.Must(s.replaceRoot(operate.RootChange{Resign: true}))(s.T)[0].Stops
		}, none},
		"a rollback with no overlap": {func(s *site) stops {
			return s.as(s.Keys[trust.TypeManifest]).Rollback(s.T.Context(), s.Deployment, "", 0)[0].Stops
		}, map[string]string{"gate-1": "INACTIVE"}},
		"a dropped head key": {func(s *site) stops {
			named := s.stopsOf(s.Policy(2, func(p *trust.Policy) { p.Roles.Contract = p.Roles.Contract[:1] }))
			s.Now = s.Now.Add(25 * time.Hour)
			return named
		}, both("HEAD_EXPIRED")},
	} {
		for front, arrange := range map[string]func(*site){"in one process": func(*site) {}, "through events": (*site).split} {
			t.Run(name+" "+front, func(t *testing.T) {
				s := newSite(t)
				arrange(s)
				s.rollOut()
				named, stopped := map[string]string{}, map[string]string{}
				for _, release := range c.change(s) {
					for _, name := range release.Gates.Names {
						named[name] = release.State
					}
				}
				for name, g := range s.gates {
					_ = g.Refresh(t.Context()) // its state shows the outcome
					if state := g.Status().State; state != gate.Active {
						stopped[name] = string(state)
					}
				}
				documenttest.WantEqual(t, "the gates that were named", named, c.want)
				documenttest.WantEqual(t, "the gates that stopped", stopped, c.want)
			})
		}
	}
}

func TestGatesWithNoStatedReleaseAreCountedApart(t *testing.T) {
	s := newSite(t)
	s.Populate(25)
	s.submit(s.Inventory(2))
	s.Profile.ReleaseID = "2.0.0"
	unstated := &pipeline.Gates{Count: 25, Names: s.Names()[:20]}
	documenttest.WantEqual(t, "the overlaps", s.try(s.Manifest(2, s.keepFirst(time.Hour)), s.SignedProfile()).Ends, []pipeline.ReleaseGates{
		{ReleaseID: "1.0.0", Until: document.TimeOf(s.Now.Add(time.Hour)), Gates: &pipeline.Gates{}, Unstated: unstated, HeldTo: true},
	})
	documenttest.WantEqual(t, "an overlap that is carried over", len(s.try(s.Manifest(3, s.keepFirst(time.Hour)), s.SignedProfile()).Ends), 0)
	documenttest.WantEqual(t, "one that is cut short", s.try(s.Manifest(4, s.keepFirst(time.Minute)), s.SignedProfile()).Ends, []pipeline.ReleaseGates{
		{ReleaseID: "1.0.0", Until: document.TimeOf(s.Now.Add(time.Minute)), Gates: &pipeline.Gates{}, Unstated: unstated},
	})
}

func TestAFailureToNameTheGatesIsSaid(t *testing.T) {
	s := newSite(t)
	s.rollOut()
	profile := s.newest().Releases[1].Profile.Key()
	s.Pipeline = s.process(s.through(func(call porttest.Call) error {
		if call.Key == profile {
			return errors.New("unreadable")
		}
		return nil
	}))
	s.front = s.Pipeline
	outcome := s.try(s.Policy(2))
	documenttest.WantEqual(t, "the status", outcome.Status, "ADMITTED")
	documenttest.WantText(t, outcome.Unknown, `release "1.0.0"`, "unreadable")

	change := s.revoke(operate.Revocation{Current: true})[0]
	documenttest.WantEqual(t, "what may still run", change.Active[0].ReleaseID, "1.0.0")
	documenttest.WantText(t, change.Unchecked, "unreadable")
}

func TestAnInventoryCostsNoReadsToJudge(t *testing.T) {
	s := newSite(t)
	files := []pipeline.File{{Name: "file", Data: s.Inventory(2).Bytes()}}
	outcomes := trusttest.Must(s.Admit(t.Context(), files, "test"))(t)
	var calls atomic.Int64
	s.process(s.through(func(porttest.Call) error { calls.Add(1); return nil })).NoteEffects(t.Context(), files, outcomes)
	documenttest.WantEqual(t, "the calls", calls.Load(), 0)
}

func TestWhatARevocationLeavesRunning(t *testing.T) {
	for name, c := range map[string]struct {
		revocation    operate.Revocation
		after         time.Duration
		left, revoked string
	}{
		"the current release":    {operate.Revocation{Current: true}, 0, "1.0.0[gate-0]", "2.0.0"},
		"the earlier release":    {operate.Revocation{Releases: []string{"1.0.0"}}, 0, "2.0.0[gate-1]", "1.0.0"},
		"all":                    {operate.Revocation{All: true}, 0, "", "2.0.0 1.0.0"},
		"all, after the overlap": {operate.Revocation{All: true}, time.Hour, "", "2.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.rollOut()
			s.Now = s.Now.Add(c.after)
			for _, status := range []string{"ADMITTED", "UNCHANGED"} {
				changes, left := s.revoke(c.revocation), ""
				s.want(changes, status)
				for _, release := range changes[0].Active {
					left += fmt.Sprint(release.ReleaseID, release.Gates.Names)
				}
				documenttest.WantEqual(t, "what is left", strings.ReplaceAll(left, " ", ""), c.left)
			}
			var revoked []string
			for newest := s.newest(); len(newest.Releases) > 0; newest.Releases = newest.Releases[1:] {
				if newest.Revocations.CheckRelease(&newest.Releases[0]) != nil {
					revoked = append(revoked, newest.Releases[0].ReleaseID)
				}
			}
			documenttest.WantEqual(t, "what is revoked", strings.Join(revoked, " "), c.revoked)
		})
	}
}

func TestAReleaseThatIsNoLongerActiveCanBeRevoked(t *testing.T) {
	s := newSite(t)
	s.release(2, "2.0.0")
	documenttest.WantText(t, s.revoke(operate.Revocation{Releases: []string{"1.0.0"}})[0].Detail, "release 1.0.0 was no longer active")
	s.want(s.rollback(""), `NOT_COVERED: release "1.0.0" cannot return`)
}

// A released client refuses a reply with a member that it does not know.
func TestAStacksReplyDoesNotNameTheGates(t *testing.T) {
	s := newSite(t)
	s.split()
	documenttest.WantEqual(t, "the releases that stop", len(s.stopsOf(s.Revocation(nil, []string{"profile"}))), 1)
	client, _ := s.front.(*service.Client)
	var replies string
	for listed, err := range client.Transit.List(t.Context(), "replies/") {
		s.must(err)
		replies += string(trusttest.Must(client.Transit.Get(t.Context(), listed.Key))(t))
	}
	if !strings.Contains(replies, "ADMITTED") || strings.Contains(replies, "stops") {
		t.Errorf("got the reply %s", replies)
	}
}
