package standard

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// actions is a GitHub Actions workflow.
type actions struct {
	On       jsontext.Value `json:"on"`
	Defaults runDefaults    `json:"defaults"`
	Jobs     map[string]job `json:"jobs"`
}

type runDefaults struct {
	Run struct {
		Shell string `json:"shell"`
	} `json:"run"`
}

type job struct {
	conditions
	Needs    jsontext.Value `json:"needs"`
	RunsOn   jsontext.Value `json:"runs-on"`
	Defaults runDefaults    `json:"defaults"`
	Steps    []step         `json:"steps"`
}

type step struct {
	conditions
	Run   jsontext.Value `json:"run"`
	Uses  string         `json:"uses"`
	Shell string         `json:"shell"`
}

// conditions can keep a job or a step from blocking. Each may be text or a boolean.
type conditions struct {
	If       jsontext.Value `json:"if"`
	Continue jsontext.Value `json:"continue-on-error"`
}

// checkWorkflow wants one step that runs rollcall eval check on pull requests, and whose
// failure fails its job. That step judges every result, so what other steps swallow does not matter.
func checkWorkflow(r *repo, f *finding) error {
	name, err := r.findOne("workflow")
	if err != nil {
		return err
	}
	text, err := r.text(name)
	if err != nil {
		return err
	}
	var w actions
	if text, err = document.FromYAML(text, nil, nil); err != nil {
		return author.InFile(name, err)
	} else if json.Unmarshal(text, &w) != nil {
		return author.InFile(name, document.Invalid("jobs", "want a GitHub Actions workflow"))
	}
	if err := r.checkTrigger(f, name, w.On); err != nil {
		return err
	}
	blocking, faults := "", &finding{}
	for _, id := range slices.Sorted(maps.Keys(w.Jobs)) {
		for _, s := range w.Jobs[id].Steps {
			switch script, before := results.Scalar(s.Run), len(faults.problems); {
			case strings.Contains(script, results.Placeholder):
				f.lackf("job %s is an unfilled template", id)
			case script == "" && s.Uses == "":
				f.failf("job %s has a step that runs nothing", id)
			case w.judgeStep(faults, id, s) && len(faults.problems) == before:
				blocking = id
			}
		}
	}
	switch {
	case blocking != "":
		f.notef("%s: job %s fails when rollcall eval check does", name, blocking)
	case len(faults.problems) > 0:
		f.Status, f.problems = evaluation.Worse(f.Status, faults.Status), append(f.problems, faults.problems...)
	default:
		f.lackf("no step of %s runs \"rollcall eval check .\" itself, for every control and as of today", name)
	}
	return nil
}

// judgeStep reports whether a step runs the check, and adds to f whatever keeps it from blocking.
func (w *actions) judgeStep(f *finding, id string, s step) bool {
	text, j := results.Scalar(s.Run), w.Jobs[id]
	if !strings.Contains(text, "rollcall") {
		return false
	}
	script, err := parseScript(text)
	if err != nil {
		f.lackf("job %s has a script that cannot be read as bash: %v", id, err)
		return false
	} else if !hasCheck(script) {
		return false
	}
	s.judge(f, id)
	j.judge(f, id)
	w.judgeNeeds(f, id, map[string]bool{})

	shell := cmp.Or(s.Shell, j.Defaults.Run.Shell, w.Defaults.Run.Shell)
	if shell == "" && strings.Contains(strings.ToLower(string(j.RunsOn)), "windows") {
		shell = "pwsh"
	}
	start, posix := startOf(shell)
	// PowerShell and cmd end with the status of their last program, so a lone command is safe in them.
	lone := len(script.Stmts) == 1 && isCheck(wordsOf(script.Stmts[0].Cmd)) && slices.Contains([]string{"pwsh", "powershell", "cmd"}, shell)
	if !posix && !lone {
		f.lackf("job %s runs rollcall eval check in a script for %s, which rollcall does not read; give it a step of its own, or shell: bash", id, shell)
		return true
	}
	switch ends := successes(script, start); {
	case slices.ContainsFunc(ends, func(s shellState) bool { return s.checked && !s.guessed }):
		f.failf("job %s succeeds when rollcall eval check fails; look for ||, &&, &, set +e, or a pipe without shell: bash or set -o pipefail", id)
	case len(ends) > 0:
		f.lackf("job %s may skip rollcall eval check, or lose its failure; give it a step of its own", id)
	}
	return true
}

// startOf gives the options with which GitHub starts a shell. Only "bash", when it is named, has pipefail.
func startOf(shell string) (start shellState, posix bool) {
	words := strings.Fields(cmp.Or(shell, "sh"))
	if len(words) < 2 {
		return shellState{errexit: true, pipefail: shell == "bash"}, shell == "" || shell == "sh" || shell == "bash"
	}
	return start.withOptions(words[1:]), path.Base(words[0]) == "bash" || path.Base(words[0]) == "sh"
}

var (
	exprNoise = document.Pattern(`\s|^\s*\$\{\{|\}\}\s*$`)
	// The standard allows the job to wait for a label.
	holdsOnPullRequests = document.Pattern(`^(|true|always\(\)|success\(\)|!cancelled\(\)|github\.event_name=='pull_request'|` +
		`github\.event_name!='(push|schedule|workflow_dispatch)'|!github\.event\.pull_request\.draft|github\.event\.pull_request\.draft==false|` +
		`contains\(github\.event\.pull_request\.labels\.\*\.name,'[^']+'\))$`)
)

func bare(value jsontext.Value) string {
	return exprNoise().ReplaceAllString(results.Scalar(value), "")
}

func (c conditions) judge(f *finding, id string) {
	switch continues := bare(c.Continue); continues {
	case "", "false":
	case "true":
		f.failf("job %s has continue-on-error", id)
	default:
		f.lackf("job %s has a continue-on-error that may be true", id)
	}
	c.judgeIf(f, id)
}

// judgeIf knows a few conditions that hold on a pull request, joined by && and ||.
func (c conditions) judgeIf(f *finding, id string) {
	condition := bare(c.If)
	if condition == "false" {
		f.failf("job %s has if: false", id)
		return
	}
	// Splitting at the operators would misread a group in brackets.
	if !grouped().MatchString(condition) {
		for alternative := range strings.SplitSeq(condition, "||") {
			if !slices.ContainsFunc(strings.Split(alternative, "&&"), func(term string) bool { return !holdsOnPullRequests().MatchString(term) }) {
				return
			}
		}
	}
	f.lackf("job %s has if: %s, which may skip the check on a pull request", id, document.Quote(results.Scalar(c.If)))
}

var grouped = document.Pattern(`(^|[^\w])\(`)

// judgeNeeds follows the jobs that a job waits for. GitHub skips a job when one of them
// is skipped, and counts a skipped job as a success.
func (w *actions) judgeNeeds(f *finding, id string, seen map[string]bool) {
	if condition := bare(w.Jobs[id].If); condition == "always()" || condition == "!cancelled()" {
		return
	}
	for _, needed := range oneOrMany(w.Jobs[id].Needs) {
		if !seen[needed] {
			seen[needed] = true
			w.Jobs[needed].judgeIf(f, needed)
			w.judgeNeeds(f, needed, seen)
		}
	}
}
