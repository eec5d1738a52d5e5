package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust"
)

// MinLifetime leaves time to renew an inventory.
const MinLifetime = 10 * time.Minute

const (
	firstLifetime = 90 * 24 * time.Hour
	listTimeout   = 5 * time.Minute
)

// Keeper brings one deployment's inventory up to date, one round at a time.
type Keeper struct {
	Deployment document.Deployment
	Source     Source
	Ask        func(ctx context.Context, address string) (gate.Identity, error)
	Store      *pipeline.Pipeline // only read
	Now        func() time.Time

	Grace       time.Duration // how long a starting or draining instance may be silent
	Timeout     time.Duration // for one gate's answer
	Concurrency int           // gates asked at once

	// The rest is optional.

	Signer document.Signer // without one, nothing is submitted
	Submit func(ctx context.Context, files []pipeline.File) ([]pipeline.Outcome, error)

	Issuer     string        // default: the current inventory's, or else author.Issuer
	Lifetime   time.Duration // default: the current inventory's, or else 90 days
	AcceptKeys []string      // changed keys to accept, as instance=thumbprint
	KeepGoing  bool          // submit despite problems; those gates cannot pass
	StartOver  bool          // replace an inventory that is no longer trusted

	last map[string]sighting
}

// What a round did.
const (
	Submitted = "SUBMITTED"
	Unchanged = "UNCHANGED"
	Proposed  = "PROPOSED" // there is no signer
	Held      = "HELD"     // for its problems
	Waiting   = "WAITING"  // instances exist, and none counts
)

// Result is one round. Version and ExpiresAt are those of the next inventory,
// or where Status is Unchanged, of the current one.
type Result struct {
	document.Deployment
	Status     string        `json:"status"`
	Version    int64         `json:"version,omitzero"`
	ExpiresAt  document.Time `json:"expires_at,omitzero"`
	Issuer     string        `json:"readback_issuer"`
	Gates      int           `json:"gates"`
	Idle       bool          `json:"idle"`
	Changes    []Change      `json:"changes"`
	Problems   []Note        `json:"problems"`
	NotCounted []Note        `json:"not_counted"`
}

// RefusedError is an error that calls for other input, and not for another try.
type RefusedError struct{ Err error }

func (r *RefusedError) Error() string { return r.Err.Error() }
func (r *RefusedError) Unwrap() error { return r.Err }

// Sync plays one round. It is not safe for concurrent use, but several keepers
// may serve one deployment: the store admits each version once.
func (k *Keeper) Sync(ctx context.Context) (*Result, error) {
	// Read first, so that a list older than another keeper's inventory cannot replace it.
	c, err := k.load(ctx)
	if err != nil {
		return nil, err
	}
	listing, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	members, err := k.Source(listing)
	if err != nil && (!errors.Is(err, errNoGates) || !c.inventory.Idle) {
		return nil, err
	}
	old, issuer := c.inventory, cmp.Or(k.Issuer, c.inventory.Issuer, author.Issuer(k.Deployment))
	sightings, err := k.survey(ctx, members, c, issuer)
	if err != nil {
		return nil, err
	}
	now := k.Now()
	header := author.NewHeader(trust.InventorySchema, k.Deployment, now)
	lifetime := cmp.Or(k.Lifetime, old.ExpiresAt.Instant().Sub(old.IssuedAt.Instant()), firstLifetime)
	next := &trust.Inventory{
		Header: header, Version: c.next, ExpiresAt: document.TimeOf(header.IssuedAt.Instant().Add(max(lifetime, MinLifetime))),
		Issuer: issuer, Instances: map[string]trust.Instance{}, Idle: len(members) == 0,
	}
	r := &Result{Deployment: k.Deployment, Issuer: issuer, Idle: next.Idle}
	if err := (&plan{k, c, now, r, map[string]string{}}).fill(next, sightings); err != nil {
		return nil, err
	}
	k.last = make(map[string]sighting, len(sightings))
	for _, s := range sightings {
		k.last[s.Instance] = s
	}
	if r.Gates = len(next.Instances); r.Gates == 0 && !next.Idle {
		r.Status = Waiting
		return r, nil
	}
	if err := next.Check(); err != nil {
		return nil, &RefusedError{fmt.Errorf("the next inventory: %w", err)}
	}
	r.Changes, r.Version, r.ExpiresAt = diff(old, next), next.Version, next.ExpiresAt
	switch {
	case r.Problems != nil && k.Signer != nil && !k.KeepGoing:
		r.Status = Held
	case r.Changes == nil && issuer == old.Issuer && old.ExpiresAt.Instant().Sub(now) > lifetime/2:
		r.Status, r.Version, r.ExpiresAt = Unchanged, old.Version, old.ExpiresAt
	case k.Signer == nil:
		r.Status = Proposed
	default:
		if err := k.submit(ctx, next); err != nil {
			return nil, err
		}
		r.Status = Submitted
	}
	return r, nil
}

func (k *Keeper) submit(ctx context.Context, next *trust.Inventory) error {
	envelope, err := document.SealValue(ctx, k.Signer, next)
	if err != nil {
		return fmt.Errorf("signing the inventory: %w", err)
	}
	outcomes, err := k.Submit(ctx, []pipeline.File{{Name: "inventory", Data: envelope.Bytes()}})
	for _, outcome := range outcomes {
		if outcome.Status == record.Refused {
			return &RefusedError{fmt.Errorf("version %d was refused: %s", next.Version, outcome.Detail)}
		}
	}
	return err
}
