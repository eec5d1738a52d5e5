package main

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
)

type inspectCmd struct {
	File string `arg:"" help:"A signed document, a readback token, a checkpoint or a key."`
	Key  string `placeholder:"FILE" help:"Check the signature against this public key."`
}

func (c *inspectCmd) Run(a *app) error {
	found, err := author.ParseBytes(c.File, author.Inspect)
	if err != nil {
		return err
	}
	if c.Key != "" {
		key, err := author.ReadPublicKey(c.Key)
		if err != nil {
			return err
		}
		found.Check(key)
	}
	if a.JSON {
		err = a.printJSON(found)
	} else {
		c.print(a, found)
	}
	switch {
	case err != nil:
		return err
	case found.Signature == author.SignatureInvalid:
		return author.InFile(c.File, errors.New("was not signed by the key in "+c.Key))
	case found.Fault != "":
		return author.InFile(c.File, errors.New(found.Fault))
	default:
		return nil
	}
}

func (c *inspectCmd) print(a *app, found *author.Inspection) {
	rows := [][]string{row("type", found.Type), row("sha256", found.SHA256), row("key id", found.KeyID), row("signature", found.Signature)}
	a.facts(rows)
	content := found.Content.Clone()
	if content.Indent(jsontext.WithIndent("  ")) == nil {
		a.say("")
		a.sayText(content)
	}
	if found.Signature == author.SignatureUnchecked {
		a.next("check the signature with " + a.command("inspect", c.File, "--key", "PUBLIC_KEY"))
	}
}
