package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Request asks for one run.
type Request struct {
	document.Deployment
	Trigger string `json:"trigger"`

	// Fault is why materialize failed, if it did. The run then cannot pass.
	Fault string `json:"fault,omitzero"`
}

// Reconcile takes one trigger through materialize and verify.
func (p *Pipeline) Reconcile(ctx context.Context, request Request) *Result {
	if _, err := p.Confirm(ctx, request.Deployment); err != nil {
		request.Fault = err.Error()
	}
	return p.Verify(ctx, request)
}

// recordingTime is how long a run may take to leave its evidence, even if cancelled.
const recordingTime = 2 * time.Minute

// Verify challenges a deployment's gates once and records the outcome. It always
// gives a result, and PASS only once the Recorder has returned.
func (p *Pipeline) Verify(ctx context.Context, request Request) *Result {
	r := &run{Pipeline: p, request: request}
	r.record = p.newRecord(record.KindVerification, record.NewAttemptID(), request.Deployment, request.Trigger)
	r.record.SchemaVersion = record.SchemaV2
	r.record.Run = &record.Run{StartedAt: r.record.Time, JTIs: record.NotConsumed}

	v := r.decide(ctx)
	if (v.status == readback.Error || v.reason == ReasonIdleUnchecked) && ctx.Err() != nil {
		v = errorOf(ReasonInterrupted, context.Cause(ctx))
	}
	r.record.Status, r.record.Reason, r.record.Detail = string(v.status), v.reason, document.Clip(v.detail, 2000)

	// A run speaks for the moment at which it asked, however long it took after that.
	ended := p.now()
	r.record.Time, r.record.Run.EndedAt = document.TimeOf(cmp.Or(r.asked, ended)), document.TimeOf(ended)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordingTime)
	defer cancel()
	digests, err := p.Recorder.Record(ctx, r.record)
	result := ResultOf(r.record, "")
	switch {
	case err == nil:
		result.RecordSHA256 = digests[0]
	case IsOvertaken(err):
		result.Status, result.Reason, result.RecordSHA256 = readback.Error, ReasonAbandoned, digests[0]
		result.Detail = "the run passed its deadline, and a sweep has recorded it as abandoned"
	case v.status == readback.Error:
		result.Detail += "; and the ledger has not confirmed its record: " + err.Error()
		return result
	default:
		result.Status, result.Reason = readback.Error, ReasonLedger
		result.Detail = fmt.Sprintf("the run's outcome (%s) could not be recorded: %v", v.reason, err)
		return result
	}
	if r.row != (port.RowKey{}) {
		_ = p.Rows.Delete(ctx, r.row) // a sweep finds the attempt in the ledger, and deletes it then
	}
	return result
}

// run is one verification attempt.
type run struct {
	*Pipeline
	request Request
	record  *record.Record
	state   *trust.State
	row     port.RowKey

	asked, heard   time.Time // when it sent its challenges, and when the first reply had come
	silenceUnknown error     // why it cannot tell how long an address has been silent
}

type verdict struct {
	status         readback.Status
	reason, detail string
}

func errorOf(reason string, err error) verdict { return verdict{readback.Error, reason, err.Error()} }

// distrust turns an error from package trust into a verdict.
func distrust(status readback.Status, err error) verdict {
	if refusal, ok := trust.AsRefusal(err); ok {
		return verdict{status, string(refusal.Code), err.Error()}
	}
	return errorOf(ReasonTrustUnavailable, err)
}

func (r *run) decide(ctx context.Context) verdict {
	admission, err := r.Newest(ctx, r.request.Deployment)
	if err != nil {
		return distrust(readback.Error, err)
	}
	if admission == nil {
		return errorOf(ReasonUnknownDeployment, fmt.Errorf("nothing has been submitted for %s", r.request.Deployment))
	}
	r.record.About(admission)
	if r.state, err = trust.Open(admission, r.prefetch(ctx, admission), r.Roots); err != nil {
		// A revoked key has often lost its role too. The revocation is the news.
		err = document.First(admission.CheckRevoked(), err)
		if refusal, ok := trust.AsRefusal(err); ok && (refusal.Code == trust.KeyRevoked || refusal.Code == trust.ContractRevoked) {
			return distrust(readback.Fail, err)
		}
		return distrust(readback.Error, err)
	}
	r.record.Run.Expected, r.record.Run.JWKSSHA256 = r.state.Inventory.Names(), admission.Inventory.JWKSSHA256
	r.state.Inventory.JWKS.Keys = nil // its key set serves from here on, and a large fleet needs the memory

	// What is revoked or expired is still challenged, to learn who holds it.
	var v verdict
	if err := r.state.CheckCurrent(r.now()); err != nil {
		v = distrust(readback.Error, err)
	} else {
		v = r.prove(ctx)
	}
	return r.conclude(ctx, v)
}

// conclude weighs what has happened since the run chose its admission. No lock
// is held meanwhile, so this is what keeps a stale pass out of the ledger.
func (r *run) conclude(ctx context.Context, v verdict) verdict {
	checked := r.state.Admission
	newest, unread := r.advance(ctx, checked.Deployment, checked)
	now := r.now()
	revocations := cmp.Or(newest, checked).Revocations
	r.countReleases(ctx, revocations, now)
	if err := r.state.CheckStanding(now, revocations); err != nil {
		r.noteHolders(ctx, revocations)
		return distrust(readback.Fail, err)
	}

	bounds := &r.state.Policy.Readback
	switch lapsed, age := r.state.CheckCurrent(now), now.Sub(r.heard); {
	case v.status != readback.Pass && v.reason != ReasonIdle:
		return v
	case unread != nil:
		return distrust(readback.Error, unread)
	case newest != checked && !r.onlyInventoriesSince(ctx, newest):
		return errorOf(ReasonSuperseded, fmt.Errorf("admission %d (%s) arrived while admission %d was being verified", newest.Seq, newest.Change, checked.Seq))
	case lapsed != nil:
		return distrust(readback.Error, lapsed)
	case age > (bounds.MaxAge + bounds.ClockSkew).Duration():
		return errorOf(ReasonStalled, fmt.Errorf("the run was held up for %s after the reply, so the readbacks are no longer fresh", document.Roughly(age)))
	case r.request.Fault != "":
		return errorOf(ReasonMaterialize, errors.New(r.request.Fault))
	}
	if newest != checked {
		r.record.Run.LaterInventory = newest.Seq
	}
	return v
}

// onlyInventoriesSince reports whether nothing but the list of gates has changed, and
// that only after the gates were asked. The run then proved all that was true at its
// moment. Where gates come and go faster than a run takes, no run could pass otherwise.
func (r *run) onlyInventoriesSince(ctx context.Context, newest *trust.Admission) bool {
	a, err := newest, error(nil)
	for ; err == nil && a.Seq > r.state.Admission.Seq; a, err = a.Previous(r.Source(ctx)) {
		if a.Change != trust.TypeInventory || !a.Time.Instant().After(r.asked) {
			return false
		}
	}
	return err == nil
}
