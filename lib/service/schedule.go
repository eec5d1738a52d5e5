package service

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// plan is what the schedule needs of a deployment, so that a tick opens no policy.
type plan struct {
	document.Deployment
	Admission int64          `json:"admission"`
	Policy    string         `json:"policy_sha256"`
	Schedule  trust.Schedule `json:"schedule"`
	Resources []string       `json:"aws_resources"`
	Retired   bool           `json:"retired"`

	// Dormant is set while the deployment is retired or lacks its first documents.
	// It gets no runs then, though until it is retired its head is renewed.
	Dormant bool          `json:"dormant"`
	Since   document.Time `json:"since"` // when its schedule began or changed
	Due     document.Time `json:"due"`
}

const plans table[plan] = "plans"

func (p *plan) exists() bool { return p.AgentID != "" }

// replan brings a plan up to an admission.
func (s *Service) replan(ctx context.Context, a *trust.Admission, p *plan) (*plan, error) {
	dormant := func(retired bool) bool { return retired || a.Inventory == nil || len(a.Releases) == 0 }
	if p.Admission >= a.Seq && p.Policy == a.Policy.SHA256 && p.Dormant == dormant(p.Retired) {
		return p, nil
	}
	policy, err := s.OpenPolicy(ctx, a)
	if err != nil {
		return p, err
	}
	return p, plans.update(ctx, s.Rows, a.Deployment, func(stored *plan) error {
		defer func() { *p = *stored }()
		if stored.Admission > a.Seq {
			return nil
		}
		if stored.Policy != a.Policy.SHA256 {
			if err := s.mapResources(ctx, a.Deployment, stored.Resources, policy.AWSResources); err != nil {
				return err
			}
		}
		restart := !stored.exists() || stored.Dormant || stored.Schedule.Every() != policy.Schedule.Every()
		stored.Deployment, stored.Admission, stored.Policy = a.Deployment, a.Seq, a.Policy.SHA256
		stored.Schedule, stored.Resources = policy.Schedule, policy.AWSResources
		if stored.Retired, stored.Dormant = policy.Retired, dormant(policy.Retired); restart {
			stored.Since, stored.Due = document.TimeOf(s.Clock()), stored.slotAfter(s.Clock())
		}
		return nil
	})
}

// slotAfter gives each deployment its own moment in the interval, to spread runs.
func (p *plan) slotAfter(t time.Time) document.Time {
	id, every := document.HashParts(p.AgentID, p.Environment), p.Schedule.Every().Milliseconds()
	offset := int64(binary.BigEndian.Uint32(id[:])) % every
	return document.TimeOf(time.UnixMilli(t.UnixMilli() + every - (t.UnixMilli()-offset)%every))
}

// tick triggers every deployment that falls due before the next tick, and any
// with an admission that came by another way than an event.
func (s *Service) tick(ctx context.Context, progress func()) error {
	// First, so that a broken schedule is still reported as overdue.
	chores := s.send(ctx, port.Evidence, delivery{Chores: true}, 0)
	admitted, err := s.admitted(ctx)
	if err != nil {
		return errors.Join(chores, err)
	}
	stored, err := plans.all(ctx, s.Rows)
	if err != nil {
		return errors.Join(chores, err)
	}
	for _, p := range stored {
		if _, indexed := admitted[p.Deployment]; !indexed && p.exists() {
			admitted[p.Deployment] = p.Admission // one lost row stops no runs
		}
	}
	horizon := s.Clock().Add(s.TickPeriod)
	due := slices.DeleteFunc(slices.Collect(maps.Keys(admitted)), func(d document.Deployment) bool {
		p := stored[d.ID()]
		return p != nil && p.Admission >= admitted[d] && (p.Retired || !p.Due.Instant().Before(horizon))
	})
	errs := make([]error, len(due))
	fanout.All(len(due), func(i int) {
		if errs[i] = s.schedule(ctx, due[i], admitted[due[i]], horizon); errs[i] == nil {
			progress()
		}
	})
	return errors.Join(chores, document.First(errs...))
}

// admitted returns the number of each deployment's newest logged admission.
func (s *Service) admitted(ctx context.Context) (map[document.Deployment]int64, error) {
	numbers := map[document.Deployment]int64{}
	for _, kind := range record.AdmissionKinds {
		newest, err := s.Ledger.Latest(ctx, kind)
		if err != nil {
			return nil, err
		}
		for d, leaf := range newest {
			numbers[d] = max(numbers[d], leaf.Admission)
		}
	}
	return numbers, nil
}

// schedule sends before it writes, so that a crash repeats a run and skips none.
func (s *Service) schedule(ctx context.Context, d document.Deployment, admission int64, horizon time.Time) error {
	event, err := NewEvent(scheduledEvent, &Notice{AgentID: d.AgentID, Environment: d.Environment})
	if err != nil {
		return err
	}
	return plans.update(ctx, s.Rows, d, func(p *plan) error {
		now := s.Clock()
		start := p.Due.Instant()
		if p.Admission < admission || start.Before(now) {
			start = now
		} else if !start.Before(horizon) {
			return nil // another tick came first
		}
		if !p.exists() {
			p.Deployment, p.Since = d, document.TimeOf(now)
		}
		p.Admission, p.Due = max(p.Admission, admission), p.slotAfter(start)
		return s.send(ctx, port.Materialize, event, start.Sub(now))
	})
}
