package cdk

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// WorkloadProps says where the service is. The first two values are in its Settings output.
type WorkloadProps struct {
	EventBusARN    string
	EvidenceBucket string

	// GateDeployments names the deployments whose gates run here, each as AGENT/ENV.
	// The service's Props.GateDeployments must give them to this account.
	GateDeployments []string
}

// Workload is the service's end in an account, or a Region, where gates run.
type Workload struct {
	GateAccess
}

// NewWorkload forwards the account's deployment events to the service, whose
// Props.WorkloadAccounts must list the account. A bad name in props fails the synthesis.
func NewWorkload(scope constructs.Construct, id string, props WorkloadProps) *Workload {
	c := constructs.NewConstruct(scope, &id)
	awsevents.NewRule(c, jsii.String("Deployments"), &awsevents.RuleProps{EventPattern: deploymentEvents()}).AddTarget(
		awseventstargets.NewEventBus(awsevents.EventBus_FromEventBusArn(c, jsii.String("Bus"), &props.EventBusARN), nil))
	bucket := awss3.Bucket_FromBucketName(c, jsii.String("Bucket"), &props.EvidenceBucket)
	if err := checkGateDeployments(props.GateDeployments, nil); err != nil {
		awscdk.Annotations_Of(c).AddError(jsii.String(err.Error()))
	}
	return &Workload{newGateAccess(c, bucket, props.GateDeployments)}
}

// admitWorkloads is the service's side of NewWorkload.
func (r *Rollcall) admitWorkloads() {
	if len(r.props.WorkloadAccounts) == 0 {
		return
	}
	var accounts []awsiam.IPrincipal
	for _, id := range r.props.WorkloadAccounts {
		accounts = append(accounts, awsiam.NewAccountPrincipal(id))
	}
	r.admitGates(accounts)
	events := r.putEvents(append(slices.Clone(awsSources), ownSource)...).to(accounts...)
	// A statement's id must be unique on its bus.
	events.SetSid(jsii.String("Workloads"))
	r.Bus.AddToResourcePolicy(events)
}
