package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/trust"
)

func dropProfileRole(p *trust.Policy) { p.Roles.Profile = nil }

func TestANewerAdmissionStopsTheContract(t *testing.T) {
	ceiling := &contract.Capabilities{Tools: map[string]contract.Limits{"close_ticket": {}}}
	for name, c := range map[string]struct {
		change func(*fixture)
		want   gate.State
	}{
		"contract revoked":     {func(f *fixture) { f.revokeContract(f.first) }, gate.Revoked},
		"profile key revoked":  {func(f *fixture) { f.revokeKey(trust.TypeProfile) }, gate.Revoked},
		"manifest key revoked": {func(f *fixture) { f.revokeKey(trust.TypeManifest) }, gate.Revoked},
		"head's key revoked":   {func(f *fixture) { f.revokeKey(trust.TypeContract) }, gate.Revoked},
		"revoked in a gap":     {func(f *fixture) { f.revokeContract(f.first); f.newInventory(); f.newInventory() }, gate.Revoked},
		"revoked in overlap":   {func(f *fixture) { f.release("2.0.0", time.Hour); f.revokeContract(f.first) }, gate.Revoked},
		"role withdrawn":       {func(f *fixture) { f.newPolicy(dropProfileRole) }, gate.Unauthorized},
		"ceiling lowered":      {func(f *fixture) { f.newPolicy(func(p *trust.Policy) { p.Ceiling = ceiling }) }, gate.Unauthorized},
		"withdrawn in overlap": {func(f *fixture) { f.release("2.0.0", time.Hour); f.newPolicy(dropProfileRole) }, gate.Unauthorized},
		"another release":      {func(f *fixture) { f.release("2.0.0", 0) }, gate.Inactive},
	} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			c.change(f)
			f.serveOnlyTheTop()
			for range 2 {
				_ = f.gate.Refresh(t.Context()) // it stops whether or not the rest can be had
				f.want(c.want, f.first)
				f.serveAll()
			}
			f.restart()
			_ = f.gate.Refresh(t.Context())
			if held, err := f.gate.Contract(); held != nil || err == nil {
				t.Error("a restart revived the contract")
			}
		})
	}
}

func TestARevocationDoesNotWaitForOtherDocuments(t *testing.T) {
	f := started(t)
	f.revokeContract(f.first)
	next := f.release("1.0.0", 0)
	var meanwhile gate.State
	f.withheld = func(key string) bool {
		if key == f.Current.Releases[0].Manifest.Key() {
			meanwhile = f.gate.Status().State
		}
		return false
	}
	f.refresh()
	if meanwhile != gate.Revoked {
		t.Errorf("was %s while it fetched", meanwhile)
	}
	f.want(gate.Active, next)
}

func TestTimeIsJudgedAtEachUse(t *testing.T) {
	const life = 20 * time.Minute
	end := func(f *fixture) document.Time { return document.TimeOf(f.Now.Add(life)) }
	for want, change := range map[gate.State]func(*fixture){
		gate.HeadExpired:   func(f *fixture) { f.newInventory(); f.signHead(f.Outside, f.Current, f.Now.Add(life-time.Hour)) },
		gate.PolicyExpired: func(f *fixture) { f.newPolicy(func(p *trust.Policy) { p.ExpiresAt = end(f) }) },
		gate.Inactive:      func(f *fixture) { f.release("2.0.0", life) },
		gate.Expired:       func(f *fixture) { f.Profile.ExpiresAt = end(f); f.first = f.release("1.0.0", 0) },
	} {
		t.Run(string(want), func(t *testing.T) {
			f := started(t)
			change(f)
			f.refresh()
			f.pass(life - time.Millisecond)
			f.want(gate.Active, f.first)
			f.pass(time.Millisecond)
			f.want(want, f.first)
		})
	}
}

