package main

import (
	"fmt"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/contract"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/query"
)

type contractDiffCmd struct {
	Releases []string `arg:"" name:"old new" help:"Each is a published contract's digest, or the file of a profile or contract, signed or not."`
	Env      string   `help:"Take OLD from this environment's current release, and give only NEW."`
}

func (c *contractDiffCmd) Run(a *app) error {
	if n := len(c.Releases); n != 2 && c.Env == "" || n != 1 && c.Env != "" {
		return usagef("give OLD and NEW, or NEW and --env")
	}
	after, err := a.readRelease(c.Releases[len(c.Releases)-1])
	if err != nil {
		return err
	}
	old := c.Releases[0]
	if c.Env != "" {
		if old, err = a.currentContract(document.Deployment{AgentID: after.AgentID, Environment: c.Env}); err != nil {
			return err
		}
	}
	before, err := a.readRelease(old)
	if err != nil {
		return err
	}
	diff := contract.Diff(before, after)
	if a.JSON {
		return a.printJSON(map[string]any{
			"old_release_id": before.ReleaseID, "new_release_id": after.ReleaseID, "widens": diff.Widens, "narrows": diff.Narrows,
		})
	}
	a.say("From release %s to %s: %d widened, %d narrowed.", before.ReleaseID, after.ReleaseID, len(diff.Widens), len(diff.Narrows))
	if rows := append(diffRows("widens", diff.Widens), diffRows("narrows", diff.Narrows)...); rows != nil {
		a.say("")
		a.table(append([][]string{row("EFFECT", "KIND", "NAME", "DETAIL", "OLD", "NEW")}, rows...)...)
	}
	if len(diff.Widens) > 0 {
		a.next("have whoever holds the profile key review what it widens")
	} else {
		a.next("sign and submit the release")
	}
	return nil
}

func diffRows(effect string, changes []contract.Change) (rows [][]string) {
	for _, c := range changes {
		rows = append(rows, row(effect, string(c.Kind), c.Name, c.Detail, c.Old, c.New))
	}
	return rows
}

func (a *app) readRelease(name string) (*contract.Profile, error) {
	if query.NamesContract(name) {
		digest, err := a.contractDigest(name)
		if err != nil {
			return nil, err
		}
		data, err := a.publishedContract(digest, "")
		if err != nil {
			return nil, err
		}
		published, err := document.ParsePayload[contract.Contract](data)
		if err != nil {
			return nil, err
		}
		return &published.Profile, nil
	}
	draft, err := author.ReadDraft(name)
	if err != nil {
		return nil, err
	}
	if profile := profileIn(draft); profile != nil {
		return profile, nil
	}
	return nil, author.InFile(name, fmt.Errorf("is a %s; want a profile or a contract", draft.Type))
}

// profileIn returns nil unless the draft is a profile or a contract.
func profileIn(draft *author.Draft) *contract.Profile {
	switch body := draft.Body.(type) {
	case *contract.Profile:
		return body
	case *contract.Contract:
		return &body.Profile
	default:
		return nil
	}
}

func (a *app) currentContract(d document.Deployment) (string, error) {
	p, err := a.open()
	if err != nil {
		return "", err
	}
	newest, err := p.Newest(a.ctx, d)
	if err != nil {
		return "", err
	}
	if newest == nil || len(newest.Releases) == 0 {
		return "", refusef("%s has no release to compare with; see %s", d, a.command("status"))
	}
	return newest.Releases[0].Contract.SHA256, nil
}
