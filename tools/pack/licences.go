package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
)

var notice = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)[^.]*(\.txt|\.md)?$`)

// licencesOf gathers the notices that must travel with a program that links the modules.
func licencesOf(modules []*debug.Module) (all []byte, err error) {
	args := []string{"list", "-m", "-f", "{{.Dir}}"}
	for _, m := range modules {
		args = append(args, m.Path)
	}
	list := exec.CommandContext(context.Background(), "go", args...) //nolint:gosec // the names are the build's own
	list.Stderr = os.Stderr
	dirs, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	for i, dir := range strings.Split(strings.TrimSpace(string(dirs)), "\n") {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, entry := range entries {
			if entry.IsDir() || !notice.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = fmt.Appendf(all, "==== %s %s: %s\n\n%s\n", modules[i].Path, modules[i].Version, entry.Name(), text)
		}
		if len(all) == before {
			return nil, fmt.Errorf("%s has no licence file", modules[i].Path)
		}
	}
	return all, nil
}
