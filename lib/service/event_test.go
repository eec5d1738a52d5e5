package service_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const (
	ecsService = "arn:aws:ecs:eu-west-1:111111111111:service/main/gates"
	ecsCluster = "arn:aws:ecs:eu-west-1:111111111111:cluster/main"
	codeDeploy = "arn:aws:codedeploy:eu-west-1:111111111111:deploymentgroup:agent/live"
	codePipe   = "arn:aws:codepipeline:eu-west-1:111111111111:agent"
	scaling    = "arn:aws:autoscaling:eu-west-1:111111111111:autoScalingGroup:%s:autoScalingGroupName/gates"
)

func awsEvent(source, detailType, resource, detail string) string {
	return fmt.Sprintf(`{"version":"0","id":"1","source":"aws.%s","detail-type":%q,"resources":[%q],"detail":{%s}}`, source, detailType, resource, detail)
}

func withResources(p *trust.Policy) {
	p.AWSResources = []string{ecsService, codeDeploy, codePipe, fmt.Sprintf(scaling, "*")}
}

var steadyState = awsEvent("ecs", "ECS Service Action", ecsService, `"eventName":"SERVICE_STEADY_STATE"`)

func TestAnEventStartsARunOnlyIfItConcernsTheDeployment(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(withResources)
	task := func(group, status string) string {
		return awsEvent("ecs", "ECS Task State Change", "arn:aws:ecs:eu-west-1:111111111111:task/main/1",
			fmt.Sprintf(`"clusterArn":%q,"group":%q,"lastStatus":%q,"version":3`, ecsCluster, group, status))
	}
	for event, want := range map[string]string{
		steadyState:                      "PASS",
		task("service:gates", "RUNNING"): "PASS",
		task("service:gates", "PENDING"): "",
		task("service:other", "RUNNING"): "",
		task("family:gates", "RUNNING"):  "",
		awsEvent("ecs", "ECS Deployment State Change", ecsService, `"eventName":"SERVICE_DEPLOYMENT_COMPLETED"`):     "PASS",
		awsEvent("ecs", "ECS Deployment State Change", ecsService, `"eventName":"SERVICE_DEPLOYMENT_IN_PROGRESS"`):   "",
		awsEvent("codedeploy", "CodeDeploy Deployment State-change Notification", codeDeploy, `"state":"SUCCESS"`):   "PASS",
		awsEvent("codepipeline", "CodePipeline Pipeline Execution State Change", codePipe, `"state":"SUCCEEDED"`):    "PASS",
		awsEvent("autoscaling", "EC2 Instance Launch Successful", fmt.Sprintf(scaling, "7c1f"), `"Details":{"a":1}`): "PASS",
		awsEvent("s3", "Object Created", ecsService, ""):                                                             "",
		`{"source":"rollcall","detail-type":"Verify","detail":{"agent_id":"other","environment":"production"}}`:      "",
	} {
		r.pass(time.Second)
		start, before := r.now, len(r.leaves(ledger.Filter{}))
		r.send(event)
		r.pass(10 * time.Second)
		if a.wantRuns(start, want); len(r.leaves(ledger.Filter{})) != before+len(strings.Fields(want)) {
			t.Errorf("%s left other records", event)
		}
	}

	// A policy that drops the resource ends its runs.
	a.tune = every(90 * 24 * time.Hour)
	r.submit(a.nextPolicy())
	r.pass(time.Minute)
	start := r.now
	r.send(steadyState)
	r.pass(time.Minute)
	a.wantRuns(start, "")
}

func TestABurstIsOneRunThatStartsAfterItsLastEvent(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled(withResources)
	start := r.now
	for i := range 40 {
		r.after(time.Duration(i/10)*time.Second, func() { r.send(steadyState) })
	}
	r.pass(time.Minute)
	a.wantRuns(start.Add(4*time.Second), "PASS")
	a.wantRuns(start, "PASS")
}

