package main

import (
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/server"
)

type mirrorCmd struct {
	Listen   string   `default:":8444" env:"ROLLCALL_LISTEN" placeholder:"ADDR" help:"Where gates call, over mTLS (default: ${default})."`
	GateName []string `default:"gate" env:"ROLLCALL_GATE_NAME" help:"The names that may call (default: ${default})."`

	ListedOnly bool `env:"ROLLCALL_LISTED_ONLY" help:"Give no deployment to a certificate that has no list of them. By default it reads all."`
	tlsFlags
}

func (c *mirrorCmd) Run(a *app) error {
	endpoint, err := c.endpoint(a, author.MirrorName)
	if err != nil {
		return err
	}
	p, err := a.openWritable() // a backup's heads would hide every later revocation from gates
	if err != nil {
		return err
	}
	return a.serveTLS(c.Listen, endpoint.ServerConfig(c.GateName...), server.Mirror(p.Objects, c.ListedOnly, a.logger()))
}
