package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// Effect is what a document does to the releases that gates could run before it.
type Effect struct {
	Stops []ReleaseGates `json:"stops,omitzero"` // their gates fail closed
	Ends  []ReleaseGates `json:"ends,omitzero"`  // their overlap begins, or ends sooner than it did

	// Unknown says why these lists may be incomplete. The admission stands regardless.
	Unknown string `json:"stops_unknown,omitzero"`
}

// NoteEffects fills in the Effect of each outcome that Admit gave for files. It only
// reads, and reads nothing for an inventory, which gates never see.
//
// A call is judged whole, so a release that one file stops and a later one restores is
// not named. A repeat names the same gates until something else is admitted, since the
// first call may have failed after its commit, and named none.
func (p *Pipeline) NoteEffects(ctx context.Context, files []File, outcomes []Outcome) {
	mayStop := func(o Outcome) bool { return o.Admission > 1 && o.Type != trust.TypeInventory }
	if !slices.ContainsFunc(outcomes, mayStop) {
		return
	}
	signers, err := Signers(ctx, p.ContractKeys)
	digests, unmatched := digestsOf(files, outcomes)
	err = document.First(err, unmatched)

	var calls []*call
	byDeployment := map[document.Deployment]*call{}
	for i := range outcomes {
		o := &outcomes[i]
		if o.Admission == 0 {
			continue
		}
		c := byDeployment[o.Deployment]
		if c == nil {
			c = &call{Pipeline: p, signers: signers, deployment: o.Deployment, first: o.Admission + 1, outcomes: map[string]*Outcome{}}
			calls, byDeployment[o.Deployment] = append(calls, c), c
		}
		c.add(o, digests[i])
		if mayStop(*o) {
			c.blamed = o
		}
	}
	fanout.All(len(calls), func(i int) {
		if c, err := calls[i], err; c.blamed != nil {
			if err == nil {
				err = c.noteEffects(ctx)
			}
			if err != nil {
				c.blamed.Unknown = err.Error()
			}
		}
	})
}

// digestsOf returns the digest of each outcome's document.
func digestsOf(files []File, outcomes []Outcome) ([]string, error) {
	digests := make([]string, len(outcomes))
	steps, _, err := plan(files)
	step := -1
	for i, o := range outcomes {
		// A root document's outcome is followed by one for each deployment.
		if o.Type != trust.TypeRoot || o.AgentID == "" {
			step++
		}
		if step < 0 || step >= len(steps) || steps[step].kind != o.Type {
			return digests, document.First(err, errors.New("the outcomes do not match the files"))
		}
		digests[i] = steps[step].digest
	}
	return digests, nil
}

// call is one deployment's share of a call to Admit.
type call struct {
	*Pipeline
	signers    []document.Signer
	deployment document.Deployment

	first, last int64               // the admissions that it made lie between these
	outcomes    map[string]*Outcome // by their documents' digests
	blamed      *Outcome            // the one that reports a failure
}

func (c *call) add(o *Outcome, digest string) {
	if o.Status == record.Admitted {
		c.first = min(c.first, o.Admission)
	}
	c.last = max(c.last, o.Admission)
	if c.outcomes[digest] == nil {
		c.outcomes[digest] = o
	}
}

// stage is an admission, and what gates would make of it now.
type stage struct {
	*trust.Admission
	activity trust.Activity
}

// stages returns the call's admissions in order, after the one that it started from.
func (c *call) stages(ctx context.Context) ([]stage, error) {
	a, err := trust.LoadAdmission(c.Source(ctx), c.deployment, c.last)
	var stages []stage
	for ; err == nil; a, err = a.Previous(c.Source(ctx)) {
		activity, err := c.activityUnder(ctx, a, c.signers)
		if err != nil {
			return nil, fmt.Errorf("admission %d: %w", a.Seq, err)
		}
		stages = append(stages, stage{a, activity})
		if len(a.Releases) == 0 || a.Seq < c.first && c.outcomes[brought(a)] == nil {
			slices.Reverse(stages)
			return stages, nil
		}
	}
	return nil, err
}

// brought returns the digest of the document that an admission admitted.
func brought(a *trust.Admission) string {
	switch a.Change {
	case trust.TypeRoot:
		return a.Root.SHA256
	case trust.TypePolicy:
		return a.Policy.SHA256
	case trust.TypeRevocation:
		if n := len(a.Revocations); n > 0 {
			return a.Revocations[n-1].SHA256
		}
	case trust.TypeInventory:
		if a.Inventory != nil {
			return a.Inventory.SHA256
		}
	case trust.TypeManifest:
		if len(a.Releases) > 0 {
			return a.Releases[0].Manifest.SHA256
		}
	}
	return ""
}

func (c *call) noteEffects(ctx context.Context) error {
	stages, err := c.stages(ctx)
	if err != nil {
		return err
	}
	// Gates that could not accept the heads before the call are judged by its documents alone.
	if stages[0].activity.Unheard != nil {
		for i := range stages {
			stages[i].activity.Unheard = nil
		}
	}
	final := stages[len(stages)-1]
	var effects []*Effect
	for i, after := range stages[1:] {
		o := c.outcomes[brought(after.Admission)]
		if o == nil || o.Type == trust.TypeInventory {
			continue // another caller's admission may come between two of this one's
		}
		for _, was := range stages[i].activity.Releases {
			if stages[i].halt(was.ReleaseID) != nil && after.halt(was.ReleaseID) != nil {
				continue // its gates had stopped already
			}
			// Gates with no stated release were held to the one that the call found current.
			r := ReleaseGates{ReleaseID: was.ReleaseID, HeldTo: len(stages[0].Releases) > 0 && stages[0].Releases[0].ReleaseID == was.ReleaseID}
			err = document.First(err, o.note(r, was.Until, after, final))
		}
		if len(o.Stops)+len(o.Ends) > 0 {
			effects = append(effects, &o.Effect)
		}
	}
	if len(effects) == 0 {
		return err
	}
	inventory, unread := final.ListedGates(c.Source(ctx))
	for _, e := range effects {
		nameGates(inventory, e.Stops)
		nameGates(inventory, e.Ends)
	}
	return document.First(err, unread)
}

// note adds the release r if the stage after, which the document made, stops it or brings
// its end nearer. until is when its overlap was to end, and is empty if it was current.
func (e *Effect) note(r ReleaseGates, until document.Time, after, final stage) error {
	if halt := after.halt(r.ReleaseID); halt != nil {
		if final.halt(r.ReleaseID) != nil {
			r.State, r.Detail = halt.State, halt.Err.Error()
			e.Stops = append(e.Stops, r)
		}
		return nil
	}
	if final.halt(r.ReleaseID) != nil {
		return nil // a later file stops it
	}
	last := final.activity.Release(r.ReleaseID)
	sooner := last.Until != "" && (until == "" || last.Until.Instant().Before(until.Instant()))
	if sooner && after.activity.Release(r.ReleaseID).Until == last.Until {
		r.Until = last.Until
		e.Ends = append(e.Ends, r)
	}
	return last.Doubt
}

// halt says why the gates of a release stop under the admission, if they do.
func (s stage) halt(releaseID string) *trust.Halt {
	v := s.activity.Release(releaseID)
	if v == nil {
		return &trust.Halt{State: trust.GateInactive, Err: errors.New("the manifest does not keep it in an overlap")}
	}
	return cmp.Or(s.activity.Unheard, v.Halt)
}
