package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust"
)

// position is where a deployment's chain stands.
type position struct {
	newest  *trust.Admission // nil for an unknown deployment
	head    *trust.Head      // nil unless one of signers signed it
	signers []document.Signer

	upgrades trust.Upgrades // set once the deployment has been brought under today's rules
}

// Newest returns a deployment's newest admission, or nil if it has none.
func (p *Pipeline) Newest(ctx context.Context, d document.Deployment) (*trust.Admission, error) {
	at, err := p.locate(ctx, d)
	return at.newest, err
}

// locate starts from the signed head and probes for what came after it. With no
// such head it walks the whole chain, so that whoever can only write objects can
// neither roll a deployment back nor drop a revocation.
func (p *Pipeline) locate(ctx context.Context, d document.Deployment) (position, error) {
	signers, err := Signers(ctx, p.ContractKeys)
	if err != nil {
		return position{}, err
	}
	return p.locateUnder(ctx, d, signers)
}

func (p *Pipeline) locateUnder(ctx context.Context, d document.Deployment, signers []document.Signer) (position, error) {
	at := position{signers: signers}
	data, err := p.Objects.Get(ctx, trust.HeadKey(d))
	if err != nil && !errors.Is(err, port.ErrNotFound) {
		return at, fmt.Errorf("reading the head: %w", err)
	}
	if at.head = at.ownHead(data, d); at.head != nil {
		if at.newest, err = at.head.Admission(p.Source(ctx)); err != nil {
			return at, err
		}
	}
	at.newest, err = p.advance(ctx, d, at.newest)
	return at, err
}

func (at *position) ownHead(data []byte, d document.Deployment) *trust.Head {
	head, e, err := trust.ParseHead(data, d)
	if err != nil || (trust.HeadSigners{Own: keysOf(at.signers)}).Check(e) != nil {
		return nil
	}
	return head
}

// advance follows the chain from an admission, or from nil, to its end. No
// signed head vouches for these links, so each is judged again from its documents.
func (p *Pipeline) advance(ctx context.Context, d document.Deployment, from *trust.Admission) (*trust.Admission, error) {
	for chain := p.rechecker(ctx, from); ; {
		seq := int64(1)
		if from != nil {
			seq = from.Seq + 1
		}
		next, err := trust.LoadAdmission(p.Source(ctx), d, seq)
		if errors.Is(err, port.ErrNotFound) {
			return from, nil
		}
		if err == nil {
			err = p.recheck(ctx, chain, from, next)
		}
		if err != nil {
			return nil, err
		}
		from = next
	}
}

// rechecker is for the admissions after from, or for the whole chain if that is nil.
func (p *Pipeline) rechecker(ctx context.Context, from *trust.Admission) *trust.Rechecker {
	chain := &trust.Rechecker{Source: p.Source(ctx), Roots: p.Roots}
	if from == nil {
		chain.Past = trust.NewPast()
	}
	return chain
}

// recheck blames the chain, so that no refusal passes for a verdict on a release.
func (p *Pipeline) recheck(ctx context.Context, chain *trust.Rechecker, prev, a *trust.Admission) (err error) {
	// An upgrade is stored before the admissions that it binds, so it is read after them.
	if chain.Upgrades.RulesAt(a.Seq) < trust.CurrentRules {
		if chain.Upgrades, err = p.upgrades(ctx, a.Deployment); err != nil {
			return err
		}
	}
	switch a.Change {
	case trust.TypeManifest:
		if chain.Own, err = PublicKeys(ctx, p.ContractKeys); err != nil {
			return err
		}
	case trust.TypeInventory:
		p.inventoryTurns <- struct{}{}
		defer func() { <-p.inventoryTurns }()
	}
	err = chain.Recheck(prev, a)
	if refusal, ok := trust.AsRefusal(err); ok && refusal.Code != trust.BrokenChain {
		return &trust.Refusal{Code: trust.BrokenChain, Type: trust.TypeAdmission, Err: errors.New(err.Error())}
	}
	return err
}

// finished reports whether the head, which is written last, names the newest admission.
func (at *position) finished() bool {
	return at.newest == nil || at.head != nil && at.head.Seq == at.newest.Seq
}

// writeHead signs a head for the newest admission, and never moves one backwards.
func (p *Pipeline) writeHead(ctx context.Context, at position, policy *trust.Policy) error {
	a := at.newest
	head := trust.NewHead(a, p.now(), policy.HeadLifetime())
	sealed, err := document.SealValue(ctx, at.headSigner(policy), head)
	if err == nil {
		err = p.Objects.Update(ctx, trust.HeadKey(a.Deployment), func(current []byte) ([]byte, error) {
			// Each version is locked, so of many triggers that find a head due only one renews it.
			if other := at.ownHead(current, a.Deployment); other != nil && (other.Seq > head.Seq || other.Seq == head.Seq && !other.Due(p.now())) {
				return nil, nil
			}
			return sealed.Bytes(), nil
		})
	}
	if err != nil {
		return fmt.Errorf("writing the head: %w", err)
	}
	return nil
}

// headSigner is the newest key that gates will accept. Failing that it is a revoked
// one, by which they learn of that revocation, and failing that the oldest.
func (at *position) headSigner(policy *trust.Policy) document.Signer {
	var revoked document.Signer
	for _, signer := range slices.Backward(at.signers) {
		id := signer.Key().ID
		if key, err := policy.Signer(trust.TypeHead, id); err != nil || key.Thumbprint() != id {
			continue
		}
		if at.newest.Revocations.CheckSigner(trust.TypeHead, trust.Ref{Thumbprint: id}) == nil {
			return signer
		}
		if revoked == nil {
			revoked = signer
		}
	}
	if revoked != nil {
		return revoked
	}
	return at.signers[0]
}
