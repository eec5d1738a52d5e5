package cdk

import (
	_ "embed"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

var (
	//go:embed guard.py
	guardCode string

	//go:embed teardown.py
	teardownCode string
)

// addGuard fails an update that would lose a key or the root, as one with a
// forgotten setting would. Only CloudFormation knows the settings from before.
// The guard also lifts the protection of a first deployment that has failed.
func (r *Rollcall) addGuard() {
	p, guarded := r.props, resourcesOf(r.Construct)
	guard, role := r.newCustomResource("Guard", guardCode, map[string]any{
		"RootKey": p.RootKey, "Stage": string(p.Stage), "AuthorityKeys": strings.Join(p.AuthorityKeys, " "),
		"ContractKeys": p.ContractKeys, "LedgerKeys": p.LedgerKeys, "Tables": *r.rows.TableName() + " " + *r.replay.TableName(),
	})
	// A dev stack has this right too, since an update from production changes the role before the guard refuses it.
	grant(role, allow("cloudformation:UpdateTerminationProtection", *r.stack.StackId()))
	if p.Stage == Production {
		grant(role, allow("dynamodb:UpdateTable", *r.rows.TableArn(), *r.replay.TableArn()))
	}
	// All else waits, so whichever resource fails, the guard exists and is deleted before the tables.
	for _, resource := range guarded {
		if !isWithin(resource, r.rows) && !isWithin(resource, r.replay) {
			resource.Node().AddDependency(guard)
		}
	}
}

// addTeardown lets a dev stack be deleted. The CDK's AutoDeleteObjects cannot
// bypass a lock, and would need a hole in the bucket's policy.
func (r *Rollcall) addTeardown() {
	teardown, role := r.newCustomResource("Teardown", teardownCode, map[string]any{
		"Evidence": r.EvidenceBucket.BucketName(), "Log": r.LogBucket.BucketName(), "Transit": r.transit.BucketName(), "Secrets": r.secretPrefix(),
	})
	grant(role,
		allow("s3:ListBucketVersions", *r.EvidenceBucket.BucketArn(), *r.LogBucket.BucketArn(), *r.transit.BucketArn()),
		allow("s3:DeleteObject s3:DeleteObjectVersion s3:BypassGovernanceRetention", objects(r.EvidenceBucket, everything)...),
		allow("s3:DeleteObject s3:DeleteObjectVersion", append(objects(r.LogBucket, everything), objects(r.transit, everything)...)...),
		allow("secretsmanager:ListSecrets", "*"),
		allow("secretsmanager:DeleteSecret", r.secrets("")),
	)
	suppress(role, "IAM5", "ListSecrets takes no resource, and shows no value.", "Resource::*")

	// Deletion goes in reverse: first the writers and the ban on deletes, then the objects.
	r.EvidenceBucket.Policy().Node().AddDependency(teardown)
	r.LogBucket.Policy().Node().AddDependency(teardown)
	for _, s := range r.steps() {
		s.Function.Node().AddDependency(teardown)
	}
}

// addStart has the evidence function begin the ledger, before the schedule starts. It waits
// for all else, since a failed deployment cannot delete a bucket that holds an object.
func (r *Rollcall) addStart() {
	earlier := resourcesOf(r.Construct)
	start := awscdk.NewCustomResource(r.Construct, jsii.String("Start"), &awscdk.CustomResourceProps{
		ServiceToken: r.Evidence.Function.FunctionArn(), ServiceTimeout: minutes(5),
	})
	r.schedule.Node().AddDependency(start)
	for _, resource := range earlier {
		// The policies of materialize's queues name the schedule, so they come after it.
		if !isWithin(resource, r.schedule) && *resource.CfnResourceType() != "AWS::SQS::QueuePolicy" {
			start.Node().AddDependency(resource)
		}
	}
}

// resourcesOf returns what a construct has put in the template so far.
func resourcesOf(scope constructs.Construct) (resources []awscdk.CfnResource) {
	for _, c := range *scope.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if resource, ok := c.(awscdk.CfnResource); ok {
			resources = append(resources, resource)
		}
	}
	return resources
}

func isWithin(c, scope constructs.IConstruct) bool {
	return strings.HasPrefix(*c.Node().Path(), *scope.Node().Path()+"/")
}

// newCustomResource has CloudFormation call code, which may ask what the stack is doing.
func (r *Rollcall) newCustomResource(name, code string, properties map[string]any) (awscdk.CustomResource, awsiam.Role) {
	role := awsiam.NewRole(r.Construct, jsii.String(name+"Role"), &awsiam.RoleProps{AssumedBy: service("lambda")})
	grant(role, allow("cloudformation:DescribeStacks", *r.stack.StackId()))
	allowPrefixes(role)
	function := awslambda.NewFunction(r.Construct, jsii.String(name+"Function"), &awslambda.FunctionProps{
		Runtime: awslambda.Runtime_PYTHON_3_14(), Handler: jsii.String("index.handler"), Code: awslambda.Code_FromInline(&code),
		Role: role, Timeout: minutes(15), LogGroup: r.newLogs(name, role),
	})
	suppress(function, "L1", "The runtime is pinned to a supported one, so that a newer CDK does not change it unasked.")
	return awscdk.NewCustomResource(r.Construct, &name, &awscdk.CustomResourceProps{ServiceToken: function.FunctionArn(), Properties: &properties}), role
}
