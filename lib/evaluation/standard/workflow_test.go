package standard

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
)

// stepRuns replaces the workflow with one step, in which CHECK is the check. Lines follow at the step's own indent.
func stepRuns(script string, lines ...string) edit {
	return put(workflow, "on: [pull_request]\njobs:\n  eval:\n    runs-on: ubuntu-latest\n    steps:\n      - run: "+
		strconv.Quote(strings.ReplaceAll(script, "CHECK", "rollcall eval check ."))+"\n        "+strings.Join(lines, "\n        ")+"\n")
}

// Each script is judged, and then run by bash with a rollcall that fails.
func TestAScriptIsJudgedAsBashRunsIt(t *testing.T) {
	bin := t.TempDir()
	documenttest.WantError(t, os.WriteFile(filepath.Join(bin, "rollcall"), []byte("#!/bin/sh\nexit 3\n"), 0o700), "")
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	for want, scripts := range map[evaluation.Status][]string{
		pass: {
			"CHECK", "rm tmp || true\nCHECK\necho done", "CHECK # || true", "echo '|| true'; CHECK", "CHECK && echo fine",
			"set -euo pipefail\nCHECK | tee out", "CHECK || exit 1\necho done", "CHECK || { echo no; exit 1; }", "CHECK || exit",
			"set +e\nrm tmp\nset -e\nCHECK\necho done", "set +e\nCHECK", "set +e\nCHECK\ncode=$?\necho done\nexit \"${code}\"",
			"CHECK || code=$?\nexit $code", "if ! CHECK; then exit 1; fi", "if CHECK; then echo yes; else false; fi",
			"out=$(CHECK)\necho $out", "(cd . && CHECK)\necho done", "(set +e)\nCHECK\necho done", "time CHECK", "exec CHECK", "env A=b CHECK",
			"true &\nCHECK", "echo | CHECK", "CHECK || true\nCHECK", "trap 'rm -f tmp' EXIT\nCHECK", "for i in 1 2; do rm tmp || true; done\nCHECK",
			"say() { echo $1; return; }\nsay hello\nCHECK", "rollcall \\\n eval check --format=json > out", "case a in b) exit 1;; esac\nCHECK",
		},
		fail: {
			"CHECK | tee out", "CHECK &", "CHECK &\nwait", "CHECK || true", "CHECK || :", "CHECK || echo failed", "CHECK || exit 0", "! CHECK",
			"CHECK && echo fine\necho done", "set +e\nCHECK\necho done", "set +o errexit\nCHECK\necho done", "if CHECK; then echo fine; fi",
			"set -o pipefail\nset +o pipefail\nCHECK | cat", "(set -o pipefail)\nCHECK | cat", "echo \"$(CHECK)\"", "out=$(CHECK; echo done)",
			"CHECK || (exit 1) || true", "{ CHECK; echo done; } || exit 1", "CHECK || code=$?", "CHECK || { echo no; exit; }",
		},
		lacking: {
			"echo hello", "echo CHECK", "# CHECK\ntrue", "cat <<END\nCHECK\nEND", "exit 0\nCHECK", "true || CHECK", "if [ -f absent ]; then CHECK; fi",
			"trap 'exit 0' EXIT\nCHECK", "rollcall() { true; }\nCHECK", "unused() { CHECK; }", "for i in; do CHECK; done", "eval 'set +e'\nCHECK\ntrue",
			"set -n\nCHECK", "CHECK || code=$?\ncode=0\nexit $code", "CHECK || exit 256", "leave() { exit 0; }\nleave\nCHECK", "export out=$(CHECK)",
			"CHECK || code=$?\nexit ${code:+0}", "exec true\nCHECK", "env echo CHECK",
		},
	} {
		for _, script := range scripts {
			got := newSite(t, stepRuns(script)).check("CI-GATE").Controls[0]
			documenttest.WantEqual(t, script+": "+got.Detail, got.Status, want)

			bash := exec.Command("bash", "-e", "-c", strings.ReplaceAll(script, "CHECK", "rollcall eval check ."))
			bash.Dir = t.TempDir()
			err := bash.Run()
			if _, exited := errors.AsType[*exec.ExitError](err); !exited {
				documenttest.WantError(t, err, "")
			}
			documenttest.WantEqual(t, script+": bash failed", err != nil, want == pass)
		}
	}
}

