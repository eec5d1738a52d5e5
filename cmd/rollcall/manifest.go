package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/trust"
)

type manifestCmd struct {
	Profile string `arg:"" help:"The signed profile, or a contract that an outside key signed. The result goes to manifest.signed.json beside it."`
	Env     string `required:"" help:"The environment."`
	signingFlags
	Version        int64    `placeholder:"N" help:"The manifest's version. The default is the next in the store."`
	ContractSigner string   `placeholder:"KID" help:"The contract's signer. The default is the store's key. With --version, no store is needed."`
	Overlap        []string `placeholder:"RELEASE=UNTIL" sep:"none" xor:"overlap" help:"Keep a release valid for a while (2h) or until a time, or end it (0s). By default the current one gets an hour, and running overlaps keep their ends."`
	NoOverlap      bool     `xor:"overlap" help:"Keep no earlier release valid, and so stop their gates."`
	Evaluation     string   `placeholder:"FILE" help:"The release's signed evaluation record, from rollcall eval sign."`
	Approver       string   `help:"Who approved the release."`
	Commit         string   `help:"The commit that it was built from."`
	URL            string   `help:"The pipeline run or change request."`
}

func (c *manifestCmd) Run(a *app) error {
	source, err := author.ReadDraft(c.Profile)
	if err != nil {
		return err
	}
	now := time.Now()
	m, err := author.NewManifest(source, c.Env, now)
	if err != nil {
		return author.InFile(c.Profile, err)
	}
	submit := []string{c.Profile}
	if source.Envelope == nil {
		submit[0] = author.SignedPath(c.Profile) // submit takes only that
	}
	if c.Evaluation != "" {
		if err := author.NameEvaluation(m, c.Evaluation); err != nil {
			return err
		}
		submit = append(submit, c.Evaluation)
	}
	m.Provenance = trust.Provenance{Approver: c.Approver, Commit: c.Commit, URL: c.URL}
	if m.Overlap, err = parseOverlap(c.Overlap, now); err != nil {
		return err
	}
	notes, err := c.follow(a, m, source, now)
	if err != nil {
		return err
	}
	draft, err := author.DraftOf(m)
	if err != nil {
		return &exit{exitUsage, err}
	}
	out := cmp.Or(c.Out, filepath.Join(filepath.Dir(c.Profile), "manifest.signed.json"))
	if sameFile(out, c.Profile) {
		return usagef("the manifest would replace %s; choose another name with --out", c.Profile)
	}
	printed, err := c.sign(a, draft, out)
	if err != nil {
		return err
	}
	if !printed {
		for _, note := range notes {
			a.warn("%s", note)
		}
		return nil
	}
	a.say("")
	a.say("Version %d: release %s, contract %s.", m.Version, m.ReleaseID, m.ContractSHA256)
	for _, note := range notes {
		a.say("%s", note)
	}
	a.next(a.command(append([]string{"submit", out}, submit...)...) + ", with the authority envelope and the signed goal manifest")
	return nil
}

// follow fills in what m takes from the store, and returns sentences about its overlap.
func (c *manifestCmd) follow(a *app, m *trust.Manifest, source *author.Draft, now time.Time) ([]string, error) {
	m.Version, m.ContractSignerID = c.Version, cmp.Or(c.ContractSigner, m.ContractSignerID)
	complete := m.Version != 0 && m.ContractSignerID != ""
	none := []string{"No overlap: gates on any other release stop once this is submitted."}
	if complete && c.NoOverlap {
		return none, nil
	}
	p, err := a.open()
	if _, absent := errors.AsType[noStoreError](err); absent && complete {
		return withoutStore(m), nil
	} else if err != nil {
		return nil, err
	}
	// The version and the overlap follow from one admission, so a manifest that comes between makes this one stale.
	next, err := p.NextManifest(a.ctx, m.Deployment)
	if err != nil {
		return nil, err
	}
	m.Version, m.ContractSignerID = cmp.Or(m.Version, next.Version), cmp.Or(m.ContractSignerID, next.Signer)
	if c.NoOverlap {
		return none, nil
	}
	admitted, err := p.Activity(a.ctx, next.After)
	if err != nil {
		return nil, err
	}
	return keepRunning(m, profileIn(source), admitted, now)
}
