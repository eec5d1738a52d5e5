package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/service"
)

// Stack examines a deployed stack, of which p is the reader.
func Stack(ctx context.Context, p *pipeline.Pipeline, stack *aws.Stack) []Finding {
	const ticking = "enable the schedule, and read the evidence function's logs"
	e, s := &exam{Pipeline: p, stack: stack}, stack.Settings
	e.add("lock", stack.CheckLock(ctx), fmt.Sprintf("%s mode, %d days", s.RetentionMode, s.RetentionDays), fmt.Sprintf(
		"aws s3api put-object-lock-configuration --bucket %s --object-lock-configuration 'ObjectLockEnabled=Enabled,Rule={DefaultRetention={Mode=%s,Days=%d}}'",
		s.EvidenceBucket, s.RetentionMode, s.RetentionDays))
	e.add("lock extension", stack.CheckExtension(ctx, p.Clock()), "up to date", ticking)
	e.add("log bucket", stack.CheckLogBucket(ctx), "holds the whole log", "deploy this version of the stack, and wait for its ticks to copy the log")
	const mendKeys = "bring the key back, with aws kms cancel-key-deletion and aws kms enable-key"
	e.add("key states", stack.CheckKeys(ctx), "all are enabled", mendKeys)
	e.keys(ctx, mendKeys,
		"the ledger is lost or damaged; run rollcall audit, against a checkpoint that was kept elsewhere")

	if e.replay(ctx, "make the table "+s.ReplayTable+" again, with the string key pk, then run rollcall recover") {
		e.add("replay expiry", stack.CheckExpiry(ctx), "old ids are removed",
			"aws dynamodb update-time-to-live --table-name "+s.ReplayTable+" --time-to-live-specification Enabled=true,AttributeName=expires_at")
	}
	for _, topic := range port.Topics {
		err, mend := stack.CheckQueue(ctx, topic), "restore the queue and its redrive policy, as CloudFormation's drift detection shows them"
		if err == nil {
			err = e.checkDeadLetters(ctx, topic)
			mend = fmt.Sprintf(`look for "message failed" in the %s function's logs, then redrive or purge %s`, topic, s.DeadLetterQueues[topic])
		}
		e.add(string(topic)+" queue", err, queueWell, mend)
	}
	e.mappings(ctx)
	e.messages(ctx)
	e.notifications(ctx)
	e.deployments(ctx)
	return e.findings
}

// mappings checks that each queue leads to its function, and that the account can run them all at once.
func (e *exam) mappings(ctx context.Context) {
	needed, known := 1, true // the one is for the query API
	for _, topic := range port.Topics {
		m, err := e.stack.Mapping(ctx, topic)
		mend := "restore it, as CloudFormation's drift detection shows it"
		if err == nil && !m.Enabled {
			err, mend = errors.New("it is disabled, so the queue's messages wait"), "aws lambda update-event-source-mapping --enabled --uuid "+m.ID
		}
		e.add(string(topic)+" mapping", err, "enabled", mend)
		needed, known = needed+m.Concurrency, known && m.Concurrency > 0
	}
	const check = "concurrency"
	quota, err := e.stack.Concurrency(ctx)
	detail := fmt.Sprintf("the account's quota leaves %d, and the stack may use %d", quota, needed)
	switch {
	case err == nil && !known:
		e.note(check, fmt.Sprintf("the account's quota leaves %d, and some function has no known cap", quota), "mend any mapping above, or deploy the stack with this version of rollcall")
		return
	case err == nil && quota < needed:
		err = errors.New(detail)
	}
	e.add(check, err, detail, "raise Lambda's concurrent executions in Service Quotas, or deploy with a lower VERIFY_CONCURRENCY")
}

// messages checks that what is sent to the queues also arrives.
func (e *exam) messages(ctx context.Context) {
	now := e.Clock()
	probes, err := service.ReadProbes(ctx, e.Rows)
	for _, topic := range port.Topics {
		check, p := string(topic)+" messages", probes[topic]
		const resubmit = "runs and records are made up for without your help; submit again whatever got no answer"
		switch {
		case err != nil:
			e.add(check, err, "", "check the stack's rows table")
		case p.Missing():
			e.add(check, errors.New("some are missing though later ones have arrived, as when the queue is purged"), "", resubmit)
		case p.Stalled(now):
			e.add(check, fmt.Errorf("none has arrived since %s", p.Heard), "", "enable the schedule and the mappings, and read the functions' logs")
		case p.Lost != "" && now.Sub(p.Lost.Instant()) < 24*time.Hour:
			e.note(check, fmt.Sprintf("some that were sent by %s were lost, as when the queue is purged", p.Lost), resubmit)
		default:
			e.add(check, nil, "none is known to be lost", "")
		}
	}
	count, oldest, err := service.Stranded(ctx, e.Rows, now)
	if err == nil && count > 0 {
		err = fmt.Errorf("%d have waited for the ledger, the oldest since %s", count, oldest)
	}
	e.add("records", err, "none is overdue for the ledger", "mend what stops the evidence function; its next tick then logs them")
}

// secretExists needs no right to read the secret, so anyone's doctor can name one that was deleted.
func (e *exam) secretExists(ctx context.Context, check string, d document.Deployment, mend string) bool {
	err := e.stack.CheckSecret(ctx, d.ID())
	if errors.Is(err, aws.ErrDeleted) {
		mend = "aws secretsmanager restore-secret --secret-id " + e.stack.Settings.SecretPrefix + d.ID()
	} else if !errors.Is(err, port.ErrNotFound) {
		return true // reading it shows any other fault
	}
	return e.add(check, err, "", mend)
}
