package cdk

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
)

// statement builds a policy statement. The CDK's own grants are not used, since
// each gives more than it is asked for: GrantWrite, say, lets a role delete.
type statement struct{ awsiam.PolicyStatement }

// allow takes actions that are separated by spaces.
func allow(actions string, resources ...string) statement {
	return statement{awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings(strings.Fields(actions)...), Resources: jsii.Strings(resources...),
	})}
}

func deny(actions string, resources ...string) statement {
	s := allow(actions, resources...)
	s.SetEffect(awsiam.Effect_DENY)
	return s
}

func (s statement) when(operator, key string, values ...string) statement {
	s.AddCondition(&operator, map[string]any{key: values})
	return s
}

// allBut applies a statement that names no resource to every resource but these.
func (s statement) allBut(resources ...string) statement {
	s.AddNotResources(*jsii.Strings(resources...)...)
	return s
}

// whenAll binds every value of a key, and wants one: ForAllValues passes an absent key.
func (s statement) whenAll(key string, patterns ...string) statement {
	return s.when("ForAllValues:StringLike", key, patterns...).when("Null", key, "false")
}

func (s statement) to(principals ...awsiam.IPrincipal) awsiam.PolicyStatement {
	s.AddPrincipals(principals...)
	return s.PolicyStatement
}

func (s statement) toAnyone() awsiam.PolicyStatement { return s.to(awsiam.NewAnyPrincipal()) }

// toAllBut binds administrators too, for as long as they leave the policy alone.
func (s statement) toAllBut(step *Step) awsiam.PolicyStatement {
	return s.when("ArnNotEquals", "aws:PrincipalArn", *step.Role.RoleArn()).toAnyone()
}

func grant(role awsiam.Role, statements ...statement) {
	for _, s := range statements {
		role.AddToPrincipalPolicy(s.PolicyStatement)
	}
}

func newPolicy(scope constructs.Construct, id, description string, statements ...statement) awsiam.ManagedPolicy {
	policy := awsiam.NewManagedPolicy(scope, &id, &awsiam.ManagedPolicyProps{Description: &description})
	for _, s := range statements {
		policy.AddStatements(s.PolicyStatement)
	}
	allowPrefixes(policy)
	return policy
}

// objects returns the ARNs of key patterns in a bucket.
func objects(bucket awss3.IBucket, patterns ...string) []string {
	arns := make([]string, len(patterns))
	for i, pattern := range patterns {
		arns[i] = *bucket.ArnForObjects(&pattern)
	}
	return arns
}

// suppress gives cdk-nag the reason why a rule does not fit, for all findings or for some.
func suppress(c constructs.IConstruct, rule, reason string, appliesTo ...any) {
	suppression := &cdknag.NagPackSuppression{Id: jsii.String("AwsSolutions-" + rule), Reason: &reason}
	if len(appliesTo) > 0 {
		suppression.AppliesTo = &appliesTo
	}
	cdknag.NagSuppressions_AddResourceSuppressions(c, &[]*cdknag.NagPackSuppression{suppression}, jsii.Bool(true))
}

// allowPrefixes leaves a wildcard action, or a bare wildcard resource, a finding.
func allowPrefixes(c constructs.IConstruct) {
	suppress(c, "IAM5", "Objects, secrets and stack ids are named at run time, so each grant covers one prefix of one resource.",
		&cdknag.RegexAppliesTo{Regex: jsii.String(`/^Resource::.+\*$/`)})
}
