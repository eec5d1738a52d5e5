package service_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// changes lists, for each type of AWS event, a member of its detail and the values that start a run.
var changes = map[[2]string][]string{
	{"aws.ecs", "ECS Deployment State Change"}:                            {"eventName", "SERVICE_DEPLOYMENT_COMPLETED", "SERVICE_DEPLOYMENT_FAILED"},
	{"aws.ecs", "ECS Service Action"}:                                     {"eventName", "SERVICE_STEADY_STATE", "SERVICE_DESIRED_COUNT_UPDATED"},
	{"aws.ecs", "ECS Task State Change"}:                                  {"lastStatus", "RUNNING", "STOPPED"},
	{"aws.codedeploy", "CodeDeploy Deployment State-change Notification"}: {"state", "SUCCESS", "FAILURE", "STOP"},
	{"aws.codepipeline", "CodePipeline Pipeline Execution State Change"}:  {"state", "SUCCEEDED", "FAILED"},
	{"aws.autoscaling", "EC2 Instance Launch Successful"}:                 nil,
	{"aws.autoscaling", "EC2 Instance Terminate Successful"}:              nil,
}

var listed = regexp.MustCompile("^(" + strings.Join([]string{ecsService, codeDeploy, codePipe, fmt.Sprintf(scaling, "[^:]*")}, "|") + ")$")

// asksForARun reads an event with the standard library, and as docs/aws.md describes it.
func asksForARun(body []byte, d document.Deployment) (trigger string) {
	var event map[string]any
	dec := json.NewDecoder(strings.NewReader(string(body)))
	dec.UseNumber()
	_ = dec.Decode(&event)
	detail, _ := event["detail"].(map[string]any)
	text := func(value any) string { s, _ := value.(string); return s }
	source, kind := text(event["source"]), text(event["detail-type"])
	if source == "rollcall" && detail["agent_id"] == d.AgentID && detail["environment"] == d.Environment {
		return map[string]string{"Verify": "verify", "Release": "release", "Scheduled Run": "scheduled_run"}[kind]
	}
	resources, _ := event["resources"].([]any)
	if kind == "ECS Task State Change" {
		name, ok := strings.CutPrefix(text(detail["group"]), "service:")
		if resources = nil; ok {
			resources = []any{strings.Replace(text(detail["clusterArn"]), ":cluster/", ":service/", 1) + "/" + name}
		}
	}
	wanted, known := changes[[2]string{source, kind}]
	if known && (wanted == nil || slices.Contains(wanted[1:], text(detail[wanted[0]]))) &&
		slices.ContainsFunc(resources, func(arn any) bool { return listed.MatchString(text(arn)) }) {
		return source
	}
	return ""
}

// wantOnlyItsRun hands an event to materialize. If it is taken, it must start just
// the run that it asks for. Taken or not, it must write no object.
func (a *agent) wantOnlyItsRun(t *testing.T, body []byte) (started bool) {
	r, ctx := a.rig, t.Context()
	step, before := r.steps[port.Materialize], r.written.versions.Load()
	step.Queue, step.Transit, step.Debounce = memory.New(func() time.Time { return r.now }).Queue, memory.NewObjects(), 0
	documenttest.WantError(t, step.Rows.Delete(ctx, port.RowKey{Partition: "pending/runs", Sort: a.ID()}), "")

	var want, got []pipeline.Request
	if err := step.Handle(ctx, port.Materialize, body)[0]; err != nil {
		documenttest.WantFitForEvidence(t, err)
		documenttest.WantEqual(t, "a panic", strings.HasSuffix(err.Error(), "caused a panic"), false)
	} else if trigger := asksForARun(body, a.Deployment); trigger != "" {
		want = append(want, pipeline.Request{Deployment: a.Deployment, Trigger: trigger})
	}
	for _, message := range trusttest.Must(step.Queue.Receive(ctx, port.Verify, time.Hour))(t) {
		got = append(got, *trusttest.Must(document.Parse[pipeline.Request](message.Body))(t))
	}
	documenttest.WantEqual(t, "the runs of "+document.Clip(string(body), 500), got, want)
	documenttest.WantEqual(t, "objects written", r.written.versions.Load(), before)
	return len(got) > 0
}

func FuzzEvent(f *testing.F) {
	a := startRig(f).unscheduled(withResources)
	for seed := range 30 {
		f.Add([]byte(events.Example(seed)))
	}
	f.Add([]byte(service.Tick))
	f.Add([]byte(`{"source":"rollcall","detail-type":"Verify","detail":{"agent_id":"agent","environment":"production","request_id":"0123456789abcdef"}}`))
	f.Add([]byte(`{"source":"rollcall","detail-type":"Release","detail":{"files":[{"name":"a","sha256":"` + document.Digest(nil) + `"}],"submitter":"b"}}`))
	f.Fuzz(func(t *testing.T, body []byte) { a.wantOnlyItsRun(t, body) })
}

var events = rapid.Custom(func(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
	kinds := [][2]string{{"rollcall", "Verify"}, {"rollcall", "Release"}, {"rollcall", "Seal"}}
	for kind := range changes {
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, func(a, b [2]string) int { return cmp.Compare(a[1], b[1]) })
	kind := rapid.SampledFrom(kinds).Draw(t, "")
	detail := fmt.Sprintf(`"clusterArn":%q,"group":%q`, ecsCluster, pick("service:gates", "service:other", "gates"))
	if wanted := changes[kind]; wanted != nil {
		detail += fmt.Sprintf(`,%q:%q`, wanted[0], pick(append(wanted[1:], "STARTED")...))
	} else if kind[0] == "rollcall" {
		detail = fmt.Sprintf(`"agent_id":%q,"environment":"production"`, pick("agent", "Agent", "agent "))
	}
	resource := pick(ecsService, codeDeploy, codePipe, fmt.Sprintf(scaling, "7c1f"), ecsService+"2", ecsCluster)
	return fmt.Sprintf(`{"id":"1","source":%q,"detail-type":%q,"resources":["x",%q],"detail":{%s}}`, kind[0], kind[1], resource, detail)
})

func TestAnEventStartsJustTheRunThatItAsksFor(t *testing.T) {
	a, started := newRig(t).unscheduled(withResources), 0
	for seed := range 200 {
		if a.wantOnlyItsRun(t, []byte(events.Example(seed))) {
			started++
		}
	}
	if started < 40 || started > 160 {
		t.Errorf("%d of 200 events started a run, so they test little", started)
	}
	tooMany := strings.Replace(steadyState, `"resources":[`, `"resources":[`+strings.Repeat(`"x",`, 100), 1)
	documenttest.WantError(t, a.rig.steps[port.Materialize].Handle(t.Context(), port.Materialize, []byte(tooMany))[0], "lists 101; the limit is 100")
}
