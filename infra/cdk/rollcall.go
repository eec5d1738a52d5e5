// Package cdk is rollcall's serverless stack as an AWS CDK construct.
//
// [New] makes the whole service, once in a stack. [NewWorkload] connects another
// account to it. The command line finds the service through the stack's output
// named Settings, which each function also gets as ROLLCALL_STACK.
package cdk

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// Rollcall is the deployed service.
type Rollcall struct {
	Construct constructs.Construct

	Materialize, Verify, Evidence *Step

	EvidenceBucket awss3.Bucket       // locked
	LogBucket      awss3.Bucket       // the log's tiles and its live checkpoint
	Bus            awsevents.EventBus // takes release events, and carries announcements
	Topic          awssns.Topic       // notifications and alarms

	// Policies to attach to other people's roles.
	AuditorPolicy awsiam.ManagedPolicy // reads evidence, and nothing else
	ReleasePolicy awsiam.ManagedPolicy // also submits documents and asks for runs
	GateAccess

	props                    Props
	stack                    awscdk.Stack
	transit                  awss3.Bucket
	rows, replay             awsdynamodb.Table
	contractKeys, ledgerKeys []awskms.Key
	schedule                 awsevents.Rule
}

// New adds the service to a stack, or says what is wrong with the props.
func New(scope constructs.Construct, id string, props Props) (*Rollcall, error) {
	props, err := props.resolve()
	if err != nil {
		return nil, fmt.Errorf("rollcall: %w", err)
	}
	r := &Rollcall{Construct: constructs.NewConstruct(scope, &id), props: props, stack: awscdk.Stack_Of(scope)}
	r.Materialize, r.Verify, r.Evidence = r.newStep("Materialize"), r.newStep("Verify"), r.newStep("Evidence")
	r.addKeys()
	r.addBuckets()
	r.addTables()
	r.addEvents()
	r.addFunctions()
	r.grantSteps()
	url := r.addAPI()
	r.addPolicies()
	r.addAuthorities()
	r.admitWorkloads()
	r.addAlarms()
	r.addDashboard()
	if props.Stage == Dev {
		r.addTeardown()
	}
	r.addGuard()
	r.addStart()
	r.addSilenceAlarm()
	settings := r.settings()
	settings["api_url"] = url
	r.output("Settings", r.stack.ToJsonString(settings, nil))
	return r, nil
}

func (r *Rollcall) steps() []*Step { return []*Step{r.Materialize, r.Verify, r.Evidence} }

// settings is all that a function or the command line needs to find the stores.
func (r *Rollcall) settings() map[string]any {
	queues, dead := map[string]any{}, map[string]any{}
	for _, step := range r.steps() {
		queues[step.topic()], dead[step.topic()] = step.Queue.QueueUrl(), step.DeadLetters.QueueUrl()
	}
	return map[string]any{
		"format_version": 2, "stage": string(r.props.Stage), "region": r.stack.Region(),
		"root_key": r.props.RootKey, "ledger_origin": r.origin(),
		"evidence_bucket": r.EvidenceBucket.BucketName(), "log_bucket": r.LogBucket.BucketName(), "transit_bucket": r.transit.BucketName(),
		"rows_table": r.rows.TableName(), "replay_table": r.replay.TableName(),
		"contract_keys": keyARNs(r.contractKeys...), "ledger_keys": keyARNs(r.ledgerKeys...),
		"queues": queues, "dead_letter_queues": dead,
		"event_bus": r.Bus.EventBusArn(), "topic_arn": r.Topic.TopicArn(), "secret_prefix": r.secretPrefix(),
		"retention_mode": string(r.retention().Mode()), "retention_days": r.props.RetentionDays,
	}
}

// origin names the log after its bucket, so no two logs share a name.
func (r *Rollcall) origin() string { return "rollcall/" + *r.EvidenceBucket.BucketName() }

func (r *Rollcall) secretPrefix() string { return "rollcall/" + *r.stack.StackName() + "/" }

// removal is what deleting the stack does to whatever holds evidence or a key.
// Production keeps it, unless the deployment that created it failed and is being undone.
func (r *Rollcall) removal() awscdk.RemovalPolicy {
	if r.props.Stage == Dev {
		return awscdk.RemovalPolicy_DESTROY
	}
	return awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE
}

// output keeps its name wherever in the stack the construct is.
func (r *Rollcall) output(name string, value *string) {
	awscdk.NewCfnOutput(r.Construct, jsii.String(name+"Output"), &awscdk.CfnOutputProps{Key: &name, Value: value})
}
