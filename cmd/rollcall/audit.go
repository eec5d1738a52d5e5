package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
)

type auditCmd struct {
	Bundle         string   `arg:"" optional:"" help:"A bundle to check, with no store."`
	RootKey        []string `placeholder:"FILE" sep:"none" help:"The first root's public key. A bundle needs it; a store has its own."`
	LedgerKey      []string `placeholder:"FILE" sep:"none" help:"The ledger's public key, likewise."`
	Checkpoint     string   `placeholder:"FILE" help:"A checkpoint saved earlier, which the log must extend."`
	SaveCheckpoint string   `placeholder:"FILE" help:"After a clean audit, save the checkpoint here for next time. The log must extend one that is there already."`
	AcceptLoss     bool     `help:"Pass although a restore has lost leaves of your checkpoint, as long as that restore records the loss."`
}

func (c *auditCmd) Run(a *app) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // an audit streams, so a small heap costs it little
	}
	if c.Bundle != "" && (c.RootKey == nil || c.LedgerKey == nil) {
		return usagef("a bundle is checked against keys that you got separately: give --root-key and --ledger-key")
	}
	report, err := c.audit(a)
	if err != nil {
		return &exit{exitRefused, err} // an audit that cannot finish has not passed
	}
	if report.FaultCount == 0 && c.SaveCheckpoint != "" {
		err = author.ReplaceFile(c.SaveCheckpoint, func(w io.Writer) error {
			_, err := io.WriteString(w, report.Checkpoint)
			return err
		})
	}
	if a.JSON {
		err = document.First(a.printJSON(report), err)
	} else {
		c.print(a, report)
	}
	if report.FaultCount > 0 {
		return refusef("the audit failed: %v", &report.Faults[0])
	}
	return err
}

func (c *auditCmd) audit(a *app) (*audit.Report, error) {
	t := audit.Trust{AcceptLoss: c.AcceptLoss}
	var rootErr, ledgerErr, savedErr error
	t.Roots, rootErr = readPublicKeys(c.RootKey)
	t.LedgerKeys, ledgerErr = readPublicKeys(c.LedgerKey)
	t.Saved, savedErr = c.saved()
	if err := document.First(rootErr, ledgerErr, savedErr); err != nil {
		return nil, err
	}
	if c.Bundle != "" {
		f, err := os.Open(c.Bundle)
		if err != nil {
			return nil, author.InFile(c.Bundle, err)
		}
		defer f.Close()
		report, err := audit.Bundle(a.ctx, f, t)
		return report, author.InFile(c.Bundle, err)
	}
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	if t.Roots == nil {
		t.Roots = p.Roots
	}
	if t.LedgerKeys == nil {
		key, err := p.LedgerKey(a.ctx)
		if err != nil {
			return nil, err
		}
		t.LedgerKeys = []document.Key{key}
	}
	if t.ContractKeys, err = pipeline.PublicKeys(a.ctx, p.ContractKeys); err != nil {
		return nil, fmt.Errorf("the store's heads cannot be checked without its contract keys: %w", err)
	}
	return audit.Store(a.ctx, p.Ledger, p.Objects, t)
}

// saved is the checkpoint that the log must extend. One that is about to be
// replaced counts, since it may be the only proof that the log was once longer.
func (c *auditCmd) saved() ([]byte, error) {
	given, err := readCheckpoint(c.Checkpoint)
	if err != nil {
		return nil, err
	}
	if info, absent := os.Stat(c.SaveCheckpoint); absent != nil || info.Size() == 0 {
		return given, nil //nolint:nilerr // there is nothing to lose, and saving reports a bad path
	}
	replaced, err := author.ReadCheckpoint(c.SaveCheckpoint)
	if err == nil && given != nil && !bytes.Equal(given, replaced) {
		err = author.InFile(c.SaveCheckpoint, errors.New("holds another checkpoint, which would be lost unchecked; leave out --checkpoint, or save to a new file"))
	}
	return replaced, err
}

func readPublicKeys(paths []string) ([]document.Key, error) {
	var keys []document.Key
	for _, path := range paths {
		key, err := author.ReadPublicKey(path)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (c *auditCmd) print(a *app, r *audit.Report) {
	if r.FaultCount > 0 {
		a.say("FAILED  faults found: %d", r.FaultCount)
		a.say("")
		rows := [][]string{row("WHERE", "WHAT")}
		for _, fault := range r.Faults {
			rows = append(rows, row(fault.Where, fault.What))
		}
		a.table(rows...)
		innocent := "if only rows are at fault, " + a.command("reindex") + " mends them"
		if c.Bundle != "" {
			innocent = "check that --root-key is the store's first root, that --ledger-key is its ledger's, and that the bundle was made with your --checkpoint"
		}
		a.next("keep a copy of this evidence as it is, and find out who could write to it", innocent)
		return
	}
	a.say("OK  %d records and %d admissions check out, back to the root key.", r.Records, r.Admissions)
	a.say("")
	rows := [][]string{row("ledger", r.Origin), row("leaves", number(r.Size)), row("root hash", r.Root)}
	if r.RootVersion > 0 {
		rows = append(rows, row("root version", number(r.RootVersion)))
	}
	if r.SavedSize != nil {
		rows = append(rows, row("extends", fmt.Sprintf("your saved checkpoint of %d leaves", *r.SavedSize)))
	}
	if r.SavedLost {
		rows = append(rows, row("does not extend", "your saved checkpoint; you have accepted that loss"))
	}
	for _, restore := range r.Restores {
		rows = append(rows, row("restored", fmt.Sprintf("at %s, from a backup of %d leaves, and what followed those is lost; the last known checkpoint had %d: %s",
			clock(restore.Time), restore.KeptSize, restore.LastKnownSize, restore.Reason)))
		if restore.LostFrom != "" {
			rows = append(rows, row("incomplete", fmt.Sprintf("from %s until %s, for every deployment", clock(restore.LostFrom), clock(restore.Time))))
		}
	}
	a.table(rows...)
	if len(r.Deployments) > 0 {
		a.say("")
		a.table(coverageRows(r.Deployments)...)
	}
	if c.SaveCheckpoint == "" {
		a.next("add --save-checkpoint FILE, and give it as --checkpoint next time: only that shows that no history was rewritten")
	} else {
		a.next("keep " + c.SaveCheckpoint + " where the operator cannot, and give it as --checkpoint next time")
	}
}

func coverageRows(covered []audit.Coverage) [][]string {
	rows := [][]string{row("AGENT", "ENV", "COMPLETE FROM", "UNTIL", "RECORDS")}
	for _, d := range covered {
		from := "the beginning"
		if d.Since != "" {
			from = clock(d.Since)
		}
		var counts []string
		for _, status := range slices.Sorted(maps.Keys(d.Statuses)) {
			counts = append(counts, fmt.Sprintf("%d %s", d.Statuses[status], status))
		}
		rows = append(rows, row(d.AgentID, d.Environment, from, clock(d.Until), strings.Join(counts, ", ")))
	}
	return rows
}
