package main

type retireCmd struct {
	deploymentArgs
	Key string `required:"" placeholder:"KEY" help:"A root's private key."`
}

func (c *retireCmd) Run(a *app) error {
	d, err := c.checked()
	if err != nil {
		return err
	}
	o, err := a.operator(c.Key)
	if err != nil {
		return err
	}
	return a.report(o.Retire(a.ctx, d), nil, "stop its gates, which now fail closed; its evidence stays")
}
