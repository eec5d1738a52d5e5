//go:build stack

package aws_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/server"
)

// runGuard prints the guard's answer to an event. The module cfnresponse exists only on Lambda.
const runGuard = `
import json, runpy, sys, types
sys.modules["cfnresponse"] = types.SimpleNamespace(
    SUCCESS="SUCCESS", FAILED="FAILED", send=lambda event, context, status, data, name, reason: print(status, reason))
runpy.run_path("../../../infra/cdk/guard.py")["handler"](json.loads(sys.argv[1]), None)
`

func TestTheGuardPutsProtectionRightWhenADeploymentIsUndone(t *testing.T) {
	server.Make(t, "localstack-python")
	python := server.Python(trusttest.Must(server.Checkout())(t))
	done := answer{Call: "POST", Body: "<R><UpdateTerminationProtectionResult/></R>"}
	denied := answer{Call: "POST", Status: 403, Body: "<R><Error><Code>AccessDenied</Code></Error></R>"}
	table := answer{Call: "UpdateTable", Body: "{}"}
	for name, c := range map[string]struct {
		request, status, stage string
		script                 []answer
		calls                  []string
		answer                 string
	}{
		"a first deployment fails": {"Delete", "ROLLBACK_IN_PROGRESS", "production", []answer{table, table, done}, []string{
			`"rows", "DeletionProtectionEnabled": false`, `"replay", "DeletionProtectionEnabled": false`, "EnableTerminationProtection=false",
		}, "SUCCESS"},
		"a stack in use is deleted":          {"Delete", "DELETE_IN_PROGRESS", "production", nil, nil, "SUCCESS"},
		"the construct is taken out":         {"Delete", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "production", nil, nil, "SUCCESS"},
		"an ordinary update":                 {"Update", "UPDATE_IN_PROGRESS", "production", nil, nil, "SUCCESS"},
		"production is to become dev":        {"Update", "UPDATE_IN_PROGRESS", "dev", []answer{done}, []string{"EnableTerminationProtection=true"}, "FAILED A production stack cannot"},
		"and protection cannot be turned on": {"Update", "UPDATE_IN_PROGRESS", "dev", []answer{denied}, nil, "another name. Termination protection may be off"},
	} {
		t.Run(name, func(t *testing.T) {
			status := answer{Call: "POST", Body: "<R><DescribeStacksResult><Stacks><member><StackStatus>" + c.status + "</StackStatus></member></Stacks></DescribeStacksResult></R>"}
			fake := awstest.NewFake(t, append([]answer{status}, c.script...)...)
			const settings = `{"Stage":%q,"Tables":"rows replay","RootKey":"k","ContractKeys":"1","LedgerKeys":"1","AuthorityKeys":""}`
			event := fmt.Sprintf(`{"RequestType":%q,"StackId":"s","OldResourceProperties":`+settings+`,"ResourceProperties":`+settings+`}`, c.request, "production", c.stage)
			cmd := exec.CommandContext(t.Context(), python, "-I", "-c", runGuard, event)
			// boto3 would look for a profile with no name.
			cmd.Env = slices.DeleteFunc(fake.Env(), func(v string) bool { return strings.HasSuffix(v, "=") }) // boto3 would look for a profile with no name
			output, err := cmd.CombinedOutput()
			wantText(t, string(output), c.answer)
			must(t, err)
			for i, call := range c.calls {
				wantText(t, fake.Call(i+1).Text, call)
			}
		})
	}
}
