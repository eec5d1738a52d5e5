// Package released_test holds today's program to two promises about the released
// commit: its gates and collectors keep working, and what it stored opens whole.
//
// Each transcript in testdata runs two programs: old, which is built from that
// commit, and new, which is built from this checkout. To guard another output or
// another kind of stored thing, add a step to a transcript. Assert on exit statuses
// and on members of --json, since the wording may change.
package released_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/document"
)

// deployment is the one that every transcript scaffolds, in the folder d.
var deployment = document.Deployment{AgentID: "bot", Environment: "production"}

// commands are what a transcript may use beside testscript's own. Each function's
// comment gives its arguments.
var commands = map[string]func(*testscript.TestScript, bool, []string){
	"exits": exits, "has": has, "capture": capture, "replace": replace,
	"scaffold": scaffold, "profile": profile, "evaluate": evaluate, "manifest": manifest, "release": release, "inventory": inventory, "records": records,
	"gate": startGate, "await": await, "tamper": tamper, "halt": halt,
	"collector": startCollector, "mirror": startMirror, "verdict": verdict,
	"serve": startServe, "receiver": setReceiver, "notified": notified, "end-leases": endLeases,
	"forge": forge, "forgive": forgive, "repeat": repeat,
}

func TestTranscripts(t *testing.T) {
	refuseEarlyEnds(t)
	source := releasedSource(t)
	programs := buildPrograms(t, source)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, Cmds: commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", programs+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			return newSite(env, programs, source)
		},
	})
}

// refuseEarlyEnds catches stop written in place of halt. testscript's own stop and
// skip end a transcript as a pass, with its later steps not run.
func refuseEarlyEnds(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if line := regexp.MustCompile(`(?m)^(stop|skip)\b.*`).Find(text); line != nil {
			t.Fatalf("%s: %q would end the transcript early; to end a server, write halt", file, line)
		}
	}
}
