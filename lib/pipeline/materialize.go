package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/fanout"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// judge is one of trust.Admitter's methods, bound to a document.
type judge func(*trust.Admitter) (*trust.Change, error)

// admit takes one document into a deployment's chain, and reports whether that
// changed anything. A newer root document is followed first. A *trust.Refusal is
// about the document, never the store.
func (p *Pipeline) admit(ctx context.Context, d document.Deployment, submitter string, judge judge) (*trust.Admission, bool, error) {
	for {
		at, admitter, err := p.admitter(ctx, d, submitter)
		if err != nil {
			return nil, false, storeFault(err)
		}
		change, err := admitter.FollowRoot()
		if err == nil && change == nil {
			change, err = judge(admitter)
		}
		// The upgrade comes before a refusal is reported, so that what was refused cannot be
		// slipped in under older rules. Anyone can name a deployment that does not exist.
		if at.newest != nil || change != nil {
			var failed error
			if at.upgrades, failed = p.upgrade(ctx, d, at.newest); failed != nil {
				return nil, false, storeFault(failed)
			}
		}
		if err != nil || change == nil {
			return at.newest, false, err
		}
		if err := p.checkUnclaimed(ctx, change); err != nil {
			return at.newest, false, err
		}
		if err := p.storeDocuments(ctx, at, change); err != nil {
			return nil, false, storeFault(err)
		}

		// The commit point. A crash before it leaves documents that nothing names;
		// a crash after it leaves an admission that the next trigger finishes.
		at.newest = change.Admission
		err = p.Objects.Create(ctx, trust.AdmissionKey(d, at.newest.Seq), change.Bytes)
		if errors.Is(err, port.ErrConflict) {
			continue // another submit won; judge the document against that one
		}
		if err == nil {
			err = p.finish(ctx, at)
		}
		if err != nil || at.newest.Change != trust.TypeRoot {
			return at.newest, true, storeFault(err)
		}
	}
}

// admitter finishes the newest admission, and is ready to judge the next.
func (p *Pipeline) admitter(ctx context.Context, d document.Deployment, submitter string) (position, *trust.Admitter, error) {
	at, err := p.locate(ctx, d)
	if err == nil && !at.finished() {
		err = p.resume(ctx, at)
	}
	if err != nil {
		return at, nil, err
	}
	roots, err := p.RootChain(ctx)
	if err == nil && (at.newest == nil || at.newest.Root != roots.Ref()) {
		err = p.finishRoot(ctx, roots)
	}
	admitter := &trust.Admitter{
		Deployment: d, Current: at.newest, Roots: p.Roots, Root: roots.Ref(), Source: p.Source(ctx), Now: p.now(), Submitter: submitter,
	}
	for _, signer := range at.signers {
		admitter.Own = append(admitter.Own, signer.Key().ID)
	}
	return at, admitter, err
}

// storeFault hides a refusal of what is stored, so that no submitted file is blamed.
func storeFault(err error) error {
	if _, ok := trust.AsRefusal(err); ok {
		return errors.New("the stored trust chain is damaged: " + err.Error())
	}
	return err
}

// checkUnclaimed refuses an outside contract whose place another key has taken.
func (p *Pipeline) checkUnclaimed(ctx context.Context, change *trust.Change) error {
	if change.Admission.Change != trust.TypeManifest || change.Unsigned != nil {
		return nil
	}
	ref := change.Admission.Releases[0].Contract
	signer := change.Documents[slices.IndexFunc(change.Documents, func(d trust.Document) bool { return d.Ref == ref })].Signer
	err := trust.CheckPublished(p.Source(ctx), ref, signer)
	if _, taken := trust.AsRefusal(err); taken {
		return &trust.Refusal{Code: trust.Misbound, Type: trust.TypeContract, Authentic: true, Err: document.Invalid("key_id",
			"another key named %s has published this contract; give this key a new kid", document.Quote(ref.KeyID))}
	}
	if errors.Is(err, port.ErrNotFound) {
		return nil
	}
	return err
}

func (p *Pipeline) storeDocuments(ctx context.Context, at position, change *trust.Change) error {
	errs := make([]error, len(change.Documents)+1)
	fanout.All(len(errs), func(i int) {
		if i < len(change.Documents) {
			errs[i] = p.storeDocument(ctx, change.Documents[i])
		} else if change.Unsigned != nil {
			errs[i] = p.signContract(ctx, at, change.Unsigned)
		}
	})
	return document.First(errs...)
}

// storeDocument accepts an earlier copy that differs only in its signature.
func (p *Pipeline) storeDocument(ctx context.Context, doc trust.Document) error {
	err := p.Objects.Create(ctx, doc.Key(), doc.Bytes)
	if errors.Is(err, port.ErrConflict) && doc.Thumbprint != "" {
		var stored []byte
		if stored, err = p.Objects.Get(ctx, doc.Key()); err == nil {
			err = trust.StoredAs(stored, doc.Ref, doc.Signer)
		}
	}
	if err != nil {
		return fmt.Errorf("storing %s: %w", doc.Key(), err)
	}
	return nil
}

// signContract signs once: a rollback or a second environment reuses the signature.
func (p *Pipeline) signContract(ctx context.Context, at position, release *trust.Release) error {
	ref := release.Refs.Contract
	stored, err := p.Objects.Get(ctx, ref.Key())
	if err == nil {
		return document.Within(ref.Key(), trust.StoredAs(stored, ref, release.Signer))
	}
	if !errors.Is(err, port.ErrNotFound) {
		return err
	}
	signer := at.signers[slices.IndexFunc(at.signers, func(s document.Signer) bool { return s.Key().ID == ref.Thumbprint })]
	sealed, err := document.Seal(ctx, signer, release.Payload)
	if err != nil {
		return err
	}
	return p.storeDocument(ctx, trust.Document{Ref: ref, Bytes: sealed.Bytes(), Signer: release.Signer})
}
