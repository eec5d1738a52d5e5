// Package function runs one step of the service as a Lambda function, behind its
// SQS queue. The evidence step also serves the query API on its function URL,
// and begins the ledger when CloudFormation creates the stack.
//
// It reads the stack's settings from ROLLCALL_STACK, and makes no call before its
// first event. Its logs are JSON lines on standard output, some of which are also
// metrics in CloudWatch's embedded format.
package function

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/rollcall/rollcall/lib/api"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/service"
)

// Main serves a step's invocations, and never returns.
func Main(step port.Topic) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil)).With("step", step)
	f, err := fromEnvironment(step, log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambda.Start(f.invoke)
}

type function struct {
	*service.Service
	step port.Topic
	api  http.Handler // for evidence alone
}

func fromEnvironment(step port.Topic, log *slog.Logger) (*function, error) {
	settings, err := aws.ParseSettings(os.Getenv("ROLLCALL_STACK"))
	if err != nil {
		return nil, fmt.Errorf("ROLLCALL_STACK: %w", err)
	}
	cfg, err := aws.LoadConfig(context.Background())
	if err != nil {
		return nil, err
	}
	stack, err := aws.Open(cfg, settings)
	if err != nil {
		return nil, err
	}
	f := newFunction(step, stack, log)
	if text := os.Getenv("ROLLCALL_DEBOUNCE"); text != "" {
		if f.Debounce, err = time.ParseDuration(text); err != nil || f.Debounce < 0 || f.Debounce > 15*time.Minute {
			return nil, fmt.Errorf("ROLLCALL_DEBOUNCE: want a duration of up to 15m, such as 5s, got %q", text)
		}
	}
	return f, nil
}

func newFunction(step port.Topic, stack *aws.Stack, log *slog.Logger) *function {
	p := pipeline.New(stack.Backend, stack.Root, stack.Settings.LedgerOrigin)
	f := &function{Service: service.New(p, stack.Transit, log), step: step}
	if step != port.Evidence {
		f.UseInbox(step)
		return f
	}
	p.Ledger.MustExist = true
	counts, bus := metrics{log, stack.Settings.LedgerOrigin}, busSink{stack.Bus}
	f.api, f.Logged = api.New(p), announcer{counts, bus}.logged
	f.Sinks = append(f.Sinks, counts, bus, newTopicSink(stack))
	f.Lost = func(ctx context.Context, topic port.Topic) {
		counts.add(ctx, "messages lost", map[string]int64{"Lost": 1}, "queue", topic)
	}
	f.Chore = func(ctx context.Context) error {
		counts.add(ctx, "tick", map[string]int64{"Ticks": 1})
		return errors.Join(counts.undelivered(ctx, p), stack.MoveLog(ctx), stack.ExtendLocks(ctx, p.Clock()))
	}
	return f
}

// invocation is a batch from the queue, a request to the function URL, or one from CloudFormation.
type invocation struct {
	events.SQSEvent
	events.LambdaFunctionURLRequest
	cfn.Event
}

func (f *function) invoke(ctx context.Context, in *invocation) (any, error) {
	ctx, cancel := beforeDeadline(ctx)
	defer cancel()
	switch {
	case in != nil && in.Records != nil:
		return f.handleBatch(ctx, in.Records), nil
	case in != nil && in.RequestContext.HTTP.Method != "" && f.api != nil:
		return serve(ctx, f.api, &in.LambdaFunctionURLRequest), nil
	case in != nil && in.RequestType != "" && f.step == port.Evidence:
		return cfn.LambdaWrap(f.start)(ctx, in.Event)
	default:
		return nil, errors.New("not a batch from this function's queue")
	}
}

// start is the custom resource that makes a new stack ready before its deployment
// ends. Nothing else begins the ledger, so one that was lost never passes for a new one.
func (f *function) start(ctx context.Context, e cfn.Event) (id string, _ map[string]any, err error) {
	if e.RequestType != cfn.RequestCreate {
		return e.PhysicalResourceID, nil, nil
	}
	// A stack that gains this resource by an update has a ledger, and its own ticks.
	begun, err := f.Ledger.Begin(ctx)
	if begun {
		// The first probes let doctor notice a schedule that never ticks.
		err = errors.Join(f.Chore(ctx), f.ProbeQueues(ctx))
	}
	return "start", nil, err
}

var errOutOfTime = errors.New("the function was about to reach its timeout")

// beforeDeadline ends the work while there is time to record that it was cut
// short, and to report which messages are done.
func beforeDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, deadline.Add(-min(30*time.Second, time.Until(deadline)/4)), errOutOfTime)
}

// handleBatch names the messages that SQS is to deliver again.
func (f *function) handleBatch(ctx context.Context, messages []events.SQSMessage) events.SQSEventResponse {
	bodies := make([][]byte, len(messages))
	for i, message := range messages {
		bodies[i] = []byte(message.Body)
	}
	failures := []events.SQSBatchItemFailure{}
	for i, err := range f.Handle(ctx, f.step, bodies...) {
		if m := messages[i]; err != nil {
			f.Log.ErrorContext(ctx, "message failed", "message_id", m.MessageId, "delivery", m.Attributes["ApproximateReceiveCount"], "error", err)
			failures = append(failures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		}
	}
	return events.SQSEventResponse{BatchItemFailures: failures}
}
