package inventory

import (
	"context"
	"fmt"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// current is what the store holds for the deployment.
type current struct {
	inventory   *trust.Inventory // with no instances where there is none
	next        int64            // the next version
	revocations trust.Revocations
}

func (k *Keeper) load(ctx context.Context) (*current, error) {
	newest, err := k.Store.Newest(ctx, k.Deployment)
	if err != nil {
		return nil, err
	}
	if newest == nil {
		return nil, &RefusedError{fmt.Errorf("%s has no trust policy; submit that first", k.Deployment)}
	}
	policy, err := k.Store.OpenPolicy(ctx, newest)
	if err != nil {
		return nil, err
	}
	if err := k.checkSigner(policy, newest.Revocations); err != nil {
		return nil, &RefusedError{fmt.Errorf("the key may not sign inventories: %w", err)}
	}
	c := &current{&trust.Inventory{}, 1, newest.Revocations}
	admitted := newest.Inventory
	if admitted == nil {
		return c, nil
	}
	if admitted.Epoch == policy.Epoch {
		c.next = admitted.Version + 1
	}
	inventory, err := policy.OpenInventory(admitted, k.Store.Source(ctx))
	err = document.First(err, newest.Revocations.CheckSigner(trust.TypeInventory, admitted.Ref))
	switch _, distrusted := trust.AsRefusal(err); {
	case err == nil:
		c.inventory = inventory
	case !distrusted:
		return nil, err
	case !k.StartOver:
		// Its keys may be a thief's, and a new signature must not launder them.
		return nil, &RefusedError{fmt.Errorf("the current inventory is no longer trusted (%w); add --start-over to take every gate's key afresh", err)}
	}
	return c, nil
}

// checkSigner spares the ledger a refusal in every round of a watch.
func (k *Keeper) checkSigner(policy *trust.Policy, revocations trust.Revocations) error {
	if k.Signer == nil {
		return nil
	}
	own := k.Signer.Key()
	listed, err := policy.Signer(trust.TypeInventory, own.ID)
	if err != nil {
		return err
	}
	return document.First(
		document.CheckEqual("thumbprint", own.Thumbprint(), "the trust policy", listed.Thumbprint()),
		revocations.CheckSigner(trust.TypeInventory, trust.Ref{KeyID: own.ID, Thumbprint: own.Thumbprint()}),
	)
}

// keys returns the keys that the inventory gives an instance.
func (c *current) keys(instance string) (keys []document.Key) {
	for _, kid := range c.inventory.Instances[instance].KeyIDs {
		keys = append(keys, c.inventory.KeySet()[kid])
	}
	return keys
}

func (c *current) revoked(key document.Key) bool {
	return c.revocations.CheckSigner(trust.TypeInventory, trust.Ref{Thumbprint: key.Thumbprint()}) != nil
}
