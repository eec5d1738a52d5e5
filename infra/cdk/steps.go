package cdk

import (
	"path/filepath"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"
)

// Step is one of the three functions, with its role and queues.
type Step struct {
	Function           awslambda.Function
	Role               awsiam.Role
	Queue, DeadLetters awssqs.Queue

	name string
}

// maxDeliveries is the service's port.MaxDeliveries.
const maxDeliveries = 5

func (s *Step) topic() string { return strings.ToLower(s.name) }

func (s *Step) inbox() string { return "inbox/" + s.topic() + "/*" }

// receipts is the partition that notes what the step has left in its inbox.
func (s *Step) receipts() string { return "receipts/" + s.topic() }

// minutes is the function's timeout. Verify waits for other people's servers.
func (s *Step) minutes() int {
	if s.name == "Verify" {
		return 5
	}
	return 1
}

func minutes(n int) awscdk.Duration { return awscdk.Duration_Minutes(jsii.Number(n)) }

// newStep leaves the function for later, since its settings name all the rest.
func (r *Rollcall) newStep(name string) *Step {
	s := &Step{name: name}
	s.Role = awsiam.NewRole(r.Construct, jsii.String(name+"Role"), &awsiam.RoleProps{AssumedBy: service("lambda")})
	s.DeadLetters = awssqs.NewQueue(r.Construct, jsii.String(name+"DeadLetters"), &awssqs.QueueProps{
		Encryption: awssqs.QueueEncryption_SQS_MANAGED, EnforceSSL: jsii.Bool(true), RetentionPeriod: awscdk.Duration_Days(jsii.Number(14)),
	})
	s.Queue = awssqs.NewQueue(r.Construct, jsii.String(name+"Queue"), &awssqs.QueueProps{
		Encryption: awssqs.QueueEncryption_SQS_MANAGED, EnforceSSL: jsii.Bool(true), RetentionPeriod: awscdk.Duration_Days(jsii.Number(4)),
		VisibilityTimeout: minutes(6 * s.minutes()),
		DeadLetterQueue:   &awssqs.DeadLetterQueue{Queue: s.DeadLetters, MaxReceiveCount: jsii.Number(maxDeliveries)},
	})
	return s
}

func service(name string) awsiam.ServicePrincipal {
	return awsiam.NewServicePrincipal(jsii.String(name+".amazonaws.com"), nil)
}

// addFunctions caps each function. A new account may run only ten at once, and a message
// whose function is throttled stays hidden for six of that function's timeouts.
func (r *Rollcall) addFunctions() {
	r.addFunction(r.Materialize, 1024, awslambda.EventSourceMappingOptions{
		BatchSize: jsii.Number(10), MaxConcurrency: jsii.Number(max(2, r.props.VerifyConcurrency/5)),
	})
	// One run at a time, so that a slow collector delays no other.
	r.addFunction(r.Verify, r.props.VerifyMemoryMB, awslambda.EventSourceMappingOptions{
		BatchSize: jsii.Number(1), MaxConcurrency: jsii.Number(r.props.VerifyConcurrency),
	})
	// The log has one end: large batches share a commit, and more appenders would only race.
	r.addFunction(r.Evidence, 1024, awslambda.EventSourceMappingOptions{
		BatchSize: jsii.Number(100), MaxBatchingWindow: awscdk.Duration_Seconds(jsii.Number(1)), MaxConcurrency: jsii.Number(2),
	})
	if len(r.props.SubnetIDs) > 0 {
		r.placeInVPC(r.Verify)
	}
}

func (r *Rollcall) addFunction(s *Step, memoryMB int, mapping awslambda.EventSourceMappingOptions) {
	s.Function = awslambda.NewFunction(r.Construct, &s.name, &awslambda.FunctionProps{
		Runtime: awslambda.Runtime_PROVIDED_AL2023(), Architecture: awslambda.Architecture_ARM_64(), Handler: jsii.String("bootstrap"),
		Code: awslambda.Code_FromAsset(jsii.String(filepath.Join(r.props.FunctionsDir, s.topic())), nil),
		Role: s.Role, MemorySize: jsii.Number(memoryMB), Timeout: minutes(s.minutes()), LogGroup: r.newLogs(s.name, s.Role),
		Environment: &map[string]*string{"ROLLCALL_STACK": r.stack.ToJsonString(r.settings(), nil)},
		// Lambda follows one trace for a whole batch, so it would take many deployments' retries
		// for one loop, and drop them. The service bounds each deployment's chain itself.
		RecursiveLoop: awslambda.RecursiveLoop_ALLOW,
	})
	grant(s.Role, allow("sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes", *s.Queue.QueueArn()))
	mapping.EventSourceArn, mapping.ReportBatchItemFailures = s.Queue.QueueArn(), jsii.Bool(true)
	s.Function.AddEventSourceMapping(jsii.String("Queue"), &mapping)
}

func (r *Rollcall) newLogs(name string, writer awsiam.Role) awslogs.LogGroup {
	logs := awslogs.NewLogGroup(r.Construct, jsii.String(name+"Logs"), &awslogs.LogGroupProps{
		Retention: awslogs.RetentionDays_THREE_MONTHS, RemovalPolicy: r.removal(),
	})
	grant(writer, allow("logs:CreateLogStream logs:PutLogEvents", *logs.LogGroupArn()))
	return logs
}

// placeInVPC takes ids and not a Vpc, which could only be looked up in an account.
func (r *Rollcall) placeInVPC(s *Step) {
	function, _ := s.Function.Node().DefaultChild().(awslambda.CfnFunction)
	function.SetVpcConfig(&awslambda.CfnFunction_VpcConfigProperty{
		SubnetIds: jsii.Strings(r.props.SubnetIDs...), SecurityGroupIds: jsii.Strings(r.props.SecurityGroupIDs...),
	})
	const interfaces = "ec2:CreateNetworkInterface ec2:DeleteNetworkInterface ec2:DescribeNetworkInterfaces ec2:DescribeSubnets " +
		"ec2:AssignPrivateIpAddresses ec2:UnassignPrivateIpAddresses"
	grant(s.Role, allow(interfaces, "*"), deny(interfaces, "*").when("Null", "lambda:SourceFunctionArn", "false"))
	suppress(s.Role, "IAM5", "Lambda needs these on every resource to join a VPC. The function's own code is denied them.", "Resource::*")
}

// addAPI serves the read-only queries, to callers who sign with SigV4.
func (r *Rollcall) addAPI() *string {
	return r.Evidence.Function.AddFunctionUrl(&awslambda.FunctionUrlOptions{AuthType: awslambda.FunctionUrlAuthType_AWS_IAM}).Url()
}
