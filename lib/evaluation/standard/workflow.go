package standard

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// step is a GitHub Actions job or step. Any member may be of any type in YAML.
type step struct {
	If       jsontext.Value `json:"if"`
	Continue jsontext.Value `json:"continue-on-error"`
	Run      jsontext.Value `json:"run"`
	Uses     jsontext.Value `json:"uses"`
	Steps    []step         `json:"steps"`
}

var (
	swallowsFailure = document.Pattern(`(?m)\|\|[\s\\]*(true\b|:(\s|;|$)|exit\s+0\b|echo\b[^;&\n]*$)|\bset\s+\+e\b`)
	onPullRequest   = document.Pattern(`"(pull_request|pull_request_target|merge_group)"`)
	never           = document.Pattern(`^(\$\{\{\s*)?false(\s*\}\})?$`)
)

func checkWorkflow(r *repo, f *finding) error {
	name, err := r.findOne("workflow")
	if err != nil {
		return err
	}
	text, err := r.text(name)
	if err != nil {
		return err
	}
	var workflow struct {
		On   jsontext.Value  `json:"on"`
		Jobs map[string]step `json:"jobs"`
	}
	if text, err = document.FromYAML(text, nil, nil); err != nil {
		return author.InFile(name, err)
	} else if json.Unmarshal(text, &workflow) != nil {
		return author.InFile(name, document.Invalid("jobs", "want a GitHub Actions workflow"))
	}
	if !onPullRequest().Match(workflow.On) {
		f.failf("%s does not run on pull requests", name)
	}
	works := false
	for _, job := range slices.Sorted(maps.Keys(workflow.Jobs)) {
		for _, s := range append(workflow.Jobs[job].Steps, workflow.Jobs[job]) {
			script := commented().ReplaceAllString(results.Scalar(s.Run), "")
			works = works || script != "" || s.Uses != nil && !strings.HasPrefix(results.Scalar(s.Uses), "actions/")
			switch {
			case s.Continue != nil && !never().MatchString(results.Scalar(s.Continue)):
				f.failf("job %s has continue-on-error", job)
			case never().MatchString(results.Scalar(s.If)):
				f.failf("job %s has if: false", job)
			case swallowsFailure().MatchString(script):
				f.failf("job %s swallows a failure with %s", job, document.Quote(swallowsFailure().FindString(script)))
			case strings.Contains(script, results.Placeholder):
				f.lackf("job %s is an unfilled template", job)
			}
		}
	}
	if !works {
		f.failf("%s runs nothing", name)
	}
	f.notef("%s", name)
	return nil
}
