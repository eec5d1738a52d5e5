package trust

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
)

// Roots is the chain of root documents, checked against pinned keys. Each
// version is signed by a root of the one before, and by one of its own.
type Roots struct {
	Pinned    []document.Key
	Rotations []*Rotation // from version 1
}

// LoadRoots reads the chain up to a version. A pinned key must have signed one of
// its links, so a reader may pin a later root in place of one that has leaked.
func LoadRoots(source Source, pinned []document.Key, version int64) (Roots, error) {
	c, anchored := Roots{Pinned: pinned}, version == 0
	for c.Ref().Version < version {
		var err error
		if c, err = c.extend(source, len(c.Rotations) > 0); err != nil {
			return Roots{}, err
		}
		anchored = anchored || signedBy(pinned, c.Rotations[len(c.Rotations)-1].envelopes) != nil
	}
	if !anchored {
		return Roots{}, TypeRoot.distrust(BadSignature, fmt.Errorf("no pinned root key has signed any version up to %d", version))
	}
	return c, nil
}

// Next reads the version after the newest. The source's error is wrapped.
func (c Roots) Next(source Source) (Roots, error) { return c.extend(source, true) }

func (c Roots) extend(source Source, oldRootsKnown bool) (Roots, error) {
	key := RootKey(c.Ref().Version + 1)
	data, err := source(key)
	if err != nil {
		return c, fmt.Errorf("reading %s: %w", key, err)
	}
	r, err := parseRotation(data)
	if err == nil {
		err = c.checkNext(r)
	}
	if err == nil && oldRootsKnown && signedBy(c.Current(), r.envelopes) == nil {
		err = errNoRoot
	}
	if err != nil {
		return c, TypeRoot.distrust(BrokenChain, document.Within(key, err))
	}
	return Roots{c.Pinned, append(slices.Clip(c.Rotations), r)}, nil
}

// Roots loads the chain up to the version that the admission names.
func (a *Admission) Roots(source Source, pinned []document.Key) (Roots, error) {
	c, err := LoadRoots(source, pinned, a.Root.Version)
	if err != nil {
		return c, err
	}
	return c, checkAdmitted(TypeRoot, c.Ref() == a.Root)
}

// Ref names the newest version.
func (c Roots) Ref() RootRef {
	if len(c.Rotations) == 0 {
		return RootRef{}
	}
	return c.Rotations[len(c.Rotations)-1].Ref
}

// Newest returns the newest root document, or nil before the first.
func (c Roots) Newest() *Root {
	if len(c.Rotations) == 0 {
		return nil
	}
	return c.Rotations[len(c.Rotations)-1].Root
}

// Includes reports whether ref is the newest version or one before it.
func (c Roots) Includes(ref RootRef) bool {
	return ref == RootRef{} || slices.ContainsFunc(c.Rotations, func(r *Rotation) bool { return r.Ref == ref })
}

// Current returns the keys that may sign a policy or the next root document.
func (c Roots) Current() []document.Key {
	if root := c.Newest(); root != nil {
		return root.roots
	}
	return c.Pinned
}

func (c Roots) ever() []document.Key {
	keys := slices.Clone(c.Current())
	for _, r := range c.Rotations {
		keys = append(keys, r.Root.roots...)
	}
	return append(keys, c.Pinned...)
}

// Signers returns the keys that signed the newest root document.
func (c Roots) Signers() []document.Key {
	return slices.DeleteFunc(c.ever(), func(key document.Key) bool {
		return len(c.Rotations) == 0 || signedBy([]document.Key{key}, c.Rotations[len(c.Rotations)-1].envelopes) == nil
	})
}

// CheckPolicy refuses a policy whose signer is no longer a root.
func (c Roots) CheckPolicy(ref Ref) error {
	if HasKey(c.Current(), ref.Thumbprint) {
		return nil
	}
	return TypePolicy.distrust(RootRemoved, fmt.Errorf(
		"its signer %s is not among the roots of root version %d", document.Quote(ref.KeyID), c.Ref().Version))
}

// LedgerKeys returns the keys that may vouch for a tree of that size, for a
// reader who was given some. The root's list then rules, but must hold one of them.
func (c Roots) LedgerKeys(given []document.Key, size int64) ([]document.Key, error) {
	root := c.Newest()
	if root == nil {
		return given, nil
	}
	if !slices.ContainsFunc(given, func(k document.Key) bool { return HasKey(root.ledgerKeys, k.Thumbprint()) }) {
		return nil, errors.New("the given ledger key is not one that the root lists")
	}
	var keys []document.Key
	for i, k := range root.LedgerKeys {
		if k.MaxSize == nil || size <= *k.MaxSize {
			keys = append(keys, root.ledgerKeys[i])
		}
	}
	return keys, nil
}
