package main

import (
	"cmp"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
)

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
