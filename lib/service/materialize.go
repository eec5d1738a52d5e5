package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// Reply is materialize's answer to a Notice that has a request id.
type Reply struct {
	// Time is by the service's clock. What was asked for starts after it.
	Time     document.Time      `json:"time"`
	Outcomes []pipeline.Outcome `json:"outcomes"`
	Unknown  bool               `json:"unknown_deployment,omitzero"`
}

// anonymous stands in evidence for the sender of an event.
const anonymous = "event"

func (s *Service) handleEvent(ctx context.Context, body []byte) error {
	e, err := document.Parse[Event](body)
	if err != nil {
		return fmt.Errorf("not an event: %w", err)
	}
	switch {
	case e.Source == Source:
		return s.handleNotice(ctx, e)
	case e.Source == "aws.events" && e.Type == "Scheduled Event":
		return s.tick(ctx, func() {})
	}
	deployments, err := s.concerned(ctx, e.changedResources())
	for _, d := range deployments {
		_, failed := s.trigger(ctx, d, e.Source, false)
		err = errors.Join(err, failed)
	}
	return err
}

func (s *Service) handleNotice(ctx context.Context, e *Event) error {
	n, err := document.Parse[Notice](e.Detail)
	if err != nil {
		return document.Within("detail", err)
	}
	reply := &Reply{Time: document.TimeOf(s.Clock())}
	known := true
	switch {
	case e.Type != ReleaseEvent && len(n.Files) > 0:
		err = document.Invalid("detail.files", "only a %s may have them", ReleaseEvent)
	case len(n.Files) > 0:
		reply.Outcomes, err = s.admit(ctx, n)
	case e.Type == ReleaseEvent || e.Type == VerifyEvent || e.Type == scheduledEvent || e.Type == settleEvent:
		known, err = s.trigger(ctx, n.deployment(), strings.ToLower(strings.ReplaceAll(e.Type, " ", "_")), e.Type == VerifyEvent)
	case e.Type == SealEvent:
		known, err = s.requestSeal(ctx, n.deployment())
	default:
		err = document.Invalid("detail-type", "want %s, %s or %s, got %s", ReleaseEvent, VerifyEvent, SealEvent, document.Quote(e.Type))
	}
	if reply.Unknown = !known; err != nil || n.RequestID == "" {
		return err
	}
	data, err := document.Canonical(reply)
	if err == nil {
		err = s.Transit.Create(ctx, ReplyKey(n.RequestID), data)
	}
	if errors.Is(err, port.ErrConflict) {
		return nil // an earlier delivery has answered
	}
	return err
}

func (s *Service) admit(ctx context.Context, n *Notice) ([]pipeline.Outcome, error) {
	files, total := make([]pipeline.File, len(n.Files)), 0
	for i, upload := range n.Files {
		data, err := s.Transit.Get(ctx, UploadKey(upload.SHA256))
		if total += len(data); err == nil && total > 2*document.MaxFileBytes {
			err = fmt.Errorf("the files come to more than %d MiB", 2*document.MaxFileBytes>>20)
		} else if err == nil && document.Digest(data) != upload.SHA256 {
			err = errors.New("its bytes have another digest")
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", UploadKey(upload.SHA256), err)
		}
		files[i] = pipeline.File{Name: document.Clip(upload.Name, 512), Data: data, Force: upload.Force}
	}
	submitter := cmp.Or(document.Clip(n.Submitter, 128), anonymous)
	outcomes, err := s.Admit(ctx, files, submitter)
	var accepted []document.Deployment
	for _, outcome := range outcomes {
		s.Log.InfoContext(ctx, "submitted", "request_id", n.RequestID, "submitter", submitter, "type", outcome.Type, "status", outcome.Status, "reason", outcome.Reason)
		if (outcome.Status == record.Admitted || outcome.Status == pipeline.Unchanged) && !slices.Contains(accepted, outcome.Deployment) {
			accepted = append(accepted, outcome.Deployment)
			_, failed := s.trigger(ctx, outcome.Deployment, "release", false)
			err = errors.Join(err, failed)
		}
	}
	return outcomes, err
}

// trigger is materialize for one deployment, and passes what it found on to
// verify. A deployment that is not known costs no run and no record.
func (s *Service) trigger(ctx context.Context, d document.Deployment, cause string, asked bool) (known bool, err error) {
	admission, fault := s.Confirm(ctx, d)
	p, err := plans.get(ctx, s.Rows, d)
	if err != nil {
		return false, err
	}
	if admission == nil && !p.exists() {
		return false, fault
	}
	if admission != nil && fault == nil {
		p, fault = s.replan(ctx, admission, p)
	}
	if p.Dormant && !asked && fault == nil {
		return true, nil
	}
	// The schedule's own events look like any others, and take half of the refill.
	request, claim := pipeline.Request{Deployment: d, Trigger: cause}, demand{refill: min(p.Schedule.Every()/2, maxRefill)}
	if admission != nil {
		claim.admission = admission.Seq
	}
	if fault != nil {
		request.Fault, claim.faulty = document.Clip(fault.Error(), 1000), true
	}
	return true, s.debounced(ctx, pendingRuns, d, claim, port.Verify, request)
}

func (s *Service) requestSeal(ctx context.Context, d document.Deployment) (known bool, err error) {
	admission, err := s.Newest(ctx, d)
	if admission == nil {
		return false, err
	}
	return true, s.debounced(ctx, pendingSeals, d, demand{refill: maxRefill}, port.Evidence, delivery{Seal: &d})
}
