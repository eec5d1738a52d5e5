package cdk

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

// botID is where the store keeps "bot" in "production".
const botID = "d1f78aba02689d9d0b182c35eaa40daadffd5226c23ad0a17d8db060470c860a"

func TestGatesReadOnlyNamedDeployments(t *testing.T) {
	props := validProps(t)
	props.WorkloadAccounts = []string{"111122223333", "444455556666"}
	props.GateDeployments = []string{"bot/production@111122223333", "bot/production", "a%2Fb/test"}
	tpl := deploy(t, props)
	tpl.want(1, "IAM::ManagedPolicy", "GatePolicybotproduction", "/heads/"+botID+".json", "/admissions/"+botID+"/*", "/documents/*", "/contracts/*", "/roots/*")
	tpl.want(2, "IAM::ManagedPolicy", "GatePolicy", "/heads/")
	tpl.want(0, "IAM::ManagedPolicy", "GatePolicy", "/heads/*")
	tpl.want(0, "IAM::ManagedPolicy", "GatePolicy", "/admissions/*")
	tpl.HasOutput(new("GatePolicybotproduction"+strings.ToUpper(botID[:8])), map[string]any{})

	for account, want := range map[string]int{"111122223333": 1, "444455556666": 0} {
		heads := 0
		for _, policy := range *tpl.FindResources(new("AWS::S3::BucketPolicy"), nil) {
			properties, _ := (*policy)["Properties"].(map[string]any)
			document, _ := properties["PolicyDocument"].(map[string]any)
			statements, _ := document["Statement"].([]any)
			for _, statement := range statements {
				if text := fmt.Sprint(statement); strings.Contains(text, account) && strings.Contains(text, "/heads/") {
					if heads++; !strings.Contains(text, "/heads/"+botID) {
						t.Errorf("%s is given %s", account, text)
					}
				}
			}
		}
		if heads != want {
			t.Errorf("%s is given heads by %d statements, want %d", account, heads, want)
		}
	}
}

func TestAWorkloadsRolesCanMoveToNamedDeployments(t *testing.T) {
	for entries, broad := range map[string]int{"* bot/production": 1, "bot/production": 0} {
		tpl := synthesize(t, func(stack awscdk.Stack) error {
			w := NewWorkload(stack, "Rollcall", WorkloadProps{
				EventBusARN: "arn:aws:events:eu-west-1:444455556666:event-bus/rollcall", EvidenceBucket: "evidence", GateDeployments: strings.Fields(entries),
			})
			if w.GatePolicies["bot/production"] == nil {
				return fmt.Errorf("the policies are %v", w.GatePolicies)
			}
			return nil
		})
		tpl.want(1, "IAM::ManagedPolicy", "evidence/heads/"+botID+".json")
		tpl.want(broad, "IAM::ManagedPolicy", "evidence/heads/*")
	}
}

func TestBadGateDeploymentsAreRefused(t *testing.T) {
	var many []string
	for i := range maxWorkloadDeployments + 1 {
		many = append(many, fmt.Sprintf("bot/%d@111122223333", i))
	}
	for entries, want := range map[string]string{
		"bot": "want AGENT/ENV", "bot/*": "want AGENT/ENV", "a/b/c": "want AGENT/ENV", "a%/b": "want AGENT/ENV", "a/b@1": "want AGENT/ENV",
		"a/b a/b": "listed twice", "a/b@444455556666": "not one of the workload accounts", strings.Join(many, " "): "the limits are",
	} {
		props := validProps(t)
		props.WorkloadAccounts, props.GateDeployments = []string{"111122223333"}, strings.Fields(entries)
		if _, err := New(nil, "Rollcall", props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", entries, err, want)
		}
	}
}
