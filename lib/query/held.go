package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// Held is what the ledger knew of a deployment at a moment.
type Held struct {
	document.Deployment
	At    document.Time `json:"at"`
	State string        `json:"state"`
	Cause string        `json:"cause,omitzero"`

	// What was admitted, which is not to say that any gate held it.
	Admission int64     `json:"admission,omitzero"`
	Releases  []Holding `json:"releases"` // the manifest's, then those in its overlap

	// The run that had asked last, which may be stale, and how many gates it found on each release.
	Proved    record.Releases `json:"proved_releases,omitzero"`
	RolledOut bool            `json:"rollout_complete"`
	Run       *Row            `json:"run,omitzero"`
	Gates     map[string]int  `json:"gates,omitzero"` // by state

	// For one gate: what that run found, and what its readback said that it held.
	Gate     *Gate    `json:"gate,omitzero"`
	Attested *Holding `json:"attested,omitzero"`
}

// Holding is a release and its contract.
type Holding struct {
	ReleaseID      string `json:"release_id"`
	ContractSHA256 string `json:"contract_sha256"`
}

// HeldAt says what a deployment held at a moment, as typed, or now. A day, month
// or quarter stands for its end. gate may be empty.
func HeldAt(ctx context.Context, p *pipeline.Pipeline, d document.Deployment, gate, moment string) (*Held, error) {
	at, err := parseMoment(moment, p.Clock())
	if err = document.First(
		BadInput("agent", checkName("", d.AgentID)), BadInput("env", checkName("", d.Environment)),
		given("gate", gate, checkName), BadInput("at", err),
	); err != nil {
		return nil, err
	}
	if _, known, err := p.Ledger.LatestOf(ctx, d, ""); err != nil || !known {
		return nil, document.First(err, fmt.Errorf("the ledger has nothing of %s: %w", d, port.ErrNotFound))
	}
	t, leaves, err := newTimeline(ctx, p.Reader(), d, at)
	if err != nil {
		return nil, err
	}
	for leaf, err := range leaves {
		if err == nil && leaf.LoggedAt.Instant().After(at) {
			break
		} else if err == nil {
			_, err = t.take(ctx, leaf)
		}
		if err != nil {
			return nil, err
		}
	}
	h := &Held{Deployment: d, At: document.TimeOf(at), Admission: t.admission.Seq, Releases: t.holdings()}
	if h.State, h.Cause = t.state(at); t.run == nil {
		return h, nil
	}
	return h, h.describeRun(ctx, t, gate)
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	span, err := ParseSpan(text, now)
	switch {
	case err != nil:
		return now, err
	case span.Start.After(now):
		return now, errors.New("is in the future")
	case span == Span{} || span.End.After(now):
		return now, nil
	case span.End.After(span.Start):
		return span.End.Add(-time.Millisecond), nil
	default:
		return span.End, nil
	}
}

func (t *timeline) holdings() (list []Holding) {
	for _, release := range t.admission.Releases {
		list = append(list, Holding{release.ReleaseID, release.Contract.SHA256})
	}
	return list
}

func (h *Held) describeRun(ctx context.Context, t *timeline, name string) error {
	r, err := t.Record(ctx, *t.run)
	if err != nil {
		return err
	}
	gates := Gates(r)
	h.Proved, h.RolledOut = r.Releases(), h.State == Proved && r.RolledOut()
	if h.Run, h.Gates = new(RowOf(*t.run)), countStates(gates); name == "" {
		return nil
	}
	i := slices.IndexFunc(gates, func(g *Gate) bool { return g.Name == name })
	if i < 0 {
		h.Gate = &Gate{Name: name, State: GateUnchecked}
		return nil
	}
	if h.Gate = gates[i]; h.Gate.TokenSHA256 == "" {
		return nil
	}
	a, err := t.Admission(ctx, *t.run)
	if err != nil || len(a.Releases) == 0 {
		return err
	}
	// A readback says what its gate was held to, but for the differences.
	inventory, err := t.Inventory(ctx, a)
	if err != nil {
		return err
	}
	release := a.HeldTo(inventory.Instances[name])
	h.Attested = &Holding{release.ReleaseID, release.Contract.SHA256}
	for _, d := range h.Gate.Differences {
		switch d.Field {
		case "release_id":
			h.Attested.ReleaseID = d.Observed
		case "contract_sha256":
			h.Attested.ContractSHA256 = d.Observed
		}
	}
	return nil
}
