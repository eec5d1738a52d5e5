package doctor

import (
	"context"
	"fmt"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
)

// Stack examines a deployed stack, of which p is the reader.
func Stack(ctx context.Context, p *pipeline.Pipeline, stack *aws.Stack) []Finding {
	const ticking = "enable the schedule, and read the evidence function's logs"
	e, s := &exam{Pipeline: p}, stack.Settings
	e.add("lock", stack.CheckLock(ctx), fmt.Sprintf("%s mode, %d days", s.RetentionMode, s.RetentionDays), fmt.Sprintf(
		"aws s3api put-object-lock-configuration --bucket %s --object-lock-configuration 'ObjectLockEnabled=Enabled,Rule={DefaultRetention={Mode=%s,Days=%d}}'",
		s.EvidenceBucket, s.RetentionMode, s.RetentionDays))
	e.add("lock extension", stack.CheckExtension(ctx, p.Clock()), "up to date", ticking)
	e.keys(ctx, "bring the key back, with aws kms cancel-key-deletion and aws kms enable-key",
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
	e.notifications(ctx)
	e.deployments(ctx)
	return e.findings
}
