package record

import (
	"context"
	"slices"

	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/readback"
	"github.com/rollcall/rollcall/lib/trust"
)

// A tag is one of these, and then a name.
const (
	TagRelease  = "release/"
	TagContract = "contract/" // a digest, or its first ShortDigest digits
	TagGate     = "gate/"

	// TagSigner, with a kid or a thumbprint, marks the documents that a key signed.
	// It is also open while a gate may attest with that key, whether or not any did.
	TagSigner = "signer/"

	// ShortDigest is how many digits of a digest tables show.
	ShortDigest = 12
)

// Short is a digest as tables show it, and commands accept it.
func Short(digest string) string { return digest[:min(len(digest), ShortDigest)] }

// names is a set of tags.
type names map[string]bool

func (n names) contract(digest string) {
	n[TagContract+digest], n[TagContract+Short(digest)] = true, true
}

// beyond gives a scope to those of n that other lacks.
func (n names) beyond(other names, scope ledger.Scope) (tags []ledger.Tag) {
	for name := range n {
		if !other[name] {
			tags = append(tags, ledger.Tag{Name: name, Scope: scope})
		}
	}
	return tags
}

// Tagger finds each leaf's tags, for one ledger.
type Tagger struct {
	Reader
	parsing chan struct{} // bounds the inventories in memory, since each may list 100,000 gates
}

// NewTagger returns a tagger that reads with r.
func NewTagger(r Reader) Tagger { return Tagger{r, make(chan struct{}, 4)} }

// Tags is the ledger's Tagger. What an admission puts in force is tagged once, for
// all the runs under it, so a run has tags only for what it did not expect.
func (r Tagger) Tags(ctx context.Context, leaf ledger.Leaf) ([]ledger.Tag, error) {
	switch {
	case leaf.Status == string(readback.Fail):
		run, err := r.Record(ctx, leaf)
		if err != nil || run.Run == nil {
			return nil, err
		}
		return run.Run.surprises().beyond(nil, ledger.Marks), nil
	case leaf.Status != Admitted && leaf.Status != Published:
		return nil, nil
	}
	signers, err := r.Signers(ctx, leaf)
	marks := names{}
	for _, signer := range signers {
		marks[TagSigner+signer] = true
	}
	if err != nil || !slices.Contains(AdmissionKinds, leaf.Kind) {
		return marks.beyond(nil, ledger.Marks), err
	}
	a, err := r.Admission(ctx, leaf)
	if err != nil {
		return nil, err
	}
	if a.Change == trust.TypeRevocation && len(a.Revocations) > 0 {
		for _, digest := range a.Revocations[len(a.Revocations)-1].Contracts {
			marks.contract(digest)
		}
	}
	changes, err := r.changes(ctx, a)
	return append(changes, marks.beyond(nil, ledger.Marks)...), err
}

// surprises are the gates that no inventory lists, and what gates held instead.
func (r *Run) surprises() names {
	found := names{}
	for _, token := range r.Invalid {
		if !r.Lists(token.Instance) && token.Instance != "" {
			found[TagGate+token.Instance] = true
		}
	}
	for _, d := range r.Differences {
		switch d.Field {
		case "contract_sha256":
			found.contract(d.Observed)
		case "release_id":
			found[TagRelease+d.Observed] = true
		}
	}
	return found
}

func (r Tagger) changes(ctx context.Context, a *trust.Admission) ([]ledger.Tag, error) {
	prev, err := r.Before(ctx, a)
	if err != nil {
		return nil, err
	}
	r.parsing <- struct{}{}
	defer func() { <-r.parsing }()
	withGates := a.Change == trust.TypeInventory
	before, err := r.inForce(ctx, prev, withGates)
	if err != nil {
		return nil, err
	}
	after, err := r.inForce(ctx, a, withGates)
	return append(after.beyond(before, ledger.Opens), before.beyond(after, ledger.Closes)...), err
}

func (r Reader) inForce(ctx context.Context, a *trust.Admission, withGates bool) (names, error) {
	found := names{}
	for _, release := range a.Releases {
		found[TagRelease+release.ReleaseID] = true
		found.contract(release.Contract.SHA256)
	}
	if !withGates {
		return found, nil
	}
	inventory, err := r.Inventory(ctx, a)
	if err != nil {
		return nil, err
	}
	for name := range inventory.Instances {
		found[TagGate+name] = true
	}
	for kid, key := range inventory.KeySet() {
		found[TagSigner+kid], found[TagSigner+key.Thumbprint()] = true, true
	}
	return found, nil
}

// Signers returns the kids and thumbprints of the keys that signed what an
// admission, publication or rotation brought. Other leaves bring no document.
func (r Reader) Signers(ctx context.Context, leaf ledger.Leaf) (signers []string, err error) {
	if leaf.Kind == KindRotation {
		chain, err := r.RootChain(ctx, leaf)
		for _, key := range chain.Signers() {
			signers = append(signers, key.ID, key.Thumbprint())
		}
		return signers, err
	}
	if leaf.Status != Admitted && leaf.Status != Published {
		return nil, nil
	}
	a, err := r.Admission(ctx, leaf)
	if err != nil {
		return nil, err
	}
	for _, doc := range brought(a) {
		if doc.Thumbprint != "" && (leaf.Kind != KindPublication || doc.Type == trust.TypeContract) {
			signers = append(signers, doc.KeyID, doc.Thumbprint)
		}
	}
	return signers, nil
}

func brought(a *trust.Admission) []trust.TypedRef {
	if a.Change == trust.TypeManifest && len(a.Releases) > 0 {
		return a.Releases[0].Documents()
	}
	for _, doc := range slices.Backward(a.Documents()) {
		if doc.Type == a.Change {
			return []trust.TypedRef{doc}
		}
	}
	return nil
}
