package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/standard"
	"github.com/rollcall/rollcall/lib/pipeline"
)

type evalCheckCmd struct {
	repoArgs
	floorFlags
	Format string   `enum:"table,json,junit,markdown" default:"table" help:"One of ${enum}."`
	Only   []string `placeholder:"ID" help:"Only these controls, such as AIEV-23 before a training run."`
}

func (c *evalCheckCmd) Run(a *app) error {
	if err := document.CheckSet("--only", c.Only, document.OneOf(evaluation.ControlIDs...)); err != nil {
		return &exit{exitUsage, err}
	}
	report, err := c.check(a, c.Only...)
	if err == nil {
		err = c.hold(report)
	}
	if err != nil {
		return err
	}
	var data []byte
	switch {
	case a.JSON || c.Format == "json":
		err = a.printJSON(report)
	case c.Format == "junit":
		data, err = report.JUnit()
	case c.Format == "markdown":
		data = report.Markdown()
	case report.Status != evaluation.Pass:
		a.printReport(report, true)
		a.next("mend or waive each control above; docs/evaluation.md in rollcall has its input and rule")
	default:
		a.printReport(report, true)
		a.next(a.command("eval", "sign", c.Repo, "--profile", "PROFILE", "--key", "EVALUATION_KEY"))
	}
	_, _ = a.stdout.Write(data) // a.stdout keeps the error
	return cmp.Or(err, exitForReport(report))
}

func (r repoArgs) check(a *app, only ...string) (report *standard.Report, err error) {
	err = r.within(func(root *os.Root, now time.Time) error {
		tree, gitErr := findCheckout(a.ctx, r.Repo)
		if report, err = standard.Check(root.FS(), now, only...); err != nil {
			return &exit{exitError, err}
		}
		// No control needs Git. Signing does, and reports its error.
		if tree != nil && gitErr == nil {
			report.Commit = tree.commit
		}
		warned := map[string]bool{}
		for _, c := range report.Controls {
			if c.Status == evaluation.Error && !warned[c.Detail] {
				warned[c.Detail] = true
				a.warn("%s", c.Detail)
			}
		}
		return nil
	})
	return report, err
}

func exitForReport(report *standard.Report) error {
	result := &pipeline.Result{}
	result.Status = report.Status
	return exitFor(result)
}

func (a *app) printReport(report *standard.Report, all bool) {
	a.say("%s  AI Evaluation Standard: %s", report.Status, report.Tally())
	rows := [][]string{row("CONTROL", "TITLE", "STATUS", "DETAIL")}
	for _, c := range report.Controls {
		hidden := map[evaluation.Status]bool{evaluation.Pass: !all, evaluation.NotApplicable: !all || !report.Applies}
		if !hidden[c.Status] {
			rows = append(rows, row(c.ID, c.Title, string(c.Status), c.Detail))
		}
	}
	if len(rows) > 1 {
		a.say("")
		a.table(rows...)
	}
}

type evalSignCmd struct {
	repoArgs
	floorFlags
	Profile string `required:"" placeholder:"FILE" help:"The release's profile, or its signed contract. The result goes to evaluation.signed.json beside it."`
	signingFlags
}

// Run signs whatever the verdict is: a failure is evidence too, and admission refuses it.
func (c *evalSignCmd) Run(a *app) error {
	source, err := author.ReadDraft(c.Profile)
	if err != nil {
		return err
	}
	release, err := author.NewManifest(source, "", time.Now())
	if err != nil {
		return author.InFile(c.Profile, err)
	}
	out := cmp.Or(c.Out, filepath.Join(filepath.Dir(c.Profile), "evaluation.signed.json"))
	if sameFile(out, c.Profile) {
		return usagef("the record would replace %s; choose another name with --out", c.Profile)
	}
	report, err := c.check(a)
	if err == nil {
		err = c.hold(report)
	}
	if err != nil {
		return err
	}
	if c.AsOf == "" {
		report.EvaluatedAt = release.IssuedAt // backdated, as every new document is
	} else if report.Status == evaluation.Pass {
		return usagef("a pass is signed only as of today, since what it rests on may have lapsed; leave out --as-of")
	}
	notesPath := author.NotesPath(out)
	if out == "-" {
		notesPath = filepath.Join(filepath.Dir(c.Profile), "evaluation.notes.json")
	}
	// A failure is signed even so, but then it is not that commit's.
	if err := c.checkCommitted(a, report, out, notesPath); err == nil {
		report.Notes.Commit = report.Commit
	} else if report.Status == evaluation.Pass {
		return err
	}
	record := report.Record(release.AgentID, release.AgentReleaseDigest)
	notes, err := author.NameNotes(record, report.Notes)
	if err != nil {
		return err
	}
	draft, err := author.DraftOf(record)
	if err != nil {
		return err
	}
	if !a.JSON && out != "-" {
		a.printReport(report, false)
		a.say("")
	}
	printed, err := c.sign(a, draft, out)
	if err != nil {
		return err
	}
	if err := author.ReplaceFile(notesPath, func(w io.Writer) error {
		_, err := w.Write(notes)
		return err
	}); err != nil {
		return err
	}
	if printed && report.Status == evaluation.Pass {
		a.say("Its notes are in %s. Keep the two files together, since submit needs both.", notesPath)
		a.next(a.command("manifest", c.Profile, "--env", "ENV", "--key", "MANIFEST_KEY", "--evaluation", out))
	} else if printed {
		a.next("mend or waive each control above, and sign again; a release with this record is refused")
	}
	return exitForReport(report)
}

// checkCommitted is an error unless the report is of its commit, or the folder is in no
// Git repository. The release's own documents and the key may lie among its files.
func (c *evalSignCmd) checkCommitted(a *app, report *standard.Report, out, notesPath string) error {
	tree, err := findCheckout(a.ctx, c.Repo)
	if tree == nil || err != nil {
		return err
	}
	paths, err := tree.uncommitted(a.ctx, report.Sources)
	if err != nil {
		return err
	}
	own := []string{resolved(c.Profile), resolved(c.Key), resolved(out), resolved(notesPath)}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return slices.Contains(own, path) || strings.HasSuffix(path, ".signed.json") || strings.HasSuffix(path, ".notes.json")
	})
	if len(paths) > 0 {
		return refusef("a pass is signed only for what is committed, and this is not: %s; see git status --ignored, and git ls-files -v", tree.describe(paths))
	}
	if tree.commit != report.Commit {
		return refusef("another commit was checked out during the check; sign again")
	}
	return nil
}
