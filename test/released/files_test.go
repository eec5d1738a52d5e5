package released_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/examples"
)

// replace FILE PATTERN TEXT edits a file, in which the regular expression must match.
// ^ and $ match at each line, and \n in TEXT starts a new one.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	text := ts.ReadFile(args[0])
	if !pattern.MatchString(text) {
		ts.Fatalf("%s has no match for %s", args[0], args[1])
	}
	writeFile(ts, args[0], []byte(pattern.ReplaceAllLiteralString(text, strings.ReplaceAll(args[2], `\n`, "\n"))))
}

// writeFile renames the file into place, so that no running server reads half of it.
func writeFile(ts *testscript.TestScript, name string, data []byte) {
	path, partial := ts.MkAbs(name), ts.MkAbs("partial")
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	ts.Check(os.WriteFile(partial, data, 0o600))
	ts.Check(os.Rename(partial, path))
}

// releasedEvaluatedOn is the released commit's examples.EvaluatedOn.
const releasedEvaluatedOn = "2026-12-15"

// copyExample copies a version's examples/evaluated-agent, with every date moved so
// that it was evaluated today. It makes the control CI-GATE fail, and waives it.
func copyExample(ts *testscript.TestScript, version, dir string) {
	repo, evaluatedOn := examples.EvaluatedAgent(), examples.EvaluatedOn
	if version == "old" {
		repo, evaluatedOn = os.DirFS(filepath.Join(siteOf(ts).released, "examples", "evaluated-agent")), releasedEvaluatedOn
	}
	day := func(date string) time.Time {
		t, err := time.Parse(time.DateOnly, date)
		ts.Check(err)
		return t
	}
	today, dates := time.Now().UTC(), regexp.MustCompile(`\d{4}-\d\d-\d\d`)
	moved := func(text string) string {
		return dates.ReplaceAllStringFunc(text, func(date string) string {
			return today.Add(day(date).Sub(day(evaluatedOn))).Format(time.DateOnly)
		})
	}
	ts.Check(fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(repo, name)
		writeFile(ts, filepath.Join(dir, moved(name)), []byte(moved(string(data))))
		return err
	}))

	replace(ts, false, []string{filepath.Join(dir, ".github/workflows/eval.yml"), "pull_request", "push"})
	writeFile(ts, filepath.Join(dir, "waivers.yml"), []byte(
		"waivers:\n  - {id: WVR-1, control: CI-GATE, owner: platform lead, reason: CI is moving., "+
			"granted: "+today.Format(time.DateOnly)+", expires: "+today.AddDate(0, 0, 20).Format(time.DateOnly)+"}\n"))
}
