package main

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/author"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rollcall": main})
}

type scriptCommands = map[string]func(*testscript.TestScript, bool, []string)

func TestScripts(t *testing.T) { testscript.Run(t, scriptsIn("testdata", nil)) }

// scriptsIn gives a folder's transcripts the commands that all share, and their own.
func scriptsIn(dir string, own scriptCommands, variables ...string) testscript.Params {
	commands := scriptCommands{"exits": exits, "replace": replace, "capture": capture, "deploy": deploy, "example": example, "expand": expandInto}
	maps.Copy(commands, own)
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true, Cmds: commands,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, "GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true"), variables...)
			return nil
		},
	}
}

// exits STATUS COMMAND... runs a command that must end with just that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// replace FILE OLD NEW edits a file that must hold OLD. Go's escapes apply.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := func(s string) string {
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(s, `"`, `\"`) + `"`)
		ts.Check(err)
		return text
	}
	text, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.Chmod(ts.MkAbs(args[0]), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(args[2]))), 0o600))
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// expand TEMPLATE FILE fills in variables, and replaces the file in one step.
func expandInto(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(author.ReplaceBytes(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// deploy AGENT scaffolds an agent in production, in the folder d, and runs the
// steps that scaffold prints.
func deploy(ts *testscript.TestScript, _ bool, args []string) {
	scaffold := scaffoldCmd{deploymentArgs: deploymentArgs{args[0], "production"}, Dir: "d"}
	steps := [][]string{
		{"keygen", "root"}, {"init", "--root-key", "root.pub"}, {"keygen", "gate"},
		{"scaffold", args[0], "--env", "production", "--dir", "d", "--gate", "gate-1=gate.pub", "--collector", "https://127.0.0.1:1"},
	}
	for _, step := range append(steps, scaffold.steps("root.key")...) {
		ts.Check(ts.Exec("rollcall", step...))
		if step[0] == "scaffold" {
			replace(ts, false, []string{"d/policy.yaml", "settle_seconds: 120", "settle_seconds: 1"})
		}
	}
}
