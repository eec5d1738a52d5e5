package main

import (
	"cmp"
	"io"
	"os"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
)

// signingFlags choose a key, and where its signature goes.
type signingFlags struct {
	Key string `required:"" placeholder:"KEY" help:"The private key, as a JWK, PEM or DER file, or kms: and a KMS key's ARN or alias/NAME."`
	Kid string `help:"The key's id in the trust policy, if not the file's own. Only a JWK has one; any other key's is its thumbprint."`
	Out string `placeholder:"FILE" help:"Where to write the signed document; - is standard output."`
}

type signCmd struct {
	File string `arg:"" help:"A YAML or .json document, or a signed one to sign again. The result goes to NAME.signed.json."`
	signingFlags
}

func (c *signCmd) Run(a *app) error {
	draft, err := author.ReadDraft(c.File)
	if err != nil {
		return err
	}
	out := cmp.Or(c.Out, author.SignedPath(c.File))
	if draft.Envelope == nil && sameFile(out, c.File) {
		return usagef("the signed document would replace its source, %s; choose another name with --out", c.File)
	}
	if printed, err := c.sign(a, draft, out); err != nil || !printed {
		return err
	}
	switch draft.Type {
	case trust.TypeProfile, trust.TypeContract:
		a.next(a.command("manifest", out, "--env", "ENV", "--key", "MANIFEST_KEY"))
	case trust.TypeGoal:
		a.next("sign the profile, whose goal_manifest_sha256 is !digest " + out)
	default:
		a.next(a.command("submit", out))
	}
	return nil
}

// sign writes the signed draft to out, and reports whether it told a person so.
func (f *signingFlags) sign(a *app, draft *author.Draft, out string) (printed bool, err error) {
	if sameFile(out, f.Key) {
		return false, usagef("the signed document would replace the key, %s", f.Key)
	}
	key, err := a.signer(f.Key, f.Kid)
	if err != nil {
		return false, err
	}
	envelope, err := document.Seal(a.ctx, key, draft.Payload)
	if err != nil {
		return false, err
	}
	write := func(w io.Writer) error {
		_, err := w.Write(append(envelope.Bytes(), '\n'))
		return err
	}
	if out == "-" {
		return false, write(a.stdout)
	}
	if err := author.ReplaceFile(out, write); err != nil {
		return false, err
	}
	if a.JSON {
		said := map[string]any{"file": out, "type": draft.Type, "sha256": envelope.Digest(), "key_id": envelope.KeyID}
		if m, ok := draft.Body.(*trust.Manifest); ok {
			said["overlap"] = m.Overlap
		}
		return false, a.printJSON(said)
	}
	a.table(row("file", out), row("type", string(draft.Type)), row("sha256", envelope.Digest()), row("signer", envelope.KeyID))
	return true, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
