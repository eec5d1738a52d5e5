package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/rollcall/rollcall/lib/evaluation/standard"
)

type evalRunCmd struct {
	repoArgs
	Command []string `arg:"" optional:"" help:"After --, the tool and its arguments. It is run in the repository's folder, with no shell."`
}

// Run records the results of a tool that exits with a failure too, since promptfoo and
// pytest do so for a single failed test. The controls judge what the files hold.
func (c *evalRunCmd) Run(a *app, line *kong.Context) error {
	if err := c.splitAtDashes(line.Args); err != nil {
		return err
	}
	var (
		how     standard.Invocation
		written []string
	)
	path, err := c.write(func(files fs.FS, now time.Time) (file *standard.File, err error) {
		if now.After(time.Now()) {
			return nil, usagef("--as-of: a run cannot be dated in the future")
		}
		run, err := standard.StartRun(files, now)
		if err != nil {
			return nil, err
		}
		if how, err = c.execute(a); err != nil {
			return nil, &exit{exitError, fmt.Errorf("nothing was recorded: %w", err)}
		}
		if file, written, err = run.Finish(how); err != nil && how.ExitStatus != 0 {
			return nil, &exit{how.ExitStatus, fmt.Errorf("%s exited with status %d, and nothing was recorded: %w", how.Program, how.ExitStatus, err)}
		} else if err != nil {
			return nil, fmt.Errorf("nothing was recorded: %w", err)
		}
		return file, nil
	})
	if err != nil {
		return err
	}
	if a.JSON {
		err = a.printJSON(map[string]any{"file": path, "results": written, "exit_status": how.ExitStatus})
	} else {
		for _, name := range written {
			a.say("Recorded %s.", name)
		}
		a.next("commit "+path+" with the results", a.command("eval", "check", c.Repo))
	}
	if err == nil && how.ExitStatus != 0 {
		return &exit{how.ExitStatus, fmt.Errorf("%s exited with status %d", how.Program, how.ExitStatus)}
	}
	return err
}

// splitAtDashes tells the folder from the command. The parser drops the --, and so
// takes the command's first word for the folder where none is named.
func (c *evalRunCmd) splitAtDashes(args []string) error {
	dashes := slices.Index(args, "--")
	command := args[dashes+1:]
	if dashes < 0 || len(command) == 0 || len(c.Command) > len(command) {
		return usagef("put the tool after --, as in: rollcall eval run -- make eval")
	}
	if len(c.Command) < len(command) {
		c.Repo = "."
	}
	c.Command = command
	return nil
}

// execute runs the tool. It is an error if the tool did not start, or did not end by itself.
func (c *evalRunCmd) execute(a *app) (how standard.Invocation, err error) {
	how.Program = filepath.Base(c.Command[0])
	tree, err := findCheckout(a.ctx, c.Repo)
	if err != nil {
		return how, err
	} else if tree != nil {
		changed, err := tree.uncommitted(a.ctx, nil)
		if err != nil {
			return how, err
		}
		how.Commit, how.Dirty = tree.commit, len(changed) > 0
	}
	tool := exec.CommandContext(a.ctx, c.Command[0], c.Command[1:]...) //nolint:gosec // the user's own command
	tool.Dir, tool.Stdin, tool.Stdout, tool.Stderr = c.Repo, os.Stdin, a.stdout.to, a.stderr
	if a.JSON {
		tool.Stdout = a.stderr
	}
	tool.Cancel, tool.WaitDelay = func() error { return tool.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	err = tool.Run()
	if a.ctx.Err() != nil {
		return how, fmt.Errorf("%s was interrupted", how.Program)
	}
	// A shell reports a child that a signal ended as 128 and the signal's number.
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.Exited() && failed.ExitCode() <= 128 {
		how.ExitStatus = failed.ExitCode()
	} else if err != nil {
		return how, fmt.Errorf("running %s: %w", how.Program, err)
	}
	return how, nil
}
