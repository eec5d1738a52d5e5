package query

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
)

// Report is the account of a period.
type Report struct {
	Origin      string        `json:"ledger_origin"`
	Since       document.Time `json:"since,omitzero"` // absent: from the beginning
	Until       document.Time `json:"until"`
	GeneratedAt document.Time `json:"generated_at"`
	Times
	Deployments []*History `json:"deployments"`
	Rotations   []Rotation `json:"rotations"` // of the store's roots and ledger key
}

// Times divides the period by state. Time that is inactive is in none.
type Times struct {
	Proved   Seconds `json:"proved_seconds"`
	Failing  Seconds `json:"failing_seconds"`
	Unproved Seconds `json:"unproved_seconds"`
	Idle     Seconds `json:"idle_seconds"`

	// Share is proved over all but idle, and absent where that is no time.
	Share *float64 `json:"proved_share,omitzero"`
}

// Seconds is a length of time, to the millisecond.
type Seconds float64

func (s *Seconds) add(more Seconds) { *s = Seconds(math.Round(float64(*s+more)*1000) / 1000) }

func (s Seconds) String() string {
	d := time.Duration(math.Round(float64(s)*1000)) * time.Millisecond
	const day = 24 * time.Hour
	if d >= day {
		return fmt.Sprintf("%dd %s", d/day, (d % day).Round(time.Second))
	}
	return document.Roughly(d)
}

func (t *Times) conclude() {
	if all := t.Proved + t.Failing + t.Unproved; all > 0 {
		t.Share = new(float64(t.Proved / all))
	}
}

// Percent rounds down, so that 100% means all of the time.
func (t Times) Percent() string {
	if t.Share == nil {
		return ""
	}
	hundredths := math.Floor(*t.Share*10000 + 1e-9)
	if t.Failing+t.Unproved > 0 {
		hundredths = min(hundredths, 9999)
	}
	return strconv.FormatFloat(hundredths/100, 'f', 2, 64) + "%"
}

// History is one deployment's part of a report.
type History struct {
	document.Deployment
	Times
	Opening     []Holding      `json:"opening_releases"` // admitted when the period began
	Runs        map[string]int `json:"runs"`             // by status
	Exceptions  []*Exception   `json:"exceptions"`
	Gaps        []*Gap         `json:"gaps"`
	Releases    []*Release     `json:"releases"`
	Revocations []Revocation   `json:"revocations"`
	Rotations   []Rotation     `json:"rotations"`
}

// Stretch is given whole, even where it crosses an edge of the period.
type Stretch struct {
	Start    document.Time `json:"start"`
	End      document.Time `json:"end,omitzero"` // absent while it lasts
	Length   Seconds       `json:"seconds"`
	InPeriod Seconds       `json:"seconds_in_period"`
}

// Gap is a stretch in which no fresh run spoke for the deployment.
type Gap struct {
	Stretch
	Cause string `json:"cause"`
}

// ReportTerms select a report. An empty name is all deployments.
type ReportTerms struct {
	Agent, Env, Since, Until string
}

// NewReport accounts for a period, as far as it lies in the past.
func NewReport(ctx context.Context, p *pipeline.Pipeline, terms ReportTerms) (*Report, error) {
	w := window{now: p.Clock().Truncate(time.Millisecond)}
	f, err := Terms{Agent: terms.Agent, Env: terms.Env, Since: terms.Since, Until: terms.Until}.filter(w.now)
	if w.since, w.until = f.Since, f.Until; w.until.IsZero() || w.until.After(w.now) {
		w.until = w.now
	}
	if err == nil && !w.since.Before(w.until) {
		err = BadInput("since", errors.New("is not in the past"))
	}
	if err != nil {
		return nil, err
	}
	deployments, err := p.Deployments(ctx)
	deployments = slices.DeleteFunc(deployments, func(d document.Deployment) bool {
		return terms.Agent != "" && terms.Agent != d.AgentID || terms.Env != "" && terms.Env != d.Environment
	})
	if err != nil || len(deployments) == 0 {
		return nil, document.First(err, fmt.Errorf("no admitted deployment matches: %w", port.ErrNotFound))
	}
	r := &Report{Origin: p.Ledger.Origin(), Until: document.TimeOf(w.until), GeneratedAt: document.TimeOf(w.now)}
	if !w.since.IsZero() {
		r.Since = document.TimeOf(w.since)
	}
	r.Deployments, err = fanout.Map(ctx, deployments, func(ctx context.Context, d document.Deployment) (*History, error) {
		return account(ctx, p.Reader(), d, w)
	})
	if err != nil {
		return nil, err
	}
	for _, h := range r.Deployments {
		r.Proved.add(h.Proved)
		r.Failing.add(h.Failing)
		r.Unproved.add(h.Unproved)
		r.Idle.add(h.Idle)
	}
	r.conclude()
	r.Rotations, err = rootRotations(ctx, p.Reader(), w)
	return r, err
}

// window is a report's period, which is half-open, and the time of its making.
type window struct{ since, until, now time.Time }

func (w window) has(t time.Time) bool { return !t.Before(w.since) && t.Before(w.until) }

// overlap is the part of [from, to) that is in the period.
func (w window) overlap(from, to time.Time) Seconds {
	return Seconds(max(0, min(to.UnixMilli(), w.until.UnixMilli())-max(from.UnixMilli(), w.since.UnixMilli()))) / 1000
}

// end closes a stretch, or measures it up to now for the zero time, and reports
// whether it concerns the period.
func (w window) end(s *Stretch, at time.Time) bool {
	start := s.Start.Instant()
	if at.IsZero() {
		at = w.now
	} else {
		s.End = document.TimeOf(at)
	}
	s.Length, s.InPeriod = Seconds(max(0, at.UnixMilli()-start.UnixMilli()))/1000, w.overlap(start, at)
	return s.InPeriod > 0 || w.has(start)
}
