package cdk

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"
)

// addPolicies makes what people, pipelines and gates attach to their own roles.
func (r *Rollcall) addPolicies() {
	r.AuditorPolicy = newPolicy(r.Construct, "AuditorPolicy", "Reads rollcall's evidence", r.readEvidence()...)
	r.ReleasePolicy = newPolicy(r.Construct, "ReleasePolicy", "Submits documents to rollcall, and waits for the verdict", append(r.readEvidence(),
		allow("s3:GetObject s3:PutObject", objects(r.transit, "uploads/*")...),
		allow("s3:GetObject", objects(r.transit, "replies/*")...),
		r.listTransit(),
		r.putEvents(ownSource),
	)...)
	for _, policy := range []awsiam.ManagedPolicy{r.AuditorPolicy, r.ReleasePolicy} {
		suppress(policy, "IAM5", "ListEventSourceMappings and GetAccountSettings take no resource.", "Resource::*")
	}
	r.output("AuditorPolicy", r.AuditorPolicy.ManagedPolicyArn())
	r.output("ReleasePolicy", r.ReleasePolicy.ManagedPolicyArn())
	r.addGatePolicies()
}

func (r *Rollcall) readEvidence() []statement {
	function := *r.Evidence.Function.FunctionArn()
	return append([]statement{
		allow("cloudformation:DescribeStacks", *r.stack.StackId()),
		r.readObjects(everything),
		r.listEvidence(),
		r.readLog(),
		allow("s3:GetObjectRetention", objects(r.EvidenceBucket, everything)...),
		r.readRows(),
		r.readPublicKeys(),
		allow("lambda:InvokeFunctionUrl", function).when("StringEquals", "lambda:FunctionUrlAuthType", "AWS_IAM"),
		// A direct invocation could pose as the queue.
		allow("lambda:InvokeFunction", function).when("Bool", "lambda:InvokedViaFunctionUrl", "true"),
	}, r.examine()...)
}

// examine lets doctor name a part that was disabled or deleted. It shows no message and no secret.
func (r *Rollcall) examine() []statement {
	var queues []string
	for _, s := range r.steps() {
		queues = append(queues, *s.Queue.QueueArn(), *s.DeadLetters.QueueArn())
	}
	return []statement{
		allow("sqs:GetQueueAttributes", queues...),
		allow("kms:DescribeKey", r.signingKeys()...),
		allow("secretsmanager:DescribeSecret", r.secrets(credentialNames)),
		allow("lambda:ListEventSourceMappings lambda:GetAccountSettings", "*"),
	}
}

// addAuthorities makes keys that no function may use, and a role for GitHub Actions.
func (r *Rollcall) addAuthorities() {
	var signing []statement
	for _, name := range r.props.AuthorityKeys {
		key := r.newKey("AuthorityKey" + name)
		r.output("AuthorityKey"+name, key.KeyArn())
		if slices.Contains(r.props.GitHubSigns, name) {
			signing = append(signing, sign(key), allow("kms:GetPublicKey", *key.KeyArn()))
		}
	}
	if len(r.props.GitHubSubjects) == 0 {
		return
	}
	// An account has one provider for an issuer, so the stack does not own it.
	const issuer = "token.actions.githubusercontent.com"
	provider := r.stack.FormatArn(&awscdk.ArnComponents{
		Service: jsii.String("iam"), Region: jsii.String(""), Resource: jsii.String("oidc-provider"), ResourceName: jsii.String(issuer),
	})
	role := awsiam.NewRole(r.Construct, jsii.String("ReleaseRole"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewWebIdentityPrincipal(provider, &map[string]any{
			"StringEquals": map[string]any{issuer + ":aud": "sts.amazonaws.com", issuer + ":sub": r.props.GitHubSubjects},
		}),
		ManagedPolicies: &[]awsiam.IManagedPolicy{r.ReleasePolicy},
	})
	grant(role, signing...)
	r.output("ReleaseRole", role.RoleArn())
}
