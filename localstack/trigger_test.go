//go:build stack

package localstack

import (
	"fmt"
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

func (s *stack) triggers(t *testing.T) {
	cluster, ecs := arn("ecs", "cluster/main"), arn("ecs", "service/main/agent")
	group, release := arn("codedeploy", "deploymentgroup:agent/production"), arn("codepipeline", "agent")
	scaling := arn("autoscaling", "autoScalingGroup:%s:autoScalingGroupName/agent")
	concerns := func(arns ...string) func(*trust.Policy) { return func(p *trust.Policy) { p.AWSResources = arns } }
	d := s.newSite(t, 1).release(concerns(ecs, group, release, fmt.Sprintf(scaling, "*")))

	task := fmt.Sprintf(`{"clusterArn":%q,"group":"service:agent","lastStatus":"RUNNING","version":3}`, cluster)
	taskStarted := func(bus string) string {
		return s.emit(t, bus, "aws.ecs", "ECS Task State Change", arn("ecs", "task/main/1"), task)
	}
	for _, e := range [][4]string{
		{"aws.ecs", "ECS Deployment State Change", ecs, `{"eventType":"INFO","eventName":"SERVICE_DEPLOYMENT_COMPLETED"}`},
		{"aws.ecs", "ECS Service Action", ecs, `{"eventType":"INFO","eventName":"SERVICE_STEADY_STATE"}`},
		{"aws.ecs", "ECS Task State Change", arn("ecs", "task/main/1"), task},
		{"aws.codedeploy", "CodeDeploy Deployment State-change Notification", group, `{"application":"agent","state":"SUCCESS"}`},
		{"aws.codepipeline", "CodePipeline Pipeline Execution State Change", release, `{"pipeline":"agent","state":"SUCCEEDED","version":1.0}`},
		{"aws.autoscaling", "EC2 Instance Launch Successful", fmt.Sprintf(scaling, "6d4f"), `{"StatusCode":"InProgress"}`},
		{"aws.autoscaling", "EC2 Instance Terminate Successful", fmt.Sprintf(scaling, "6d4f"), `{"StatusCode":"InProgress"}`},
	} {
		s.await(t, s.emit(t, defaultBus, e[0], e[1], e[2], e[3]))
		d.wantRun(e[0], readback.Pass, readback.ReasonComplete)
	}
	s.await(t, taskStarted(path.Base(s.EventBus))) // as another account forwards it
	d.wantRun("aws.ecs", readback.Pass, readback.ReasonComplete)

	// The longest debounce, so that no machine is too slow for the burst to fit in it.
	s.debounce(t, "15m")
	since := s.proxy.watch()
	var burst []string
	for range 10 {
		burst = append(burst, taskStarted(defaultBus))
	}
	s.await(t, burst...)
	equal(t, "runs queued for a burst", len(sent(since(), d.AgentID)), 1)
	s.debounce(t, "0s")

	d.submit(record.Admitted, d.policy(2, concerns(group)))
	d.wantRun("release", readback.Pass, readback.ReasonComplete)
	since = s.proxy.watch()
	s.await(t, taskStarted(defaultBus), s.emit(t, defaultBus, "aws.codedeploy", "CodeDeploy Deployment State-change Notification", group, `{"state":"START"}`))
	equal(t, "messages and objects for unrelated events", len(sent(since()))+len(matching(since(), "s3:PutObject")), 0)
}

func (s *stack) poisonMessages(t *testing.T) {
	d := s.newSite(t, 1).release()
	s.wantNoDeadLetters(t)
	for _, step := range port.Topics {
		s.send(t, s.Queues[step], []byte("poison"))
	}
	d.verify(readback.Pass, readback.ReasonComplete)
	for _, step := range port.Topics {
		dead := s.DeadLetterQueues[step]
		eventually(t, "a dead letter", func() bool { return s.length(t, dead) > 0 })
		letter := must(s.sqs.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &dead}))(t).Messages[0]
		equal(t, "the dead letter", *letter.Body, "poison")
		equal(t, "its deliveries", len(s.functions[step].lines("message failed", *letter.MessageId)), port.MaxDeliveries)
		must(s.sqs.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: &dead, ReceiptHandle: letter.ReceiptHandle}))(t)
	}
}
