package embedded

import (
	"context"
	"errors"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

// ErrBackup is any write to a backup. Were it to go on as a store, its ledger key would
// sign a second history, and gates would refuse its heads.
var ErrBackup = errors.New("this folder is a backup, and is read-only; rollcall restore makes a store from it")

func readOnly(b port.Backend) port.Backend {
	return port.Backend{
		ContractKeys: frozenKeys{b.ContractKeys}, LedgerKeys: frozenKeys{b.LedgerKeys},
		Objects: frozenObjects{b.Objects}, Rows: frozenRows{b.Rows}, Replay: frozenReplay{},
		Queue: frozenQueue{b.Queue}, Secrets: frozenSecrets{b.Secrets},
	}
}

type frozenKeys struct{ ring port.Keyring }

func (k frozenKeys) Signers(ctx context.Context) ([]port.Signer, error) {
	signers, err := k.ring.Signers(ctx)
	for i := range signers {
		signers[i] = frozenSigner{signers[i]}
	}
	return signers, err
}

type frozenSigner struct{ port.Signer }

func (frozenSigner) SignDigest(context.Context, [32]byte) ([]byte, error) { return nil, ErrBackup }

type frozenObjects struct{ port.Objects }

func (frozenObjects) Create(context.Context, string, []byte) error     { return ErrBackup }
func (frozenObjects) DeletePartialTiles(context.Context, string) error { return ErrBackup }
func (frozenObjects) Update(context.Context, string, func([]byte) ([]byte, error)) error {
	return ErrBackup
}

type frozenRows struct{ port.Rows }

func (frozenRows) Put(context.Context, ...port.Row) error    { return ErrBackup }
func (frozenRows) Swap(context.Context, port.Row) error      { return ErrBackup }
func (frozenRows) Delete(context.Context, port.RowKey) error { return ErrBackup }

type frozenReplay struct{}

func (frozenReplay) Claim(context.Context, string, []port.ReplayID, time.Time) error {
	return ErrBackup
}

type frozenQueue struct{ port.Queue }

func (frozenQueue) Send(context.Context, port.Topic, []byte, time.Duration) error { return ErrBackup }
func (frozenQueue) Ack(context.Context, port.Topic, string) error                 { return ErrBackup }
func (frozenQueue) Receive(context.Context, port.Topic, time.Duration) ([]port.Message, error) {
	return nil, ErrBackup
}

type frozenSecrets struct{ port.Secrets }

func (frozenSecrets) Put(context.Context, string, []byte) error { return ErrBackup }