func TestAPoisonMessageHoldsUpNoOtherAndBecomesADeadLetter(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	for _, topic := range topics {
		r.must(r.queue.Send(t.Context(), topic, []byte(`{"source":`), 0))
	}
	start := a.poke()
	r.pass(10 * time.Minute)
	a.wantRuns(start, "PASS")
	for _, topic := range topics {
		if dead := trusttest.Must(r.queue.DeadLetters(t.Context(), topic))(t); dead != 1 {
			t.Errorf("%s has %d dead letters, want 1", topic, dead)
		}
	}
	r.failures = nil
}

func TestEvidenceLogsInOrderWhateverTheOrderOfItsMessages(t *testing.T) {
	r := newRig(t)
	r.paused[port.Evidence] = true
	r.deploy("agent", every(90*24*time.Hour))
	r.pass(10 * time.Second)
	messages := trusttest.Must(r.queue.Receive(t.Context(), port.Evidence, time.Hour))(t)
	slices.Reverse(messages)
	for _, m := range append(messages, messages...) {
		r.must(r.steps[port.Evidence].Handle(t.Context(), port.Evidence, m.Body)[0])
	}
	var got []string
	for _, leaf := range r.leaves(ledger.Filter{}) {
		got = append(got, fmt.Sprint(leaf.Kind, leaf.Admission))
	}
	if want := []string{"admission1", "admission2", "admission3", "publication3", "verification3"}; !slices.Equal(got, want) {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}

func TestEvidenceTakesAVerificationOnlyFromVerify(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	forged := trusttest.Must(r.reader.ReadRecord(t.Context(), a.runs(time.Time{})[0].RecordSHA256))(t)
	forged.AttemptID = record.NewAttemptID()
	start := r.now
	trusttest.Must(r.steps[port.Materialize].Recorder.Record(t.Context(), forged))(t)
	forged.Time = document.TimeOf(r.now.Add(time.Hour))
	trusttest.Must(r.steps[port.Verify].Recorder.Record(t.Context(), forged))(t)
	r.pass(time.Second)
	a.wantRuns(start, "")
	if got := fmt.Sprint(r.failures); !strings.Contains(got, "materialize may not record a verification") || !strings.Contains(got, "is in the future") {
		t.Errorf("the failures are %s", got)
	}
	r.failures = nil
}

func TestTheScheduleSpreadsRunsAndSurvivesLosingItsRows(t *testing.T) {
	r := newRig(t)
	for i := range 20 {
		r.deploy(fmt.Sprint("agent-", i), nil)
	}
	r.pass(time.Minute)
	for _, a := range r.agents {
		r.must(r.backend.Rows.Delete(t.Context(), port.RowKey{Partition: "plans", Sort: a.ID()}))
	}
	r.pass(6 * time.Minute)
	start, minutes := r.now, map[int]bool{}
	r.after(3*time.Minute, func() { r.send(service.Tick) }) // a duplicate
	r.pass(15*time.Minute - time.Second)
	for _, a := range r.agents {
		a.wantRuns(start, "PASS PASS PASS")
		a.wantTold("")
		minutes[a.runs(start)[0].Time.Instant().Minute()] = true
	}
	if len(minutes) < 4 {
		t.Errorf("the runs fall in only %d of five minutes", len(minutes))
	}
}

// mined panics in the goroutine that stores one document.
type mined struct {
	port.Objects
	digest string
}

func (m mined) Create(ctx context.Context, key string, data []byte) error {
	if strings.Contains(key, m.digest) {
		panic("boom")
	}
	return m.Objects.Create(ctx, key, data)
}

func TestAPanicInAGoroutineOfOneMessageFailsNoOther(t *testing.T) {
	r := newRig(t)
	a := r.unscheduled()
	a.Profile.ReleaseID = "2.0.0"
	r.steps[port.Materialize].Objects = mined{r.backend.Objects, document.Digest(a.Contract())}
	r.submit(a.nextManifest(), a.SignedProfile())
	start := a.poke()
	r.pass(10 * time.Second)
	if a.wantRuns(start, "PASS"); len(r.failures) != 1 || !strings.Contains(r.failures[0].Error(), "caused a panic") {
		t.Errorf("the failures are %v", r.failures)
	}
	r.failures = nil
}
