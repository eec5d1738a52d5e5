package cdk

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/go-json-experiment/json"
)

// What the roles and policies allow is tested against real calls, in localstack/.

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

type template struct {
	t *testing.T
	assertions.Template
}

// synthesize fails on whatever cdk-nag or CloudFormation's own rules find.
func synthesize(t *testing.T, build func(awscdk.Stack) error) template {
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: jsii.String(t.TempDir()), Context: &map[string]any{"@aws-cdk/core:validateAgainstDefaultRules": true},
	})
	stack := awscdk.NewStack(app, jsii.String("Test"), nil)
	if err := build(stack); err != nil {
		t.Fatal(err)
	}
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	artifact := app.Synth(nil).GetStackArtifact(stack.ArtifactId())
	for _, message := range *artifact.Messages() {
		t.Errorf("%s: %v", *message.Id, message.Entry.Data) //nolint:staticcheck // the successor of this type has no Go binding
	}
	text, err := os.ReadFile(*artifact.TemplateFullPath())
	if err != nil {
		t.Fatal(err)
	}
	return template{t, assertions.Template_FromString(jsii.String(string(text)), nil)}
}

func deploy(t *testing.T, props Props) template {
	return synthesize(t, func(stack awscdk.Stack) error {
		_, err := New(stack, "Rollcall", props)
		return err
	})
}

// want counts the resources of a type whose JSON holds all the parts.
func (tpl template) want(count int, kind string, parts ...string) {
	tpl.t.Helper()
	found := 0
	for id, resource := range *tpl.FindResources(jsii.String("AWS::"+kind), nil) {
		text, err := json.Marshal(map[string]any{id: resource}, json.Deterministic(true))
		matches := err == nil
		for _, part := range parts {
			matches = matches && strings.Contains(string(text), part)
		}
		if matches {
			found++
		}
	}
	if found != count {
		tpl.t.Errorf("got %d of %s with %s, want %d", found, kind, parts, count)
	}
}

const retained = `"DeletionPolicy":"RetainExceptOnCreate"`

func TestProduction(t *testing.T) {
	props := validProps(t)
	props.ContractKeys, props.LedgerKeys = 2, 3
	props.SubnetIDs, props.SecurityGroupIDs = []string{"subnet-0123456789abcdef0"}, []string{"sg-0123456789abcdef0"}
	props.WorkloadAccounts, props.AuthorityKeys = []string{"111122223333"}, []string{"manifest", "profile"}
	props.GitHubSubjects, props.GitHubSigns = []string{"repo:acme/agents:environment:production", "repo:acme@12/bots@345:environment:production"}, []string{"manifest"}
	tpl := deploy(t, props)

	tpl.want(1, "S3::Bucket", `"DefaultRetention":{"Days":2555,"Mode":"COMPLIANCE"}`, retained)
	tpl.want(0, "S3::Bucket", "ObjectLock", "Lifecycle")
	tpl.want(1, "S3::Bucket", `{"RollcallLogBucket`, retained)
	tpl.want(1, "S3::Bucket", "Versioning")
	tpl.want(3, "S3::BucketPolicy", retained, "aws:SecureTransport")
	tpl.want(2, "DynamoDB::Table", retained, `"DeletionProtectionEnabled":true`, `"PointInTimeRecoveryEnabled":true`)
	tpl.want(7, "KMS::Key", retained, "ECC_NIST_P256")
	tpl.want(2, "KMS::Key", "ContractKey", "Deny", "MaterializeRole")
	tpl.want(3, "KMS::Key", "LedgerKey", "Deny", "EvidenceRole")

	tpl.want(4, "Lambda::Function")
	tpl.wantGuard()
	tpl.want(1, "IAM::Policy", `{"RollcallGuardRole`, "cloudformation:UpdateTerminationProtection", "dynamodb:UpdateTable")
	tpl.want(3, "Lambda::Function", "ROLLCALL_STACK", `"RecursiveLoop":"Allow"`)
	tpl.want(1, "Lambda::EventSourceMapping", "VerifyQueue", `"MaximumConcurrency":5}`)
	tpl.want(2, "Lambda::EventSourceMapping", `"MaximumConcurrency":2}`)
	tpl.want(2, "IAM::ManagedPolicy", "sqs:GetQueueAttributes", "kms:DescribeKey", "secretsmanager:DescribeSecret", "lambda:ListEventSourceMappings", "lambda:GetAccountSettings")
	for _, hidden := range []string{"GetSecretValue", "ReceiveMessage", "lambda:GetFunction"} {
		tpl.want(0, "IAM::ManagedPolicy", hidden)
	}
	tpl.want(3, "Lambda::Function", "provided.al2023", "arm64", "ROLLCALL_STACK")
	tpl.want(0, "Lambda::Function", "api_url")
	tpl.want(1, "Lambda::Function", "VpcConfig")
	tpl.want(1, "Lambda::Function", "VpcConfig", "RollcallVerifyRole")
	tpl.want(1, "Lambda::Url", "AWS_IAM")
	tpl.wantStart()
	tpl.want(3, "Lambda::EventSourceMapping", "ReportBatchItemFailures")
	tpl.want(1, "Events::Rule", "rate(1 minute)", "MaterializeQueue")

	tpl.want(1, "CloudWatch::Alarm", `"MetricName":"Lost"`)
	tpl.want(11, "CloudWatch::Alarm", `"AlarmActions":[{"Ref":"RollcallTopic`)
	tpl.want(1, "CloudWatch::Alarm", `"Ticks"`, "LessThanThreshold", `"breaching"`)
	tpl.want(1, "SNS::TopicPolicy", "cloudwatch.amazonaws.com")
	for _, sustained := range []string{"Fail", "Error"} {
		tpl.want(1, "CloudWatch::Alarm", fmt.Sprintf(`"MetricName":%q`, sustained), `"EvaluationPeriods":4`, `"Period":900`)
	}

	tpl.want(1, "Events::EventBusPolicy", "111122223333", "events:source", "aws.ecs")
	tpl.want(0, "Events::EventBusPolicy", announcementSource)
	tpl.want(1, "S3::BucketPolicy", "111122223333")
	tpl.want(1, "IAM::Role", `"StringEquals":{"token.actions.githubusercontent.com:aud":"sts.amazonaws.com","token.actions.githubusercontent.com:sub":["repo:acme/`,
		`"repo:acme@12/bots@345:environment:production"]`)
	tpl.want(1, "IAM::Policy", "AuthorityKeymanifest")
	tpl.want(1, "IAM::Policy", "AuthorityKeymanifest", "ReleaseRole")
	tpl.want(0, "IAM::Policy", "AuthorityKeyprofile")
}

