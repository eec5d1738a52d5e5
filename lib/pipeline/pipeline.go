// Package pipeline is rollcall's three steps, written once against the ports:
// materialize admits documents and publishes contracts, verify challenges the
// gates, and evidence puts each outcome in the ledger.
package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/ledger"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/record"
)

// Pipeline runs the steps on one backend. It is safe for concurrent use, and
// keeps nothing between calls but the root documents that it has read.
type Pipeline struct {
	port.Backend
	Roots  []document.Key // pinned outside the backend's tables
	Ledger *ledger.Ledger

	Recorder Recorder
	Clock    func() time.Time
	Collect  func(context.Context, challenge.Request) (*challenge.Reply, error)

	// RefusalTrigger, if set, stands for the submitter in a refusal's record. Where
	// anyone can submit, that name is text of their own choosing.
	RefusalTrigger string

	memory *rootMemory

	// inventoryTurns bounds the inventories that are rechecked at once, since each may list 100,000 gates.
	inventoryTurns chan struct{}
}

// New returns a pipeline that appends to the ledger itself and collects over HTTPS.
func New(backend port.Backend, root document.Key, ledgerOrigin string) *Pipeline {
	p := &Pipeline{
		Backend: backend, Roots: []document.Key{root},
		Clock: time.Now, Collect: challenge.Send, memory: new(rootMemory), inventoryTurns: make(chan struct{}, 4),
	}
	p.Ledger = ledger.New(ledgerOrigin, backend.Objects, backend.Rows, authorizedKeys{p})
	p.Ledger.Tagger = record.NewTagger(p.Reader()).Tags
	p.Recorder = appender{p}
	return p
}

// now has the precision of a stored time, so that an audit judges each
// admission at the very moment at which it was judged here.
func (p *Pipeline) now() time.Time { return p.Clock().Truncate(time.Millisecond) }

// Signers returns a keyring's keys, oldest first, each named by its thumbprint.
func Signers(ctx context.Context, ring port.Keyring) ([]document.Signer, error) {
	remote, err := ring.Signers(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing signing keys: %w", err)
	}
	signers := make([]document.Signer, len(remote))
	for i, key := range remote {
		if signers[i], err = document.RemoteSigner(key, ""); err != nil {
			return nil, err
		}
	}
	return signers, nil
}

// PublicKeys returns the public halves of a keyring's keys, oldest first.
func PublicKeys(ctx context.Context, ring port.Keyring) ([]document.Key, error) {
	signers, err := Signers(ctx, ring)
	return keysOf(signers), err
}

func keysOf(signers []document.Signer) []document.Key {
	keys := make([]document.Key, len(signers))
	for i, signer := range signers {
		keys[i] = signer.Key()
	}
	return keys
}
