package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// clockSlack allows for admissions whose times are a little out of order.
const clockSlack = time.Minute

// checkNotRevived refuses an inventory or manifest that another has replaced. Once an
// epoch has reset the floors, its version no longer shows that, and anyone can submit it.
func (p *Pipeline) checkNotRevived(ctx context.Context, prev, next *trust.Admission) error {
	ref := versioned(next, next.Change)
	if next.Policy.Epoch == 0 || ref.SHA256 == versioned(prev, next.Change).SHA256 {
		return nil
	}
	issued, err := p.issuedAt(ctx, ref)
	if errors.Is(err, port.ErrNotFound) {
		return nil // it was never stored, and so never admitted
	}
	for a := prev; err == nil && !a.Time.Instant().Before(issued.Add(-clockSlack)); a, err = a.Previous(p.Source(ctx)) {
		if held := versioned(a, next.Change); held.SHA256 == ref.SHA256 && held.Thumbprint == ref.Thumbprint {
			return &trust.Refusal{Code: trust.StaleVersion, Type: next.Change, Authentic: true,
				Err: fmt.Errorf("was replaced by admission %d, and no epoch brings it back; sign it as another version", a.Seq+1)}
		}
		if a.Seq == 1 {
			break
		}
	}
	return storeFault(err)
}

// versioned returns an admission's inventory or manifest, and nothing for another type.
func versioned(a *trust.Admission, t trust.Type) trust.Ref {
	switch {
	case a != nil && t == trust.TypeInventory && a.Inventory != nil:
		return a.Inventory.Ref
	case a != nil && t == trust.TypeManifest && len(a.Releases) > 0:
		return a.Releases[0].Manifest.Ref
	default:
		return trust.Ref{}
	}
}

// issuedAt bounds the search, since no document is admitted before it is issued.
func (p *Pipeline) issuedAt(ctx context.Context, ref trust.Ref) (time.Time, error) {
	data, err := p.Objects.Get(ctx, ref.Key())
	if err != nil {
		return time.Time{}, err
	}
	var header trust.Header
	e, err := document.ParseEnvelope(data)
	if err == nil {
		err = document.First(document.CheckEqual("payload", e.Digest(), "the admission", ref.SHA256), json.Unmarshal(e.Payload, &header))
	}
	return header.IssuedAt.Instant(), document.Within(ref.Key(), err)
}