func TestDevCanBeTornDown(t *testing.T) {
	props := validProps(t)
	props.Stage, props.RetentionDays, props.VerifyConcurrency = Dev, 0, 100
	tpl := deploy(t, props)
	tpl.want(1, "Lambda::EventSourceMapping", "VerifyQueue", `"MaximumConcurrency":100}`)
	tpl.want(1, "Lambda::EventSourceMapping", "MaterializeQueue", `"MaximumConcurrency":20}`)
	tpl.wantGuard()
	tpl.want(1, "IAM::Policy", `{"RollcallGuardRole`, "cloudformation:UpdateTerminationProtection")
	tpl.want(1, "IAM::Policy", `["s3:DeleteObject","s3:DeleteObjectVersion","s3:BypassGovernanceRetention"]`, `["s3:DeleteObject","s3:DeleteObjectVersion"]`)
	tpl.want(1, "S3::Bucket", `"DefaultRetention":{"Days":1,"Mode":"GOVERNANCE"}`)
	tpl.want(2, "DynamoDB::Table", `"DeletionProtectionEnabled":false`)
	for _, kind := range []string{"S3::Bucket", "S3::BucketPolicy", "DynamoDB::Table", "KMS::Key", "Logs::LogGroup"} {
		tpl.want(0, kind, `"Retain`)
	}
	tpl.want(1, "CloudFormation::CustomResource", `"Evidence":{"Ref":"RollcallEvidenceBucket`, `"Log":{"Ref":"RollcallLogBucket`, `"Transit":{"Ref":"RollcallTransitBucket`)
	tpl.wantStart()
	tpl.want(2, "S3::BucketPolicy", "s3:DeleteObjectVersion", `"RollcallTeardown`)
	tpl.want(3, "Lambda::Function", "ROLLCALL_STACK", `"RollcallTeardown`)
}

func TestWorkload(t *testing.T) {
	const bus = "arn:aws:events:eu-west-1:444455556666:event-bus/rollcall"
	tpl := synthesize(t, func(stack awscdk.Stack) error {
		NewWorkload(stack, "Rollcall", WorkloadProps{EventBusARN: bus, EvidenceBucket: "evidence"})
		return nil
	})
	tpl.want(1, "Events::Rule", "aws.ecs", "aws.autoscaling", bus)
	tpl.want(1, "IAM::Policy", "events:PutEvents", bus)
	tpl.want(1, "IAM::ManagedPolicy", "evidence/heads/*", "evidence/admissions/*", "evidence/documents/*", "evidence/contracts/*", "evidence/roots/*")
	for _, hidden := range []string{"evidence/*", "records", "ledger", "commits"} {
		tpl.want(0, "IAM::ManagedPolicy", hidden)
	}
}
