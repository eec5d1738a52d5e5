package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// checkout is the Git work tree that holds an evaluated folder.
type checkout struct {
	top    string // absolute
	folder string // the evaluated folder, absolute
	commit string // empty before the first commit
}

// findCheckout returns nil for a folder that is in no Git repository. It looks for
// .git itself, so that a git that is missing or refuses is an error, and not taken for that.
func findCheckout(ctx context.Context, folder string) (*checkout, error) {
	c := &checkout{folder: resolved(folder)}
	for c.top = c.folder; ; c.top = filepath.Dir(c.top) {
		if _, err := os.Lstat(filepath.Join(c.top, ".git")); err == nil {
			break
		} else if c.top == filepath.Dir(c.top) {
			return nil, nil
		}
	}
	head, err := c.git(ctx, "rev-parse", "--revs-only", "HEAD")
	c.commit = strings.TrimSpace(head)
	return c, err
}

// resolved is a path's absolute form, with its links followed if it exists.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (c *checkout) git(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", c.top}, args...)...) //nolint:gosec // the words are rollcall's own
	// Inside a Git hook, these would point at the hook's repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		said, _, _ := strings.Cut(string(failed.Stderr), "\n")
		err = fmt.Errorf("%w: %s", err, document.Clip(said, 300))
	}
	if err != nil {
		return "", fmt.Errorf("asking git about %s: %w", c.top, err)
	}
	return string(out), nil
}

// uncommitted lists, by absolute path, what differs from the commit: changed files
// anywhere, new files in the evaluated folder, and those of needed that Git ignores.
func (c *checkout) uncommitted(ctx context.Context, needed []string) ([]string, error) {
	status, err := c.git(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return nil, err
	}
	var paths []string
	ignored := map[string]bool{}
	for entry := range strings.SplitSeq(status, "\x00") {
		if len(entry) < len("XY f") {
			continue
		}
		switch state, path := entry[:2], filepath.Join(c.top, entry[3:]); {
		case state == "!!":
			ignored[path] = true
		case state != "??" || c.holds(path):
			paths = append(paths, path)
		}
	}
	for _, name := range needed {
		path := resolved(filepath.Join(c.folder, name))
		for at := path; len(at) > len(c.top); at = filepath.Dir(at) {
			if ignored[at] {
				paths = append(paths, path)
				break
			}
		}
	}
	unwatched, err := c.unwatched(ctx)
	return append(paths, unwatched...), err
}

// unwatched lists the files whose changes Git was told to overlook, and so leaves out of its
// status. A sparse checkout marks the files that it omits in that way, which matters only in the folder.
func (c *checkout) unwatched(ctx context.Context) (paths []string, err error) {
	index, err := c.git(ctx, "ls-files", "-v", "-z")
	for entry := range strings.SplitSeq(index, "\x00") {
		if tag, name, _ := strings.Cut(entry, " "); tag == "S" || tag != strings.ToUpper(tag) {
			path := filepath.Join(c.top, name)
			if _, err := os.Lstat(path); err == nil || c.holds(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths, err
}

func (c *checkout) holds(path string) bool {
	return strings.HasPrefix(path, c.folder+string(filepath.Separator))
}

// describe names the first of some paths as Git does, and counts the rest.
func (c *checkout) describe(paths []string) string {
	first := filepath.ToSlash(strings.TrimPrefix(paths[0], c.top+string(filepath.Separator)))
	if len(paths) > 1 {
		return fmt.Sprintf("%s and %d more", first, len(paths)-1)
	}
	return first
}