func TestTheStepMustCheckEverythingOnEveryPullRequest(t *testing.T) {
	sound := stepRuns("CHECK")
	trigger := func(on string) edit { return all(sound, swap(workflow, "[pull_request]", on)) }
	needs := func(other string) edit {
		return all(sound, add(workflow, "    needs: build\n  build: {"+other+", steps: [{run: make}]}\n"))
	}
	try(t, "CI-GATE", []trial{
		{pass, stepRuns("go run example.com/rollcall/cmd/rollcall@v1 eval check"), ""},
		{pass, stepRuns(`"$HOME/go/bin/rollcall" --json eval check ${{ github.workspace }} --policy ${{ vars.POLICY }}`), ""},
		{pass, stepRuns(`docker run --rm -v "$PWD:/repo" example.com/rollcall:1 eval check /repo`), ""},
		{pass, stepRuns("source .venv/bin/activate\nCHECK"), ""},
		{lacking, stepRuns("docker run -d rollcall eval check"), "no step"},
		{lacking, stepRuns("source ci.sh\nCHECK"), "a step of its own"},
		{lacking, stepRuns("make verify"), "no step"}, {lacking, stepRuns("CHECK --only AIEV-23"), "no step"},
		{lacking, stepRuns("CHECK --as-of 2026-12-15"), "no step"}, {lacking, stepRuns("CHECK $FLAGS"), "no step"},
		{lacking, stepRuns("rollcall eval check examples/agent"), "no step"},
		{lacking, stepRuns("CHECK 'open"), "cannot be read as bash: 1:23"},
		{lacking, stepRuns(strings.Repeat("(", 40_000) + "CHECK"), "longer than 32 KiB"},
		{pass, stepRuns(strings.Repeat("( a || b | ", 500) + "c" + strings.Repeat(" )", 500) + "\nCHECK"), ""},

		{pass, stepRuns("CHECK | tee out", "shell: bash"), ""}, {fail, stepRuns("CHECK | tee out", "shell: sh"), "pipefail"},
		{pass, all(stepRuns("CHECK | tee out"), add(workflow, "defaults: {run: {shell: bash}}\n")), ""},
		{pass, stepRuns("CHECK | tee out", "shell: bash --norc -eo pipefail {0}"), ""}, {fail, stepRuns("CHECK\necho", "shell: bash {0}"), "succeeds"},
		{pass, stepRuns("CHECK", "shell: pwsh"), ""}, {lacking, all(stepRuns("CHECK\nnpm test"), swap(workflow, "ubuntu", "windows")), "for pwsh"},

		{fail, stepRuns("CHECK", "continue-on-error: true"), "continue-on-error"},
		{lacking, stepRuns("CHECK", "continue-on-error: ${{ matrix.trial }}"), "may be true"},
		{pass, all(sound, add(workflow, "      - {run: make upload, continue-on-error: true, if: false}\n")), ""},
		{pass, stepRuns("CHECK", "if: ${{ !cancelled() && github.event_name == 'pull_request' }}"), ""},
		{pass, stepRuns("CHECK", "if: github.event_name == 'push' || contains(github.event.pull_request.labels.*.name, 'eval')"), ""},
		{lacking, stepRuns("CHECK", "if: github.event_name == 'push'"), "may skip"},
		{lacking, stepRuns("CHECK", "if: false && (a || true || b)"), "may skip"},
		{pass, needs("needs: eval"), ""}, {fail, needs("if: false"), "job build has if: false"},

		{pass, trigger("pull_request"), ""}, {pass, trigger("{pull_request: , schedule: [{cron: 0 0 * * *}]}"), ""},
		{fail, trigger("{push: {branches: [pull_request]}}"), "does not run on pull requests"},
		{lacking, trigger("pull_request_target"), "base branch"},
		{fail, trigger("{pull_request: {types: [closed]}}"), "synchronize"},
		{pass, trigger("{pull_request: {paths: ['prompts/**', '**/*.ya?ml']}}"), ""},
		{fail, trigger("{pull_request: {paths: ['**', '!prompts/*']}}"), "skips a change to prompts/system.txt"},
		{fail, trigger("{pull_request: {paths-ignore: ['model.*']}}"), "skips a change to model.yaml"},
		{broken, trigger("{pull_request: {paths: ['[']}}"), "want a pattern of paths"},
	})
}
