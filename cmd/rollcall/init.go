package main

import (
	"errors"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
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
