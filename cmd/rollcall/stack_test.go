//go:build stack

package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/server"
)

// TestStackScripts runs against a stack named prod on LocalStack, whose root key is kms:alias/root.
func TestStackScripts(t *testing.T) {
	local := server.Start(t)
	stack := deployStack(t, local)
	replayTable, db := &stack.Settings.ReplayTable, dynamodb.NewFromConfig(stack.Config)
	trusttest.Must(db.UpdateTimeToLive(t.Context(), &dynamodb.UpdateTimeToLiveInput{
		TableName: replayTable, TimeToLiveSpecification: &tables.TimeToLiveSpecification{AttributeName: new("expires_at"), Enabled: new(true)},
	}))(t)
	lambda := awstest.NewLambda(t)
	keys, secrets := kms.NewFromConfig(stack.Config), secretsmanager.NewFromConfig(stack.Config)
	key := stack.Settings.LedgerKeys[0]
	secret := stack.Settings.SecretPrefix + document.Deployment{AgentID: "bot", Environment: "production"}.ID()
	scripts := scriptsIn("testdata/stack", scriptCommands{
		"take-parts-away": func(*testscript.TestScript, bool, []string) {
			lambda.Set(stack.Settings.Queues[port.Verify], 8)
			trusttest.Must(keys.DisableKey(t.Context(), &kms.DisableKeyInput{KeyId: &key}))(t)
			trusttest.Must(secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: &secret}))(t)
		},
		"put-parts-back": func(*testscript.TestScript, bool, []string) {
			lambda.Set("", 10)
			trusttest.Must(keys.EnableKey(t.Context(), &kms.EnableKeyInput{KeyId: &key}))(t)
			trusttest.Must(secrets.RestoreSecret(t.Context(), &secretsmanager.RestoreSecretInput{SecretId: &secret}))(t)
		},
		"put-row": func(ts *testscript.TestScript, _ bool, args []string) {
			value := strings.ReplaceAll(args[2], "NOW", string(document.TimeOf(time.Now())))
			ts.Check(stack.Rows.Put(t.Context(), port.Row{RowKey: port.RowKey{Partition: args[0], Sort: args[1]}, Value: []byte(value)}))
		},
		"start-functions": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Defer(runSteps(t, stack)) },
		"recreate-replay-table": func(*testscript.TestScript, bool, []string) {
			trusttest.Must(db.DeleteTable(t.Context(), &dynamodb.DeleteTableInput{TableName: replayTable}))(t)
			awstest.CreateTable(t, stack.Config, *replayTable, "pk")
		},
		"dead-letter": func(ts *testscript.TestScript, _ bool, _ []string) {
			dead := *stack.Settings
			dead.Queues = dead.DeadLetterQueues
			ts.Check(trusttest.Must(aws.Open(stack.Config, &dead))(t).Queue.Send(t.Context(), port.Verify, []byte("x"), 0))
		},
	}, append(local.Env(), lambda.Env)...)
	testscript.Run(t, scripts)
}

func deployStack(t *testing.T, local server.Server) *aws.Stack {
	ctx, cfg := t.Context(), local.Config()
	s := awstest.Provision(t, cfg).Settings

	rootARN := awstest.CreateKey(t, cfg)
	trusttest.Must(kms.NewFromConfig(cfg).CreateAlias(ctx, &kms.CreateAliasInput{AliasName: new("alias/root"), TargetKeyId: &rootARN}))(t)
	root := trusttest.Must(document.NewKey(trusttest.Must(aws.OpenKey(ctx, cfg, rootARN))(t).Public()))(t)
	s.RootKey = trusttest.Must(document.Canonical(root.JWK()))(t)

	bus, queue := eventbridge.NewFromConfig(cfg), s.Queues[port.Materialize]
	trusttest.Must(bus.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: &s.EventBus}))(t)
	trusttest.Must(bus.PutRule(ctx, &eventbridge.PutRuleInput{Name: new("own"), EventBusName: &s.EventBus, EventPattern: new(`{"source":["rollcall"]}`)}))(t)
	trusttest.Must(bus.PutTargets(ctx, &eventbridge.PutTargetsInput{Rule: new("own"), EventBusName: &s.EventBus, Targets: []events.Target{
		{Id: new("materialize"), Arn: new(awstest.ARN("sqs", queue[strings.LastIndex(queue, "/")+1:]))},
	}}))(t)

	template := fmt.Sprintf(`{"Resources":{"Any":{"Type":"AWS::SNS::Topic"}},"Outputs":{"Settings":{"Value":%q}}}`, trusttest.Must(document.Canonical(s))(t))
	stacks := cloudformation.NewFromConfig(cfg)
	trusttest.Must(stacks.CreateStack(ctx, &cloudformation.CreateStackInput{StackName: new("prod"), TemplateBody: &template}))(t)
	created := cloudformation.NewStackCreateCompleteWaiter(stacks, func(o *cloudformation.StackCreateCompleteWaiterOptions) {
		o.MinDelay, o.MaxDelay = 100*time.Millisecond, time.Second
	})
	trusttest.Must(created.WaitForOutput(ctx, &cloudformation.DescribeStacksInput{StackName: new("prod")}, 3*time.Minute))(t)
	return trusttest.Must(aws.Open(cfg, s))(t)
}

// runSteps does the three functions' work in this process, and begins with a tick.
func runSteps(t *testing.T, stack *aws.Stack) (stop func()) {
	s := service.New(pipeline.New(stack.Backend, stack.Root, stack.Settings.LedgerOrigin), stack.Transit, slog.New(slog.NewTextHandler(t.Output(), nil)))
	s.Debounce, s.TickPeriod = 0, time.Minute
	s.Chore = func(ctx context.Context) error { return stack.ExtendLocks(ctx, time.Now()) }
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.Run(ctx, time.Minute, func(error) {})
	}()
	return func() {
		cancel()
		<-stopped
	}
}
