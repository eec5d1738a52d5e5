package function

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/notify"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
)

// announcementSource is not service.Source, so no announcement can start a run.
const announcementSource = "rollcall.evidence"

var verdictMetrics = map[readback.Status]string{
	readback.Pass: "Pass", readback.Fail: "Fail", readback.Insufficient: "InsufficientData", readback.Error: "Error",
}

// announcer makes known what the ledger's checkpoint has come to cover.
type announcer struct {
	metrics
	bus busSink
}

func (a announcer) logged(ctx context.Context, r *record.Record, digest string) {
	fields := []any{"agent_id", r.AgentID, "environment", r.Environment, "status", r.Status, "reason", r.Reason, "record_sha256", digest}
	switch {
	case r.Refusal != nil:
		a.add(ctx, "refusal logged", map[string]int64{"Refusals": r.Refusal.Count}, fields...)
	case r.Kind == record.KindVerification:
		counts := map[string]int64{"Runs": 1}
		if name, ok := verdictMetrics[readback.Status(r.Status)]; ok {
			counts[name] = 1
		}
		if r.Reason == pipeline.ReasonIdleUnchecked {
			counts["IdleUnchecked"] = 1
		}
		if r.Status == string(readback.Pass) && !r.RolledOut() {
			counts["RolloutIncomplete"] = 1
		}
		a.add(ctx, "run logged", counts, append(fields, "run_id", r.AttemptID)...)
		// An announcement is a hint. The ledger has the run, whatever happens here.
		if err := a.bus.put(ctx, "Verification", verification{r.Entry(digest), r.Releases(), r.RolledOut()}); err != nil {
			a.log.ErrorContext(ctx, "announcing a run", "run_id", r.AttemptID, "error", err)
		}
	}
}

// verification announces a run. A pipeline that waits for a release needs more than its status.
type verification struct {
	ledger.Entry
	Releases  record.Releases `json:"releases"`
	RolledOut bool            `json:"rollout_complete"`
}

// busSink sends notifications to EventBridge.
type busSink struct{ bus aws.Bus }

// Name implements notify.Sink.
func (busSink) Name() string { return "eventbridge" }

// Notify implements notify.Sink.
func (s busSink) Notify(ctx context.Context, n *notify.Notification) error {
	return s.put(ctx, "Notification", n)
}

func (s busSink) put(ctx context.Context, detailType string, detail any) error {
	data, err := document.Canonical(detail)
	if err != nil {
		return err
	}
	return s.bus.Put(ctx, announcementSource, detailType, data)
}

// topicSink sends notifications to SNS: as text to people, and as JSON to programs.
// SNS delivers no attributes with a message that has those two forms, so none is set.
type topicSink struct {
	client *sns.Client
	arn    string
}

func newTopicSink(stack *aws.Stack) topicSink {
	return topicSink{sns.NewFromConfig(stack.Config), stack.Settings.TopicARN}
}

// Name implements notify.Sink.
func (topicSink) Name() string { return "sns" }

// Notify implements notify.Sink.
func (s topicSink) Notify(ctx context.Context, n *notify.Notification) error {
	data, err := document.Canonical(n)
	if err == nil {
		data, err = document.Canonical(map[string]string{"default": string(data), "email": n.Text(), "sms": n.Text()})
	}
	if err != nil {
		return err
	}
	_, err = s.client.Publish(ctx, &sns.PublishInput{
		TopicArn: &s.arn, Message: new(string(data)), MessageStructure: new("json"),
		Subject: new("rollcall: " + n.Type), // SNS refuses one that is long or has control characters, as a name may
	})
	if err != nil {
		return fmt.Errorf("publishing to SNS: %w", err)
	}
	return nil
}
