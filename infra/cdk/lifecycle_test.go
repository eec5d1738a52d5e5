package cdk

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

type resource struct {
	Type      string
	DependsOn []string
}

func (tpl template) resources() map[string]resource {
	var parsed struct{ Resources map[string]resource }
	text, err := json.Marshal(tpl.ToJSON())
	if err == nil {
		err = json.Unmarshal(text, &parsed)
	}
	if err != nil {
		tpl.t.Fatal(err)
	}
	return parsed.Resources
}

// notAwaitedBy names the resources that the one whose id starts with prefix does not wait for.
func (tpl template) notAwaitedBy(prefix string) string {
	resources := tpl.resources()
	var awaited []string
	for id, r := range resources {
		if strings.HasPrefix(id, prefix) {
			awaited = slices.Concat(r.DependsOn, []string{id})
		}
	}
	return namesOf(resources, func(id string, r resource) bool {
		return !slices.Contains(awaited, id) && r.Type != "AWS::SQS::QueuePolicy"
	})
}

// namesOf lists logical ids, without the construct's name and the eight digits of their hash.
func namesOf(resources map[string]resource, chosen func(id string, r resource) bool) string {
	var names []string
	for id, r := range resources {
		if chosen(id, r) {
			names = append(names, strings.TrimPrefix(id[:len(id)-8], "Rollcall"))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// wantStart wants the ledger begun after all else, and before anything that expects it.
func (tpl template) wantStart() {
	tpl.t.Helper()
	tpl.want(1, "CloudFormation::CustomResource", `{"RollcallStart`, `"ServiceToken":{"Fn::GetAtt":["RollcallEvidence`)
	if got := tpl.notAwaitedBy("RollcallStart"); got != "Schedule SilenceAlarm" {
		tpl.t.Errorf("the start does not wait for %s", got)
	}
	tpl.want(1, "Events::Rule", "rate(1 minute)", `"RollcallStart`)
	tpl.want(1, "CloudWatch::Alarm", `"Ticks"`, `"RollcallSchedule`)
}

// wantGuard wants the guard made after the tables, whose protection it may have to lift, and before all else.
func (tpl template) wantGuard() {
	tpl.t.Helper()
	tpl.want(1, "CloudFormation::CustomResource", `{"RollcallGuard`, `"Ref":"RollcallRowsTable`, `"Ref":"RollcallReplayTable`)
	isGuard := func(id string) bool { return strings.HasPrefix(id, "RollcallGuard") }
	got := namesOf(tpl.resources(), func(id string, r resource) bool { return !isGuard(id) && !slices.ContainsFunc(r.DependsOn, isGuard) })
	if want := "ReplayTable RowsTable SilenceAlarm"; got != want { // that alarm waits for the schedule
		tpl.t.Errorf("%s do not wait for the guard, want %s", got, want)
	}
}
