package main

import (
	"strings"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/challenge"
)

type credentialsCmd struct {
	Set credentialsSetCmd `cmd:"" help:"Store a deployment's bearer token and mTLS client identity."`
}

type credentialsSetCmd struct {
	deploymentArgs
	TokenFile string `required:"" placeholder:"FILE" help:"The bearer token."`
	Cert      string `required:"" placeholder:"FILE" help:"The client certificate chain."`
	Key       string `required:"" placeholder:"FILE" help:"Its private key."`
}

func (c *credentialsSetCmd) Run(a *app) error {
	d, err := c.checked()
	if err != nil {
		return err
	}
	credentials, err := c.read()
	if err != nil {
		return err
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	if err := p.SetCredentials(a.ctx, d, credentials); err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(d)
	}
	a.say("Stored the credentials of %s.", d)
	a.next(a.stepFor(d))
	return nil
}

func (c *credentialsSetCmd) read() (*challenge.Credentials, error) {
	token, err := readToken(c.TokenFile)
	if err != nil {
		return nil, err
	}
	id, err := author.ReadIdentity(c.Cert, c.Key)
	if err != nil {
		return nil, err
	}
	credentials := &challenge.Credentials{Token: token, CertificatePEM: string(id.CertificatePEM), KeyPEM: string(id.KeyPEM)}
	return credentials, author.InFile(c.Cert+" and "+c.Key, credentials.Check())
}

func readToken(path string) (string, error) {
	return author.ParseFile(path, func(text []byte) (string, error) {
		token := strings.TrimSpace(string(text))
		return token, challenge.CheckToken(token)
	})
}
