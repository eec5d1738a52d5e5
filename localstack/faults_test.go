//go:build stack && load

package localstack

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/rollcall/rollcall/lib/doctor"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
)

// faults returns what an administrator's doctor finds wrong.
func (f *fleet) faults(t *testing.T) (faults []string) {
	cmd := f.command(t, operator, "doctor", "--json")
	output, err := cmd.Output()
	for _, finding := range decode[[]doctor.Finding](t, output) {
		if finding.Failed() {
			faults = append(faults, finding.Check+": "+finding.Detail)
		}
	}
	if cmd.ProcessState.ExitCode() != min(len(faults), 1) {
		t.Fatalf("doctor found %q, and ended with %v", faults, err)
	}
	return faults
}

func (f *fleet) wantNamed(t *testing.T, parts ...string) {
	t.Helper()
	f.wait(t, "doctor to name "+strings.Join(parts, ", "), func() bool {
		return slices.ContainsFunc(f.faults(t), func(fault string) bool { return holdsAll(fault, parts...) })
	})
}

// listen forgets what the subscriber has heard so far.
func (f *fleet) listen(t *testing.T) {
	f.told.heard(t)
	f.told.messages = nil
}

// wantTold waits until the subscriber has a notification about each of the sites.
func (f *fleet) wantTold(t *testing.T, sites []*site, kind string, parts ...string) {
	t.Helper()
	f.wait(t, "the news "+kind, func() bool {
		heard := strings.Join(f.told.heard(t, append(parts, `"type":"`+kind+`"`)...), "")
		return !slices.ContainsFunc(sites, func(d *site) bool { return !strings.Contains(heard, d.AgentID) })
	})
}

func (f *fleet) wantAlarm(t *testing.T, name string) {
	t.Helper()
	f.wait(t, "the alarm "+name, func() bool { return len(f.told.heard(t, "Rollcall"+name+"Alarm", `"NewStateValue": "ALARM"`)) > 0 })
}

// wantNoPass checks that the sites do not stand by a pass, and that the ledger has none of theirs since a moment.
func (f *fleet) wantNoPass(t *testing.T, sites []*site, since time.Time) {
	t.Helper()
	affected := func(agent string) bool {
		return slices.ContainsFunc(sites, func(d *site) bool { return d.AgentID == agent })
	}
	for _, s := range f.standings(t) {
		if affected(s.AgentID) && s.Status == "PASS" {
			t.Errorf("%s stands at PASS", s.AgentID)
		}
	}
	for _, run := range f.runsSince(t, since) {
		if affected(run.AgentID) && run.Status == "PASS" {
			t.Errorf("%s passed at %s, during the fault", run.AgentID, run.Time)
		}
	}
}

// afterRunsInHand returns a moment by which each run that began before now has ended.
func (f *fleet) afterRunsInHand(t *testing.T) time.Time {
	eventually(t, "verify to be idle", func() bool { return len(f.functions[port.Verify].running(t)) == 0 })
	return time.Now()
}

func (f *fleet) disabledMapping(t *testing.T) {
	f.listen(t)
	f.functions[port.Verify].setMapping(t, false)
	since := f.afterRunsInHand(t)
	f.wantNamed(t, "verify mapping", "disabled")
	f.wantTold(t, f.sites, notify.Overdue)
	f.wantAlarm(t, "Overdue")
	f.wantNoPass(t, f.sites, since)

	f.functions[port.Verify].setMapping(t, true)
	f.wantTold(t, f.sites, notify.Recovered)
}

// disableKey returns what undoes it.
func (f *fleet) disableKey(t *testing.T, key string) (enable func()) {
	keys := kms.NewFromConfig(f.admin)
	f.listen(t)
	must(keys.DisableKey(t.Context(), &kms.DisableKeyInput{KeyId: &key}))(t)
	f.wantNamed(t, key, "Disabled")
	return func() { must(keys.EnableKey(t.Context(), &kms.EnableKeyInput{KeyId: &key}))(t) }
}

// disabledContractKey stops the renewal of heads, which these deployments need every half minute. Until one is due, a run rightly passes.
func (f *fleet) disabledContractKey(t *testing.T) {
	enable := f.disableKey(t, f.ContractKeys[0])
	since := time.Now().Add(time.Minute)
	f.wantTold(t, f.sites, notify.Drift, pipeline.ReasonMaterialize)
	f.wantNoPass(t, f.sites, since)

	enable()
	f.wantTold(t, f.sites, notify.Recovered)
}

// disabledLedgerKey leaves the gates healthy, but no run can be put under a checkpoint, so none may be reported.
func (f *fleet) disabledLedgerKey(t *testing.T) {
	enable := f.disableKey(t, f.LedgerKeys[0])
	since, d := time.Now(), f.sites[0]
	verify := f.command(t, releaser, "verify", d.AgentID, "--env", d.Environment)
	check(t, verify.Start())
	ended := make(chan error, 1)
	go func() { ended <- verify.Wait() }()

	f.wantTold(t, f.sites, notify.Overdue)
	f.wantNoPass(t, f.sites, since)
	if len(ended) > 0 && <-ended == nil {
		t.Error("rollcall verify passed while the ledger could not be signed")
	}

	enable()
	f.wantTold(t, f.sites, notify.Recovered)
}

func (f *fleet) deletedSecret(t *testing.T) {
	secrets, sites := secretsmanager.NewFromConfig(f.admin), f.sites[:1]
	name := f.SecretPrefix + sites[0].ID()
	f.listen(t)
	must(secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: &name}))(t)
	since := f.afterRunsInHand(t)
	f.wantNamed(t, "credentials of "+sites[0].String(), "deleted")
	f.wantTold(t, sites, notify.Drift, pipeline.ReasonCredentials)
	f.wantNoPass(t, sites, since)
	equal(t, "deployments that were alerted on", len(f.told.heard(t, `"type":"drift"`)), 1)

	must(secrets.RestoreSecret(t.Context(), &secretsmanager.RestoreSecretInput{SecretId: &name}))(t)
	f.wantTold(t, sites, notify.Recovered)
}

// purgedQueue loses the messages of runs that have ended, one of them the only failure of its deployment.
func (f *fleet) purgedQueue(t *testing.T) {
	evidence, queue, d := f.functions[port.Evidence], f.Queues[port.Evidence], f.sites[0]
	f.listen(t)
	evidence.setMapping(t, false)
	since := time.Now()
	d.claims(staleContract)
	d.trigger()
	f.wait(t, "records to pile up", func() bool {
		return len(f.functions[port.Verify].lines(d.AgentID, `"status":"FAIL"`)) > 0 && f.length(t, queue) >= 5
	})
	d.honest()
	f.afterRunsInHand(t)
	must(f.sqs.PurgeQueue(t.Context(), &sqs.PurgeQueueInput{QueueUrl: &queue}))(t)
	evidence.setMapping(t, true)

	f.wantNamed(t, "evidence messages", "purged")
	f.wantAlarm(t, "Lost")
	f.wait(t, "the lost failure to be in the ledger", func() bool {
		return slices.ContainsFunc(d.leaves(t), func(run ledger.Leaf) bool { return run.Status == "FAIL" && run.Time.Instant().After(since) })
	})
}
