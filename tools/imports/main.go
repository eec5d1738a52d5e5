// Command imports holds the module's packages to the two tables that end
// docs/architecture.md. Run it from the repository's root.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const (
	module = "github.com/rollcall/rollcall/"
	page   = "docs/architecture.md"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintf(os.Stderr, "Imports do not follow %s:\n%v\n", page, err)
		os.Exit(1)
	}
}

func run() error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	list := exec.CommandContext(context.Background(), "go", "list", "-e", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	return errors.Join(readRules(string(text)).check(readPackages(listed))...)
}

// pkg is a package, what it imports, and all that those bring with them.
type pkg struct {
	name           string
	imports, links []string
}

// readPackages names the module's own packages by their folders.
func readPackages(listed []byte) (all []pkg) {
	for line := range bytes.Lines(listed) {
		parts := strings.Split(strings.ReplaceAll(string(line), module, ""), "|")
		all = append(all, pkg{parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])})
	}
	return all
}
