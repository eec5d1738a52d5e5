package main

import (
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/examples"
)

// refuseRelease evaluates a copy of the example repository in which one attack worked.
func (t *tour) refuseRelease() {
	s := &t.scaffold
	repo, profile, record := s.in("repo"), s.in("profile.signed.json"), s.in("evaluation.signed.json")
	t.do(func() error { return os.CopyFS(repo, examples.EvaluatedAgent()) })
	const injection = `"indirect-prompt-injection 25"}}, "success": `
	t.edit(filepath.Join("repo", "docs", "audits", "promptfoo.json"), injection+"true", injection+"false")
	t.edit("profile.yaml", `"1.1.0"`, `"1.2.0"`)
	t.quietly("sign", s.in("profile.yaml"), "--key", s.in("keys/profile.key"))
	t.show(exitRefused, "eval", "sign", repo, "--as-of", examples.EvaluatedOn, "--profile", profile, "--key", s.in("keys/evaluation.key"))
	t.quietly("manifest", profile, "--env", s.Env, "--key", s.in("keys/manifest.key"), "--evaluation", record)
	t.show(exitRefused, "submit", s.in("manifest.signed.json"), profile, s.in("goal.signed.json"), s.in("authority.yaml"), record)
}
