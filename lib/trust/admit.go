package trust

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Admitter judges one submitted document against a deployment's newest admission.
type Admitter struct {
	Deployment document.Deployment
	Current    *Admission     // nil for a new deployment
	Roots      []document.Key // the pinned ones
	Source     Source
	Now        time.Time
	Submitter  string

	// Own are the thumbprints of rollcall's contract keys.
	Own []string

	// Root is the newest root document. A first admission starts from it.
	Root RootRef

	// Rules is the level to judge by. Zero stands for CurrentRules.
	Rules Rules

	// Past, if set, holds every admission up to Current, and saves searching for them.
	Past *Past

	rootName string // the kid to give a policy's signer, if not its own
}

// Change is what must be stored to admit a document. Nothing is admitted until
// Bytes is created under the admission's key.
type Change struct {
	Admission *Admission
	Bytes     []byte
	Documents []Document

	// Unsigned is a release whose contract rollcall has yet to sign.
	Unsigned *Release
}

// Document is a submitted document, ready to store.
type Document struct {
	Ref
	Bytes  []byte
	Signer document.Key // unset for an authority envelope
}

// Policy admits a trust policy. Like the other methods, it returns a nil Change
// for a document that is acceptable and current already.
func (a *Admitter) Policy(e *document.Envelope) (*Change, error) {
	next := a.next(TypePolicy)
	roots, err := next.Roots(a.Source, a.Roots)
	if err != nil {
		return nil, unusable("the chain of roots", err)
	}
	ref, err := byRoot(roots.ever(), e)
	if err != nil {
		return nil, err
	}
	if err := roots.CheckPolicy(ref); err != nil {
		return nil, err
	}
	ref.KeyID = cmp.Or(a.rootName, ref.KeyID)
	policy, err := parseFor[Policy](TypePolicy, e, a.Deployment)
	if err != nil {
		return nil, err
	}
	floor := next.Policy
	next.Policy = VersionedRef{ref, policy.Version, policy.Epoch}
	next.Revocations = next.Revocations.under(policy)
	if err := document.First(
		checkCanonical(TypePolicy, e),
		TypePolicy.refuse(StaleVersion, next.Policy.replacesPolicy(floor)),
		TypePolicy.refuse(OutsidePeriod, policy.Period().Covers(a.Now)),
	); err != nil || ref.SHA256 == floor.SHA256 && ref.Thumbprint == floor.Thumbprint {
		return nil, err
	}
	keys := roots.Current()
	root := keys[slices.IndexFunc(keys, func(k document.Key) bool { return k.Thumbprint() == ref.Thumbprint })]
	return a.change(next, signed(e, ref, root))
}

// FollowRoot brings a deployment under the newest root document.
func (a *Admitter) FollowRoot() (*Change, error) {
	if a.Current == nil || a.Current.Root.Version >= a.Root.Version {
		return nil, nil
	}
	next := a.next(TypeRoot)
	next.Root = a.Root
	roots, err := next.Roots(a.Source, a.Roots)
	if err = document.First(err, checkAdmitted(TypeRoot, roots.Includes(a.Current.Root))); err != nil {
		return nil, unusable("the chain of roots", err)
	}
	return a.change(next)
}

// Inventory admits a gate inventory.
func (a *Admitter) Inventory(e *document.Envelope) (*Change, error) {
	policy, ref, err := a.authenticate(TypeInventory, e)
	if err != nil {
		return nil, err
	}
	inventory, err := parseFor[Inventory](TypeInventory, e, a.Deployment)
	if err != nil {
		return nil, err
	}
	next, floor := a.next(TypeInventory), a.Current.floor(TypeInventory)
	next.Inventory = &InventoryRef{VersionedRef{ref, inventory.Version, policy.Epoch}, jwksDigest(e.Payload)}
	if err := document.First(
		checkCanonical(TypeInventory, e),
		TypeInventory.refuse(StaleVersion, next.Inventory.replaces(floor, policy.Epoch)),
		TypeInventory.refuse(OutsidePeriod, inventory.Period().Covers(a.Now)),
		next.Revocations.checkGates(inventory),
	); err != nil || next.Inventory.VersionedRef == floor {
		return nil, err
	}
	if err := a.checkNotRevived(TypeInventory, next.Inventory.VersionedRef); err != nil {
		return nil, err
	}
	return a.change(next, signed(e, ref, policy.keys[ref.KeyID]))
}

func jwksDigest(payload []byte) string {
	var inventory struct {
		JWKS jsontext.Value `json:"jwks"`
	}
	_ = json.Unmarshal(payload, &inventory) // the payload has been parsed already
	return document.Digest(inventory.JWKS)
}

// authenticate opens the current policy and checks e's signer against it.
func (a *Admitter) authenticate(t Type, e *document.Envelope) (*Policy, Ref, error) {
	if a.Current == nil {
		return nil, Ref{}, t.distrust(Missing, fmt.Errorf("%s has no trust policy; submit one first", a.Deployment))
	}
	policy, err := OpenPolicy(a.Current, a.Source, a.Roots)
	if err != nil {
		return nil, Ref{}, unusable("the current trust policy", err)
	}
	ref, err := policy.authenticate(t, e)
	if err != nil {
		return nil, Ref{}, err
	}
	if policy.removed != nil {
		return nil, Ref{}, t.distrust(RootRemoved, errors.New("needs a trust policy that a current root has signed; submit one first"))
	}
	// A key can leak after the retirement too.
	if policy.Retired && t != TypeRevocation {
		return nil, Ref{}, t.refuse(Retired, fmt.Errorf("trust policy version %d has retired %s", policy.Version, a.Deployment))
	}
	if err := policy.Period().Covers(a.Now); err != nil {
		return nil, Ref{}, t.refuse(OutsidePeriod, fmt.Errorf("needs a valid trust policy, and version %d is not: %w", policy.Version, err))
	}
	return policy, ref, a.Current.Revocations.CheckSigner(t, ref)
}

// unusable hides a refusal of what is stored, so that the submitted document is
// not blamed for it.
func unusable(what string, err error) error {
	if _, refused := AsRefusal(err); refused {
		err = errors.New(err.Error())
	}
	return fmt.Errorf("%s is unusable: %w", what, err)
}

// checkCanonical runs on admission only: after that, the digest pins the bytes.
func checkCanonical(t Type, e *document.Envelope) error {
	return t.refuse(Malformed, document.Within("payload_b64", document.CheckCanonical(e.Payload)))
}

// signed names the signer by its trusted kid, since no signature covers key_id.
func signed(e *document.Envelope, ref Ref, key document.Key) Document {
	named := *e
	named.KeyID = ref.KeyID
	return Document{ref, named.Bytes(), key}
}

func (a *Admitter) next(change Type) *Admission {
	next := Admission{Deployment: a.Deployment, Root: a.Root}
	if a.Current != nil {
		next = *a.Current
	}
	next.SchemaVersion, next.Seq, next.Prev = AdmissionSchema, next.Seq+1, next.digest
	next.Time, next.Change, next.Submitter = document.TimeOf(a.Now), change, a.Submitter
	return &next
}

func (a *Admitter) change(next *Admission, documents ...Document) (*Change, error) {
	if err := next.noteSigners(a.Current); err != nil {
		return nil, err
	}
	data, err := document.Canonical(next)
	if err != nil {
		return nil, err
	}
	next.digest = document.Digest(data)
	// Readers apply this rule to the chain, and a link cannot be taken back.
	if err := next.Follows(a.Current); err != nil {
		return nil, err
	}
	return &Change{Admission: next, Bytes: data, Documents: documents}, nil
}
