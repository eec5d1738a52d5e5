package pipeline

import (
	"context"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// checkReadable refuses a policy that a running gate may be unable to read. Such a gate
// would hear of nothing more, revocations included, and fail closed when its head expired.
func (p *Pipeline) checkReadable(ctx context.Context, current *trust.Admission, e *document.Envelope) error {
	policy, err := document.Parse[trust.Policy](e.Payload)
	if err != nil {
		return err
	}
	level, member := policy.Format()
	if level == readback.FirstFormat || current == nil || len(current.Releases) == 0 {
		return nil // with no release, no gate holds anything
	}
	before, err := p.OpenPolicy(ctx, current)
	if err != nil {
		return storeFault(err)
	}
	if needed, _ := before.Format(); needed >= level {
		return nil
	}
	doubt, err := p.doubtOfGates(ctx, current.Deployment, &before.Schedule, level)
	if err != nil || doubt == "" {
		return err
	}
	return &trust.Refusal{Code: trust.GatesTooOld, Type: trust.TypePolicy, Authentic: true, Err: document.Invalid(member,
		"needs gates of format level %d, and %s. Upgrade the gates and the collector, run rollcall verify, and submit again; or add --force", level, doubt)}
}

// doubtOfGates says why the last run does not show that every gate is of a format level,
// or returns the empty text where it does.
func (p *Pipeline) doubtOfGates(ctx context.Context, d document.Deployment, schedule *trust.Schedule, level int64) (string, error) {
	standing, err := p.StandingOf(ctx, d)
	if err != nil || standing.RecordSHA256 == "" || schedule.Overdue(standing.LastRun.Instant(), p.now()) {
		return "no recent run shows what they are", err
	}
	r, err := p.ReadRecord(ctx, standing.RecordSHA256)
	switch {
	case err != nil:
		return "", err
	case r.Run == nil || r.Run.Collector == nil:
		return "the last run did not hear from them", nil
	case len(r.Run.Missing) > 0:
		return "the last run did not hear from " + document.Quote(r.Run.Missing[0]), nil
	case len(r.Run.Silent()) > 0:
		return "the last run did not hear from " + r.Run.Silent()[0].Address, nil
	case r.Reason == ReasonIdle || r.Run.Collector.GateFormat >= level:
		return "", nil
	case r.Run.Collector.GateFormat == 0:
		return "the collector does not say what they are", nil
	default:
		return fmt.Sprintf("the last run found one of level %d", r.Run.Collector.GateFormat), nil
	}
}
