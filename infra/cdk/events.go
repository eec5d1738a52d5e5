package cdk

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"
)

const (
	ownSource          = "rollcall"
	announcementSource = "rollcall.evidence"
)

var awsSources = []string{"aws.ecs", "aws.codedeploy", "aws.codepipeline", "aws.autoscaling"}

// deploymentEvents is coarse. Materialize knows which states and resources matter.
func deploymentEvents() *awsevents.EventPattern {
	return &awsevents.EventPattern{
		Source: jsii.Strings(awsSources...),
		DetailType: jsii.Strings(
			"ECS Deployment State Change", "ECS Service Action", "ECS Task State Change",
			"CodeDeploy Deployment State-change Notification", "CodePipeline Pipeline Execution State Change",
			"EC2 Instance Launch Successful", "EC2 Instance Terminate Successful",
		),
	}
}

func (r *Rollcall) addEvents() {
	r.Bus = awsevents.NewEventBus(r.Construct, jsii.String("Bus"), nil)
	r.Topic = awssns.NewTopic(r.Construct, jsii.String("Topic"), &awssns.TopicProps{EnforceSSL: jsii.Bool(true)})
	r.output("Topic", r.Topic.TopicArn())

	r.addTrigger("Requests", awsevents.RuleProps{EventBus: r.Bus, EventPattern: &awsevents.EventPattern{Source: jsii.Strings(ownSource)}})
	r.addTrigger("Deployments", awsevents.RuleProps{EventPattern: deploymentEvents()})
	r.addTrigger("ForwardedDeployments", awsevents.RuleProps{EventBus: r.Bus, EventPattern: deploymentEvents()})
	r.schedule = r.addTrigger("Schedule", awsevents.RuleProps{Schedule: awsevents.Schedule_Rate(minutes(1))})
}

// addTrigger leads to materialize, where every trigger enters.
func (r *Rollcall) addTrigger(id string, props awsevents.RuleProps) awsevents.Rule {
	rule := awsevents.NewRule(r.Construct, &id, &props)
	rule.AddTarget(awseventstargets.NewSqsQueue(r.Materialize.Queue, &awseventstargets.SqsQueueProps{DeadLetterQueue: r.Materialize.DeadLetters}))
	return rule
}
