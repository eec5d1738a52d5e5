package released_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// This file has the sequences of commands that the transcripts repeat. The first
// argument of each is the program that runs them: old or new.

// run runs command lines that must succeed. Their words may hold no spaces.
func run(ts *testscript.TestScript, program string, lines ...string) {
	for _, line := range lines {
		ts.Logf("%s %s", program, line)
		ts.Check(ts.Exec(program, strings.Fields(line)...))
	}
}

// scaffold PROGRAM makes a store and the deployment, and submits its policy.
func scaffold(ts *testscript.TestScript, _ bool, args []string) {
	run(ts, args[0],
		"keygen root",
		"init --root-key root.pub",
		"scaffold bot --env production --dir d --collector "+ts.Getenv("COLLECTOR"),
		"credentials set bot --env production --token-file d/tls/token --cert d/tls/verifier.pem --key d/tls/verifier.key",
		"sign d/policy.yaml --key root.key",
		"submit d/policy.signed.json")
}

// profile PROGRAM RELEASE signs the goal manifest, and the profile for that release.
func profile(ts *testscript.TestScript, _ bool, args []string) {
	replace(ts, false, []string{"d/profile.yaml", `^release_id: \S+`, `release_id: "` + args[1] + `"`})
	run(ts, args[0], "sign d/goal.yaml --key d/keys/goal.key", "sign d/profile.yaml --key d/keys/profile.key")
}

// manifest PROGRAM [FLAG...] makes the signed profile's manifest, and submits the release.
func manifest(ts *testscript.TestScript, _ bool, args []string) {
	submit := "submit d/manifest.signed.json d/profile.signed.json d/goal.signed.json d/authority.yaml"
	if at := slices.Index(args, "--evaluation"); at >= 0 {
		submit += " " + args[at+1]
	}
	run(ts, args[0], "manifest d/profile.signed.json --env production --key d/keys/manifest.key "+strings.Join(args[1:], " "), submit)
}

// release PROGRAM RELEASE [FLAG...] is profile and then manifest.
func release(ts *testscript.TestScript, _ bool, args []string) {
	profile(ts, false, args[:2])
	manifest(ts, false, slices.Concat(args[:1], args[2:]))
}

// evaluate PROGRAM signs d/evaluation.signed.json for the signed profile: a pass, with one waiver.
func evaluate(ts *testscript.TestScript, _ bool, args []string) {
	repo := args[0] + "-repo"
	copyExample(ts, args[0], repo)
	bind := "eval stamp " + repo
	if args[0] != "old" {
		copyExample(ts, args[0], "tool-output")
		bind = "eval run " + repo + " -- cp -R ../tool-output/docs/audits docs"
	}
	run(ts, args[0],
		bind,
		"eval baseline "+repo,
		"eval sign-off "+repo+" --owner lead --control AIEV-17,AIEV-21,AIEV-25,AIEV-27,RTF-09,RTF-10,RTF-11,RTF-12",
		"eval sign "+repo+" --profile d/profile.signed.json --key d/keys/evaluation.key")
}

// inventory PROGRAM [FLAG...] submits an inventory of the running gates, and prints the outcome as JSON.
func inventory(ts *testscript.TestScript, _ bool, args []string) {
	run(ts, args[0], "inventory bot --env production --list gates.csv --tls d/tls --key d/keys/inventory.key --timeout 30s --json "+strings.Join(args[1:], " "))
}

// records PROGRAM prints what evidence show gives for each leaf, as JSON Lines.
func records(ts *testscript.TestScript, _ bool, args []string) {
	run(ts, args[0], "evidence list --json")
	var shown strings.Builder
	for index := range values(ts, ts.ReadFile("stdout")) {
		run(ts, args[0], fmt.Sprintf("evidence show %d --json", index))
		shown.WriteString(ts.ReadFile("stdout"))
	}
	fmt.Fprint(ts.Stdout(), &shown)
}

// repeat COUNT PROGRAM ARG... runs a command that must succeed, that many times.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	for range count {
		ts.Check(ts.Exec(args[1], args[2:]...))
	}
}
