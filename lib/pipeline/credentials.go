package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// SetCredentials stores what the verifier presents to a deployment's collector.
func (p *Pipeline) SetCredentials(ctx context.Context, d document.Deployment, c *challenge.Credentials) error {
	if err := document.First(d.Check(), c.Check()); err != nil {
		return err
	}
	data, err := document.Canonical(c)
	if err != nil {
		return err
	}
	return p.Secrets.Put(ctx, d.ID(), data)
}

// Credentials returns a deployment's credentials. Its errors quote none of them.
func (p *Pipeline) Credentials(ctx context.Context, d document.Deployment) (*challenge.Credentials, error) {
	data, err := p.Secrets.Get(ctx, d.ID())
	if errors.Is(err, port.ErrNotFound) {
		return nil, fmt.Errorf("%s has no credentials; store them with rollcall credentials set", d)
	} else if err != nil {
		return nil, fmt.Errorf("reading the credentials: %w", err)
	}
	credentials, err := challenge.ParseCredentials(data)
	if err != nil {
		return nil, errors.New("the stored credentials are damaged; store them again with rollcall credentials set")
	}
	return credentials, nil
}
