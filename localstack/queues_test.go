//go:build stack

package localstack

import (
	"bytes"
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/localstack/server"
)

func (s *stack) send(t testing.TB, queue string, body []byte) {
	must(s.sqs.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: new(string(body))}))(t)
}

// length counts a queue's messages, less those that are delayed.
func (s *stack) length(t testing.TB, queue string) (n int) {
	names := []sqstypes.QueueAttributeName{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"}
	for _, count := range must(s.sqs.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{QueueUrl: &queue, AttributeNames: names}))(t).Attributes {
		n += must(strconv.Atoi(count))(t)
	}
	return n
}

// drain waits until all three queues are empty at once, and no function is at work.
func (s *stack) drain(t testing.TB) {
	t.Helper()
	eventually(t, "the queues to empty", func() bool {
		since := s.proxy.watch()
		busy := slices.ContainsFunc(port.Topics, func(step port.Topic) bool { return s.length(t, s.Queues[step]) > 0 })
		return !busy && len(since()) == 0
	})
}

func (s *stack) wantNoDeadLetters(t testing.TB) {
	t.Helper()
	for _, step := range port.Topics {
		equal(t, string(step)+"'s dead letters", s.length(t, s.DeadLetterQueues[step]), 0)
	}
}

// sent returns the messages among calls that hold all the parts, less the probes, which come at their own times.
func sent(calls []*call, parts ...string) []*call {
	return slices.DeleteFunc(matching(calls, "sqs:SendMessage", parts...), func(c *call) bool { return bytes.Contains(c.body, []byte(`"probe\"`)) })
}

const defaultBus = "default"

// emit puts an event in an AWS service's name, which LocalStack allows and AWS does not. It returns the event's id.
func (s *stack) emit(t testing.TB, bus, source, detailType, resource, detail string) string {
	entry := eventtypes.PutEventsRequestEntry{EventBusName: &bus, Source: &source, DetailType: &detailType, Resources: []string{resource}, Detail: &detail}
	put := must(eventbridge.NewFromConfig(s.admin).PutEvents(t.Context(), &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{entry}}))(t)
	equal(t, "events that failed", put.FailedEntryCount, 0)
	return *put.Entries[0].EventId
}

// await returns once the rules have brought the events to materialize, once each, and all that follows is done.
func (s *stack) await(t testing.TB, events ...string) {
	t.Helper()
	deliveries := func(id string) int { return len(s.functions[port.Materialize].lines("START", id)) }
	eventually(t, "the events to arrive", func() bool { return !slices.ContainsFunc(events, func(id string) bool { return deliveries(id) == 0 }) })
	s.drain(t)
	for _, id := range events {
		equal(t, "deliveries of an event", deliveries(id), 1)
	}
}

func (s *stack) scheduleRule(t testing.TB) *string {
	return new(path.Base(s.template.ids[s.template.only(t, "AWS::Events::Rule", "Schedule")]))
}

// stopSchedule is for scenarios that count calls, or that set the scene for a tick.
func (s *stack) stopSchedule(t testing.TB) {
	must(eventbridge.NewFromConfig(s.admin).DisableRule(t.Context(), &eventbridge.DisableRuleInput{Name: s.scheduleRule(t)}))(t)
	s.drain(t)
}

// tick sends what the schedule would.
func (s *stack) tick(t testing.TB) {
	s.send(t, s.Queues[port.Materialize], encode(t, map[string]any{
		"version": "0", "id": rand.Text(), "account": server.Account, "region": server.Region, "time": time.Now().UTC().Format(time.RFC3339),
		"source": "aws.events", "detail-type": "Scheduled Event", "resources": []string{}, "detail": struct{}{},
	}))
	s.drain(t)
}

// subscriber is a queue that is subscribed to the stack's topic.
type subscriber struct {
	stack    *stack
	queue    string
	messages []string
}

func (s *stack) subscribe(t testing.TB) *subscriber {
	name := "subscriber-" + rand.Text()
	queue := must(s.sqs.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name}))(t)
	must(sns.NewFromConfig(s.admin).Subscribe(t.Context(), &sns.SubscribeInput{
		TopicArn: new(s.template.outputs["Topic"]), Protocol: new("sqs"), Endpoint: new(arn("sqs", name)), Attributes: map[string]string{"RawMessageDelivery": "true"},
	}))(t)
	return &subscriber{stack: s, queue: *queue.QueueUrl}
}

// heard returns the messages so far that hold all the parts.
func (b *subscriber) heard(t testing.TB, parts ...string) []string {
	for {
		received := must(b.stack.sqs.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &b.queue, MaxNumberOfMessages: 10, VisibilityTimeout: 12 * 60 * 60}))(t)
		if len(received.Messages) == 0 {
			return slices.DeleteFunc(slices.Clone(b.messages), func(message string) bool { return !holdsAll(message, parts...) })
		}
		for _, message := range received.Messages {
			b.messages = append(b.messages, *message.Body)
		}
	}
}
