package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rollcall/rollcall/examples"
	"github.com/rollcall/rollcall/lib/evaluation/standard"
)

// refuseRelease evaluates a copy of the example repository in which one attack worked.
func (t *tour) refuseRelease() {
	s := &t.scaffold
	repo, profile, record := s.in("repo"), s.in("profile.signed.json"), s.in("evaluation.signed.json")
	t.do(func() error { return os.CopyFS(repo, examples.EvaluatedAgent()) })
	const injection = `"indirect-prompt-injection 25"}}, "success": `
	t.asRun(repo, func() {
		t.edit(filepath.Join("repo", "docs", "audits", "promptfoo.json"), injection+"true", injection+"false")
	})
	t.edit("profile.yaml", `"1.1.0"`, `"1.2.0"`)
	t.quietly("sign", s.in("profile.yaml"), "--key", s.in("keys/profile.key"))
	t.show(exitRefused, "eval", "sign", repo, "--as-of", examples.EvaluatedOn, "--profile", profile, "--key", s.in("keys/evaluation.key"))
	t.quietly("manifest", profile, "--env", s.Env, "--key", s.in("keys/manifest.key"), "--evaluation", record)
	t.show(exitRefused, "submit", s.in("manifest.signed.json"), profile, s.in("goal.signed.json"), s.in("authority.yaml"), record)
}

// asRun records what tool writes, as eval run does for a program. The demo can count on no program but its own.
func (t *tour) asRun(repo string, tool func()) {
	t.do(func() error {
		_, err := repoArgs{Repo: repo, AsOf: examples.EvaluatedOn}.write(func(files fs.FS, now time.Time) (*standard.File, error) {
			run, err := standard.StartRun(files, now)
			if err != nil {
				return nil, err
			}
			tool()
			file, _, err := run.Finish(standard.Invocation{Program: "rollcall demo"})
			return file, cmp.Or(t.err, err)
		})
		return err
	})
}
