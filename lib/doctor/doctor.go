// Package doctor checks that a store is fit to run, and says how to mend what is
// not. It writes no evidence and challenges no gate.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/service"
)

// The statuses of a finding.
const (
	OK        = "OK"
	Note      = "NOTE" // nothing is broken yet
	Fault     = "FAULT"
	Unchecked = "UNCHECKED" // the caller may not look
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitzero"`
}

// Failed reports whether the check found a fault, or could not be made.
func (f Finding) Failed() bool { return f.Status == Fault || f.Status == Unchecked }

type exam struct {
	*pipeline.Pipeline
	stack    *aws.Stack // nil for the embedded store
	findings []Finding
}

// add notes what err shows, and reports whether all is well.
func (e *exam) add(check string, err error, well, mend string) bool {
	f := Finding{check, OK, well, ""}
	if aws.IsDenied(err) {
		f = Finding{check, Unchecked, err.Error(), "run doctor with a role that may make this call"}
	} else if blocked, ok := errors.AsType[*port.BlockedError](err); ok {
		f = Finding{check, Fault, blocked.Error(), blocked.Mend()}
	} else if err != nil {
		f = Finding{check, Fault, err.Error(), mend}
	}
	e.findings = append(e.findings, f)
	return err == nil
}

func (e *exam) note(check, detail, mend string) {
	e.findings = append(e.findings, Finding{check, Note, detail, mend})
}

// Embedded examines the embedded store.
func Embedded(ctx context.Context, p *pipeline.Pipeline) []Finding {
	e := &exam{Pipeline: p}
	e.note("lock", "the folder's owner can delete evidence", "keep a checkpoint elsewhere, with rollcall audit --save-checkpoint")
	e.keys(ctx, "restore keys/ from a backup", "restore objects/ from a backup, then run rollcall audit")
	if !e.replay(ctx, "put back this store's own rollcall.db, or move a damaged one away, then run rollcall recover") {
		return e.findings // the queue and the list of deployments are in that file too
	}
	for _, topic := range port.Topics {
		// Unlike a stack's, these messages carry no records, and the schedule repeats them.
		if err := e.checkDeadLetters(ctx, topic); errors.Is(err, errDeadLetters) {
			e.note(string(topic)+" queue", err.Error(), `look for "message failed" in the log of rollcall serve, then run rollcall dead-letters redrive `+string(topic))
		} else {
			e.add(string(topic)+" queue", err, queueWell, "check the disk that holds rollcall.db")
		}
	}
	e.notifications(ctx)
	e.deployments(ctx)
	return e.findings
}

const queueWell = "no dead letters"

func (e *exam) keys(ctx context.Context, mendKeys, mendCheckpoint string) {
	contract, err := pipeline.PublicKeys(ctx, e.ContractKeys)
	e.add("contract keys", err, fmt.Sprint(len(contract), " readable"), mendKeys)
	ledger, err := pipeline.PublicKeys(ctx, e.LedgerKeys)
	if err == nil {
		_, err = e.LedgerKey(ctx)
	}
	if e.add("ledger keys", err, fmt.Sprint(len(ledger), " readable"), mendKeys) {
		checkpoint, err := e.Ledger.Checkpoint(ctx, ledger...)
		e.add("checkpoint", err, fmt.Sprintf("signed, at %d leaves", checkpoint.Size), mendCheckpoint)
	}
}

func (e *exam) replay(ctx context.Context, mend string) bool {
	err := e.CheckReplay(ctx)
	if errors.As(err, new(*port.LossError)) {
		mend = "find out what happened, then run rollcall recover"
	}
	return e.add("replay store", err, "it has forgotten nothing", mend)
}

var errDeadLetters = errors.New("dead letters")

func (e *exam) checkDeadLetters(ctx context.Context, topic port.Topic) error {
	count, err := e.Queue.DeadLetters(ctx, topic)
	if err == nil && count > 0 {
		return fmt.Errorf("%w: %d", errDeadLetters, count)
	}
	return err
}

func (e *exam) notifications(ctx context.Context) {
	const mend = "mend the receiver or set another, and try it with rollcall webhook test; rollcall serve or the stack then delivers them"
	backlogs, err := service.Backlogs(ctx, e.Rows)
	if err != nil || len(backlogs) == 0 {
		e.add("notifications", err, "none is waiting", "check the store's rows")
		return
	}
	for _, b := range backlogs {
		check := "notifications to " + b.Sink
		detail := fmt.Sprintf("%d waiting, the oldest for %s", b.Waiting, document.Roughly(e.Clock().Sub(b.Oldest).Round(time.Second)))
		if b.Stuck(e.Clock()) {
			e.add(check, fmt.Errorf("%s: %s", detail, cmp.Or(b.Failure, "they are not being taken fast enough")), "", mend)
		} else {
			e.note(check, detail, "")
		}
	}
}

func (e *exam) deployments(ctx context.Context) {
	standings, err := e.Status(ctx)
	standings = slices.DeleteFunc(standings, func(s pipeline.Standing) bool { return s.Status == pipeline.Retired })
	e.add("deployments", err, fmt.Sprint(len(standings), " in use"), "run rollcall audit")
	for _, s := range standings {
		e.credentials(ctx, s.Deployment)
		e.certificates(s)
	}
}

// certificates goes by what the last run met, since those files are on other machines.
func (e *exam) certificates(s pipeline.Standing) {
	for _, what := range readback.Certificates {
		if when := s.Expires[what]; when != "" && when.Instant().Sub(e.Clock()) < record.ExpiryNotice {
			e.note("certificates of "+s.String(), record.ExpiryWarning(what, when, e.Clock()), "renew it, as with rollcall certs DIR NAME")
		}
	}
}

func (e *exam) credentials(ctx context.Context, d document.Deployment) {
	const mend = "store a token and a current client certificate, with rollcall credentials set"
	check := "credentials of " + d.String()
	if e.stack != nil && !e.secretExists(ctx, check, d, mend) {
		return
	}
	expires, err := e.certificateExpiry(ctx, d)
	left, detail := expires.Sub(e.Clock()), "the certificate is valid until "+expires.UTC().Format(time.RFC3339)
	if err == nil && left < record.ExpiryNotice {
		e.note(check, detail, mend)
	} else {
		e.add(check, err, detail, mend)
	}
}

func (e *exam) certificateExpiry(ctx context.Context, d document.Deployment) (time.Time, error) {
	credentials, err := e.Credentials(ctx, d)
	if err != nil {
		return time.Time{}, err
	}
	identity, err := credentials.Identity()
	if err != nil {
		return time.Time{}, err
	}
	leaf := identity.Leaf
	period := document.Period{Start: document.TimeOf(leaf.NotBefore), End: document.TimeOf(leaf.NotAfter)}
	if err := period.Covers(e.Clock()); err != nil {
		return time.Time{}, fmt.Errorf("the certificate: %w", err)
	}
	return leaf.NotAfter, nil
}
