package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/backup"
	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/operate"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port/embedded"
)

type restoreCmd struct {
	Backup string   `arg:"" help:"The backup, which stays as it is. The store is made in --state, which must be absent or empty."`
	Gates  []string `arg:"" optional:"" name:"gate" help:"Each gate's floor.json as it is after the loss, or folders to search for them. The revocations in them are applied again."`

	Key        string   `required:"" placeholder:"KEY" help:"A root's private key."`
	Reason     string   `required:"" help:"What happened, for the ledger. Every auditor will read it."`
	Checkpoint string   `placeholder:"FILE" help:"The newest checkpoint that anyone has kept of the lost store."`
	With       []string `placeholder:"FILE" sep:"none" help:"A document that was submitted after the backup, or a companion of one, to admit before any gate sees the store."`
	Roots      string   `placeholder:"DIR" help:"A folder of root documents that came after the backup, such as roots/ from a bundle."`

	AcceptLostRevocations bool `help:"Go on although some deployment has no gate's file. What was revoked there after the backup is in force again."`
	AcceptOlderDocuments  bool `help:"Go on although gates have seen a root document, trust policy or manifest that is lost."`
}

func (c *restoreCmd) Run(a *app) error {
	if a.Stack != "" {
		return usagef("restore is for the embedded store: nothing can roll a stack's evidence back; for its tables, see rollcall recover")
	}
	if err := document.CheckIdentifier("--reason", c.Reason); err != nil {
		return &exit{exitUsage, err}
	}
	request, err := c.request(a)
	if err != nil {
		return err
	}
	from, err := embedded.Open(c.Backup)
	if errors.Is(err, embedded.ErrNotProvisioned) {
		return refusef("%s holds no finished backup", c.Backup)
	} else if err != nil {
		return err
	}
	a.close = from.Close
	restored, err := backup.Restore(a.ctx, from, a.State, request)
	switch {
	case errors.Is(err, operate.ErrNoGateFiles):
		return refusef("%w; give the %s of each gate after the backup's name, or add --accept-lost-revocations", err, gate.FloorName)
	case errors.Is(err, backup.ErrGateKnowsMore):
		return refusef("%w; copy that gate's %s again, as it is now", err, gate.FloorName)
	case errors.Is(err, operate.ErrOlderDocuments):
		return refusef("%w; give it with --with or --roots, or add --accept-older-documents", err)
	case err != nil:
		return asCopyExit(err)
	case a.JSON:
		return a.printJSON(restored)
	}
	c.print(a, restored)
	return nil
}

// request reads every file first, so that a mistyped one changes nothing.
func (c *restoreCmd) request(a *app) (r backup.Request, err error) {
	r.Actor, r.Reason, r.Collect = actor(), c.Reason, challenge.Send
	r.AcceptLostRevocations, r.AcceptOlderDocuments = c.AcceptLostRevocations, c.AcceptOlderDocuments
	if r.Root, err = a.signer(c.Key, ""); err != nil {
		return r, err
	}
	if r.Checkpoint, err = readCheckpoint(c.Checkpoint); err != nil {
		return r, err
	}
	for _, name := range c.Gates {
		seen, err := readFloors(name)
		if err != nil {
			return r, err
		}
		r.Gates = append(r.Gates, seen...)
	}
	for _, name := range c.With {
		data, err := author.ReadFile(name)
		if err != nil {
			return r, err
		}
		r.Documents = append(r.Documents, pipeline.File{Name: name, Data: data})
	}
	if c.Roots != "" {
		r.Roots = func(key string) ([]byte, error) { return author.ReadFile(filepath.Join(c.Roots, path.Base(key))) }
		_, err = os.ReadDir(c.Roots)
	}
	return r, author.InFile(c.Roots, err)
}

// readFloors reads a gate's file, or every one beneath a folder.
func readFloors(name string) (all []operate.Seen, _ error) {
	read := func(file string) error {
		seen, err := author.ParseFile(file, func(text []byte) (seen operate.Seen, err error) {
			seen.Admission, seen.Root, err = gate.ParseFloor(text)
			return seen, err
		})
		seen.File = file
		all = append(all, seen)
		return err
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		err = read(name)
		return all, err
	}
	err := fs.WalkDir(os.DirFS(name), ".", func(found string, entry fs.DirEntry, err error) error {
		if found = filepath.Join(name, found); err != nil || entry.Name() != gate.FloorName {
			return author.InFile(found, err)
		}
		return read(found)
	})
	if err == nil && len(all) == 0 {
		err = author.InFile(name, fmt.Errorf("holds no %s", gate.FloorName))
	}
	return all, err
}

func (c *restoreCmd) print(a *app, r *backup.Restored) {
	lost := "whatever was logged after the backup; no checkpoint was given that shows how much"
	if r.LastKnownSize > r.KeptSize {
		lost = fmt.Sprintf("at least %d leaves", r.LastKnownSize-r.KeptSize)
	}
	a.say("Restored %s from %s. The ledger has a record of this.", a.State, c.Backup)
	a.say("")
	a.table(row("new origin", r.Origin), row("kept", number(r.KeptSize)+" leaves"), row("lost", lost))
	rows := [][]string{row("AGENT", "ENV", "POLICY VERSION", "EPOCH", "REVOKED AGAIN", "NOTES")}
	for _, d := range r.Deployments {
		rows = append(rows, row(d.AgentID, d.Environment, number(d.PolicyVersion), number(d.Epoch), number(len(d.Reapplied)), strings.Join(d.Notes, "; ")))
	}
	if len(r.Deployments) > 0 {
		a.say("")
		a.table(rows...)
		a.say("")
		a.say("A revocation that the gates' files lack is no longer in force. If they were copied before the store was lost, restore again from new copies.")
	}
	a.next(
		"start "+a.command("serve")+" and the mirror, and submit a new inventory of each deployment",
		"put each version and epoch into its policy's source, and tell the auditors",
		"back up into a new folder",
	)
}
