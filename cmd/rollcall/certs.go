package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pki"
)

type certsCmd struct {
	Dir  string   `arg:"" help:"The folder. If it has no certificates, a CA, an identity for each part and a bearer token are made."`
	Name string   `arg:"" optional:"" help:"An identity to add, or to renew with a new key."`
	Host []string `help:"A DNS name or address where the verifier reaches the collector. A renewal keeps the old ones; a new folder has localhost."`

	Deployment []string `placeholder:"AGENT/ENV" help:"A deployment that the gate's certificate may read at a mirror. A renewal keeps the old ones; a new certificate has none."`
}

func (c *certsCmd) Run(a *app) error {
	deployments, err := c.deployments()
	if err != nil {
		return err
	}
	all, err := author.ListTLS(c.Dir)
	if err != nil {
		return err
	}
	next := "renew one with " + a.command("certs", c.Dir, "NAME")
	switch {
	case c.Name != "":
		err = author.IssueTLS(c.Dir, c.Name, c.Host, deployments, time.Now())
		next = "copy the pair to where it is used; gates, collectors and mirrors take it up with no restart"
		if c.Name == author.VerifierName {
			next = "store the pair with rollcall credentials set"
		}
	case len(all) == 0:
		if len(c.Host) == 0 {
			c.Host = []string{"localhost"}
		}
		err = author.CreateTLS(c.Dir, c.Host, time.Now(), deployments...)
		next = "give each part ca.pem and its own pair, the collector the token too, and put ca.key away"
	case len(c.Host) > 0:
		return usagef("%s has certificates already; name the one that --host is for", c.Dir)
	case len(deployments) > 0:
		return usagef("%s has certificates already; name the one that --deployment is for", c.Dir)
	}
	if err != nil {
		return &exit{exitRefused, err}
	}
	if all, err = author.ListTLS(c.Dir); err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(map[string]any{"certificates": all})
	}
	rows := [][]string{row("FILE", "NAME", "EXPIRES", "HOSTS", "DEPLOYMENTS")}
	steps := []string{next}
	for _, cert := range all {
		rows = append(rows, row(cert.File, cert.Name, clock(cert.ExpiresAt), strings.Join(cert.Hosts, " "), readable(cert)))
		if cert.Name == author.GateName && len(cert.Deployments) == 0 {
			name := strings.TrimSuffix(filepath.Base(cert.File), ".pem")
			steps = append(steps, "for gates that use a mirror, name what they may read: "+a.command("certs", c.Dir, name, "--deployment", "AGENT/ENV"))
		}
	}
	a.table(rows...)
	a.next(steps...)
	return nil
}

func (c *certsCmd) deployments() ([]document.Deployment, error) {
	var all []document.Deployment
	for _, text := range c.Deployment {
		d, err := pki.ParseDeployment(strings.TrimSpace(text))
		if err != nil {
			return nil, usagef("--deployment: %w", err)
		}
		if !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	return all, nil
}

// readable words the deployments that a mirror lets a certificate read.
func readable(cert author.Certificate) string {
	switch {
	case cert.Deployments != nil:
		return cmp.Or(strings.Join(cert.Deployments, " "), "none")
	case cert.Name == author.GateName:
		return "all"
	default:
		return ""
	}
}
