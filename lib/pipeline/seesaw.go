package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/rollcall/rollcall/lib/trust"
)

// checkNotUndone refuses a change of signers alone that goes back to earlier ones.
// Anyone could otherwise submit two keys' copies of one document in turn, and each
// would be an admission.
func (p *Pipeline) checkNotUndone(ctx context.Context, current, next *trust.Admission) error {
	samePayload := func(a, b trust.TypedRef) bool { return a.SHA256 == b.SHA256 }
	documents := next.Documents()
	for a := current; a != nil && a.Root == next.Root && slices.EqualFunc(a.Documents(), documents, samePayload); {
		if slices.Equal(a.Documents(), documents) && epochs(a) == epochs(next) {
			return &trust.Refusal{Code: trust.StaleVersion, Type: next.Change, Authentic: true,
				Err: errors.New("another key's signature has replaced this one; sign it as the next version")}
		}
		if a.Seq == 1 {
			break
		}
		var err error
		if a, err = a.Previous(p.Source(ctx)); err != nil {
			return storeFault(err)
		}
	}
	return nil
}

// epochs are those under which the inventory and the manifest came in. After the
// policy has raised its own, a repeat of either is a change.
func epochs(a *trust.Admission) (of [2]int64) {
	if a.Inventory != nil {
		of[0] = a.Inventory.Epoch
	}
	if len(a.Releases) > 0 {
		of[1] = a.Releases[0].Manifest.Epoch
	}
	return of
}
