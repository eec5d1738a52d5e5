package main

import (
	"cmp"
	"errors"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

type initCmd struct {
	RootKey string `placeholder:"FILE" help:"The root's public key. A stack got its own when it was deployed."`
}

func (c *initCmd) Run(a *app) error {
	if c.RootKey != "" {
		root, err := author.ReadPublicKey(c.RootKey)
		if err == nil {
			err = a.provision(root)
		}
		if err != nil {
			return err
		}
	} else if a.Stack == "" {
		return usagef("missing flags: --root-key=FILE; see rollcall --help")
	}
	if err := a.printKeys(); err != nil || a.JSON {
		return err
	}
	a.next(a.command("scaffold", "AGENT", "--env", "ENV"))
	return nil
}

func (a *app) provision(root document.Key) error {
	if a.Stack != "" { // deploying it did that
		_, err := a.open()
		if err == nil && a.stack.Root.Thumbprint() != root.Thumbprint() {
			return refusef("%s was deployed with another root key, %s, and init never changes it", a.Stack, a.stack.Root.ID)
		}
		return err
	}
	store, err := embedded.Init(a.State, root)
	if errors.Is(err, embedded.ErrProvisioned) {
		return refusef("%s is in use, and init never resets a store; name an empty folder with --state", a.State)
	} else if err != nil {
		return err
	}
	return a.use(store).Ledger.Sync(a.ctx)
}

type keysCmd struct {
	Name string `arg:"" optional:"" enum:",root,contract,ledger" default:"" help:"Print only the root, contract or ledger key, as a JWK."`
	Key  string `placeholder:"KEY" help:"Print instead the public half of this key: a file, or kms: and a KMS key."`
}

func (c *keysCmd) Run(a *app) error {
	if c.Key != "" {
		if c.Name != "" {
			return usagef("give either %s or --key", c.Name)
		}
		signer, err := a.signer(c.Key, "")
		if err != nil {
			return err
		}
		return a.printJSON(signer.Key().JWK())
	}
	if c.Name == "" {
		if err := a.printKeys(); err != nil || a.JSON {
			return err
		}
		a.next("give auditors the output of " + a.command("keys", "root") + " and " + a.command("keys", "ledger"))
		return nil
	}
	keys, err := a.publicKeys()
	if err != nil {
		return err
	}
	return a.printJSON(map[string]document.JWK{"root": keys.Root, "contract": keys.Contract, "ledger": keys.Ledger}[c.Name])
}

type publicKeys struct {
	Root     document.JWK `json:"root_key"`
	Contract document.JWK `json:"contract_key"`
	Ledger   document.JWK `json:"ledger_key"`
	Origin   string       `json:"ledger_origin"`
}

// publicKeys returns the pinned root, from which auditors start, and the keys that sign now.
func (a *app) publicKeys() (*publicKeys, error) {
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	contract, err := pipeline.PublicKeys(a.ctx, p.ContractKeys)
	if err != nil {
		return nil, err
	}
	ledger, err := p.LedgerKey(a.ctx)
	if err != nil {
		return nil, err
	}
	newest := func(keys []document.Key) document.JWK { return keys[len(keys)-1].JWK() }
	return &publicKeys{newest(p.Roots), newest(contract), ledger.JWK(), p.Ledger.Origin()}, nil
}

func (a *app) printKeys() error {
	keys, err := a.publicKeys()
	if err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(keys)
	}
	a.table(row("store", cmp.Or(a.Stack, a.State)), row("root key", keys.Root.ID), row("contract key", keys.Contract.ID),
		row("ledger key", keys.Ledger.ID), row("ledger origin", keys.Origin))
	return nil
}
