package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
	"github.com/rollcall/rollcall/lib/evaluation/standard"
)

type evalCmd struct {
	Read     evalReadCmd     `cmd:"" help:"Recompute the metrics in one tool's file."`
	Init     evalInitCmd     `cmd:"" help:"Write templates for the artifacts that a repository lacks."`
	Run      evalRunCmd      `cmd:"" help:"Run an evaluation tool, and record which results it wrote and from what."`
	Check    evalCheckCmd    `cmd:"" help:"Hold a repository to the AI Evaluation Standard."`
	Baseline evalBaselineCmd `cmd:"" help:"Make the present run the baseline."`
	SignOff  evalSignOffCmd  `cmd:"" help:"Record an owner's review of artifacts as they now are."`
	Sign     evalSignCmd     `cmd:"" help:"Check a repository, and sign the record for a release."`
}

type evalReadCmd struct {
	File string `arg:"" help:"What an evaluation tool wrote, or a model card or datasheet."`
}

func (c *evalReadCmd) Run(a *app) error {
	f, err := os.Open(c.File)
	if err != nil {
		return author.InFile(c.File, err)
	}
	defer f.Close()
	file, err := results.Read(f)
	if err != nil {
		return author.InFile(c.File, err)
	}
	if a.JSON {
		return a.printJSON(file)
	}
	a.say("Format: %s", file.Format)
	for _, note := range file.Notes {
		a.say("%s", note)
	}
	rows := [][]string{row("METRIC", "VALUE", "SCORED", "UNSCORED")}
	for _, name := range slices.Sorted(maps.Keys(file.Metrics)) {
		m := file.Metrics[name]
		rows = append(rows, row(name, m.String(), number(m.Count), number(m.Unscored)))
	}
	if len(rows) > 1 {
		a.say("")
		a.table(rows...)
	}
	a.next(a.command("eval", "check", "REPO"))
	return nil
}

// repoArgs name a repository, and the day on which it is looked at.
type repoArgs struct {
	Repo string `arg:"" optional:"" default:"." help:"The repository's folder (default: the current one)."`
	AsOf string `placeholder:"DATE" help:"Take this day (UTC) as today."`
}

// within confines use to the repository, so that no link in it leads elsewhere.
func (r repoArgs) within(use func(root *os.Root, now time.Time) error) error {
	now := time.Now()
	if r.AsOf != "" {
		day, err := time.Parse(time.DateOnly, r.AsOf)
		if err != nil {
			return usagef("--as-of: want a date such as 2027-01-31, got %s", document.Quote(r.AsOf))
		}
		now = day
	}
	root, err := os.OpenRoot(r.Repo)
	if err != nil {
		return &exit{exitError, author.InFile(r.Repo, err)}
	}
	defer root.Close()
	return use(root, now)
}

// write makes one file from the repository, and puts it there.
func (r repoArgs) write(build func(fs.FS, time.Time) (*standard.File, error)) (path string, err error) {
	err = r.within(func(root *os.Root, now time.Time) error {
		file, err := build(root.FS(), now)
		if _, chosen := errors.AsType[*exit](err); chosen {
			return err
		} else if err != nil {
			return &exit{exitRefused, err}
		}
		if path, err = place(root, file); err != nil {
			return err
		}
		return author.ReplaceBytes(path, file.Data, 0o666)
	})
	return path, err
}

func place(root *os.Root, file *standard.File) (string, error) {
	name := filepath.FromSlash(file.Path)
	path := filepath.Join(root.Name(), name)
	return path, author.InFile(path, root.MkdirAll(filepath.Dir(name), 0o750))
}

type evalInitCmd struct{ repoArgs }

func (c *evalInitCmd) Run(a *app) error {
	if err := os.MkdirAll(c.Repo, 0o750); err != nil {
		return author.InFile(c.Repo, err)
	}
	created := []string{}
	err := c.within(func(root *os.Root, now time.Time) error {
		files, err := standard.Templates(root.FS(), now)
		for _, file := range files {
			path, err := place(root, &file)
			if err == nil {
				err = author.CreateFile(path, file.Data, 0o666)
			}
			if err != nil {
				return err
			}
			created = append(created, path)
		}
		return err
	})
	if err != nil {
		return err
	} else if a.JSON {
		return a.printJSON(map[string]any{"created": created})
	}
	for _, path := range created {
		a.say("%s", path)
	}
	a.say("Wrote %d files, and changed none.", len(created))
	a.next("replace each "+results.Placeholder+", and run each evaluation tool with the next command",
		a.command("eval", "run", c.Repo, "--", "COMMAND"), a.command("eval", "check", c.Repo))
	return nil
}

type evalBaselineCmd struct{ repoArgs }

func (c *evalBaselineCmd) Run(a *app) error {
	path, err := c.write(standard.Baseline)
	if err != nil {
		return err
	} else if a.JSON {
		return a.printJSON(map[string]string{"file": path})
	}
	a.say("Wrote %s. It counts once its owner has approved it.", path)
	a.next(a.command("eval", "sign-off", c.Repo, "--control", "AIEV-27", "--owner", "OWNER"))
	return nil
}

type evalSignOffCmd struct {
	repoArgs
	Control []string `required:"" placeholder:"ID" help:"The review gates, such as AIEV-25,RTF-09."`
	Owner   string   `required:"" help:"Who answers for the review."`
}

func (c *evalSignOffCmd) Run(a *app) error {
	if err := document.CheckSet("--control", c.Control, document.OneOf(standard.Reviews()...)); err != nil {
		return &exit{exitUsage, err}
	}
	var artifacts []string
	path, err := c.write(func(files fs.FS, now time.Time) (file *standard.File, err error) {
		file, artifacts, err = standard.SignOff(files, now, c.Owner, c.Control...)
		return file, err
	})
	if err != nil {
		return err
	} else if a.JSON {
		return a.printJSON(map[string]any{"file": path, "artifacts": artifacts})
	}
	for _, artifact := range artifacts {
		a.say("Signed off %s.", artifact)
	}
	a.next("commit "+path, a.command("eval", "check", c.Repo))
	return nil
}