func TestRidesOutAnOutageUntilTheHeadExpires(t *testing.T) {
	f := started(t)
	f.withheld = func(string) bool { return true }
	f.pass(59 * time.Minute)
	f.refreshFails("withheld")
	f.want(gate.Active, f.first)
	f.pass(time.Minute)
	f.want(gate.HeadExpired, f.first)
	f.serveAll()
	f.refresh() // a mirror that is stuck on the old head
	f.want(gate.HeadExpired, f.first)
	f.RenewHead()
	f.refresh()
	f.want(gate.Active, f.first)
}

func TestFreshHeadsDoNotExtendAWithheldOverlap(t *testing.T) {
	f := started(t)
	f.pass(50 * time.Minute)
	f.release("2.0.0", 24*time.Hour)
	f.serveOnlyTheTop()
	f.refreshFails("withheld")
	f.want(gate.Active, f.first)
	f.pass(10 * time.Minute)
	f.want(gate.HeadExpired, f.first)
	f.serveAll()
	f.refresh()
	f.want(gate.Active, f.first)
}

func TestAReplacedContractStopsIfItsSuccessorIsWithheld(t *testing.T) {
	f := started(t)
	next := f.release("1.0.0", 0)
	f.serveOnlyTheTop()
	f.refreshFails("withheld")
	f.want(gate.Inactive, f.first)
	f.serveAll()
	f.refresh()
	f.want(gate.Active, next)
}

func TestRevokingACanaryLeavesTheOldRelease(t *testing.T) {
	f := started(t)
	f.revokeContract(f.release("2.0.0", time.Hour))
	f.refresh()
	f.want(gate.Active, f.first)
}

func TestAVoidedRevocationRestoresTheContract(t *testing.T) {
	f := started(t)
	f.revokeContract(f.first)
	f.refresh()
	f.want(gate.Revoked, f.first)
	f.newPolicy(func(p *trust.Policy) { p.VoidedRevocations = []string{f.Current.Revocations[0].SHA256} })
	f.refresh()
	f.want(gate.Active, f.first)
}

func TestWaitsForItsOwnRelease(t *testing.T) {
	f := unstarted(t, func(f *fixture) { f.config.ReleaseID = "2.0.0" })
	f.refresh()
	f.want(gate.Inactive, f.nothing())
	next := f.release("2.0.0", time.Hour)
	f.refresh()
	f.want(gate.Active, next)
}

func TestClockDrift(t *testing.T) {
	var behind time.Duration
	f := started(t, func(f *fixture) { f.config.Now = func() time.Time { return f.Now.Add(-behind) } })
	f.Profile.IssuedAt = document.TimeOf(f.Now)
	f.newPolicy(func(p *trust.Policy) { p.IssuedAt = document.TimeOf(f.Now) })
	next := f.release("1.0.0", 0)
	behind = 5 * time.Minute
	f.refresh()
	f.want(gate.Active, next)
	behind += time.Second
	f.want(gate.ClockBehind, next)
	if err := f.gate.Status().Err; !strings.Contains(err.Error(), "5m1s ahead of this machine's clock") {
		t.Errorf("the error is %v", err)
	}
}

func TestAWorseHeadDoesNotDisplaceAGoodOne(t *testing.T) {
	f := started(t)
	expires := f.Now.Add(time.Hour)
	f.signHead(f.Outside, f.Current, f.Now.Add(-30*time.Minute))
	f.refresh()
	f.signHead(f.Outside, f.Current, f.Now.Add(-2*time.Hour))
	f.refreshFails("expired 1h0m0s ago")
	f.signHead(f.Outside, f.Current, f.Now.Add(30*time.Minute))
	f.refreshFails("ahead of this machine's clock")
	f.want(gate.HeadRefused, f.first)
	if got := f.gate.Status().HeadExpires; !got.Equal(expires) {
		t.Errorf("the head expires at %s, want %s", got, expires)
	}
	f.pass(30 * time.Minute)
	f.refresh()
	f.pass(59 * time.Minute)
	f.want(gate.Active, f.first)
}
