package pipeline

import (
	"context"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// namesShown bounds each list of gates, so that an answer stays small for any fleet.
const namesShown = 20

// Gates counts some gates, and names the first few.
type Gates struct {
	Count int      `json:"count"`
	Names []string `json:"names"`
}

func (g *Gates) add(name string) {
	if g.Count++; len(g.Names) < namesShown {
		g.Names = append(g.Names, name)
	}
}

// ReleaseGates is a release, and what the inventory says of the gates that run it.
type ReleaseGates struct {
	ReleaseID string        `json:"release_id"`
	Until     document.Time `json:"until,omitzero"` // when its overlap ends

	// State and Detail say why its gates fail closed, if they do.
	State  string `json:"state,omitzero"`
	Detail string `json:"detail,omitzero"`

	// Gates are those that the inventory gives this release. It is nil where there
	// is no inventory, or it could not be read.
	Gates *Gates `json:"gates,omitzero"`

	// Unstated are the gates whose release the inventory leaves out, so each may run
	// this one. HeldTo is set where runs held them to it before a change.
	Unstated *Gates `json:"unstated_gates,omitzero"`
	HeldTo   bool   `json:"unstated_held_to,omitzero"`
}

// Activity says what gates make of an admission's releases now. The admission may be nil.
func (p *Pipeline) Activity(ctx context.Context, a *trust.Admission) (trust.Activity, error) {
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return trust.Activity{}, err
	}
	return p.activityUnder(ctx, a, signers)
}

func (p *Pipeline) activityUnder(ctx context.Context, a *trust.Admission, signers []document.Signer) (trust.Activity, error) {
	if a == nil || len(a.Releases) == 0 {
		return trust.Activity{}, nil
	}
	policy, err := p.OpenPolicy(ctx, a)
	if err != nil {
		return trust.Activity{}, err
	}
	at := position{newest: a, signers: signers}
	return a.Activity(policy, at.headSigner(policy).Key(), p.Source(ctx), p.now())
}

// Active lists the releases that gates may run now, and is nil only with an error.
// Otherwise an error comes with what could be found out: a release that cannot be
// judged is listed, since its gates may be running.
func (p *Pipeline) Active(ctx context.Context, d document.Deployment) ([]ReleaseGates, error) {
	newest, err := p.Newest(ctx, d)
	if err != nil {
		return nil, err
	}
	activity, err := p.Activity(ctx, newest)
	if err != nil {
		return nil, err
	}
	active := []ReleaseGates{}
	for _, v := range activity.Releases {
		if v.Halt == nil {
			active, err = append(active, ReleaseGates{ReleaseID: v.ReleaseID, Until: v.Until}), document.First(err, v.Doubt)
		}
	}
	if len(active) == 0 {
		return active, nil
	}
	inventory, unread := newest.ListedGates(p.Source(ctx))
	nameGates(inventory, active)
	return active, document.First(err, unread)
}

// nameGates fills in each release's gates. The inventory may be nil.
func nameGates(inventory *trust.Inventory, releases []ReleaseGates) {
	for i := range releases {
		r, unstated := &releases[i], &Gates{}
		if inventory != nil {
			r.Gates = &Gates{}
			for _, name := range inventory.Names() {
				if id := inventory.Instances[name].ReleaseID; id == nil {
					unstated.add(name)
				} else if *id == r.ReleaseID {
					r.Gates.add(name)
				}
			}
		}
		if unstated.Count > 0 {
			r.Unstated = unstated
		} else {
			r.HeldTo = false
		}
	}
}
