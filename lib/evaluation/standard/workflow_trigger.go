package standard

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// eventFilter narrows the events that start a workflow.
type eventFilter struct {
	Types   jsontext.Value `json:"types"`
	Paths   jsontext.Value `json:"paths"`
	Ignored jsontext.Value `json:"paths-ignore"`
}

// oneOrMany reads a member that may be one name or a list of them.
func oneOrMany(value jsontext.Value) (names []string) {
	if json.Unmarshal(value, &names) != nil && value != nil {
		return []string{results.Scalar(value)}
	}
	return names
}

// checkTrigger wants the workflow to run on every pull request that changes the system.
func (r *repo) checkTrigger(f *finding, name string, on jsontext.Value) error {
	events := map[string]*eventFilter{}
	if on.Kind() != '{' {
		for _, event := range oneOrMany(on) {
			events[event] = nil
		}
	} else if written := map[string]jsontext.Value{}; json.Unmarshal(on, &written) == nil {
		for event, value := range written {
			filter := &eventFilter{}
			if events[event] = filter; event == "pull_request" && json.Unmarshal(value, filter) != nil {
				return author.InFile(name, document.Invalid("on.pull_request", "want filters such as paths, or nothing"))
			}
		}
	}
	has := func(event string) bool { _, ok := events[event]; return ok }
	switch filter := events["pull_request"]; {
	case has("merge_group") || has("pull_request") && filter == nil:
	case has("pull_request"):
		return r.checkFilter(f, name, filter)
	case has("pull_request_target"):
		f.lackf("%s runs on pull_request_target, which checks out the base branch by default; use pull_request", name)
	default:
		f.failf("%s does not run on pull requests", name)
	}
	return nil
}

func (r *repo) checkFilter(f *finding, name string, filter *eventFilter) error {
	if types := oneOrMany(filter.Types); types != nil && !slices.Contains(types, "synchronize") {
		f.failf("%s does not run when a pull request is updated, since its types lack synchronize", name)
	}
	wanted, err := pathFilter(filter.Paths)
	ignored, ignoredErr := pathFilter(filter.Ignored)
	if err := document.First(err, ignoredErr); err != nil {
		return author.InFile(name, err)
	}
	var missed []string
	for _, kind := range systemKinds {
		files, err := r.find(kind)
		if err != nil && !errors.Is(err, errMissing) {
			return err
		}
		missed = append(missed, slices.DeleteFunc(files, func(file string) bool { return (filter.Paths == nil || wanted(file)) && !ignored(file) })...)
	}
	if len(missed) > 0 {
		f.failf("the path filter of %s skips a change to %s", name, list(missed))
	}
	return nil
}

// In GitHub's path filters, ?, + and brackets mean what they do in a regular expression.
var globToRegexp = strings.NewReplacer("**/", "(.*/)?", "**", ".*", "*", "[^/]*", `\?`, "?", `\+`, "+", `\[`, "[", `\]`, "]")

// pathFilter matches as GitHub does: the last pattern that fits decides, and ! excludes.
func pathFilter(written jsontext.Value) (func(string) bool, error) {
	globs := oneOrMany(written)
	patterns := make([]*regexp.Regexp, len(globs))
	for i, glob := range globs {
		quoted := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimPrefix(glob, "!")), `\*`, "*")
		pattern, err := regexp.Compile("^" + globToRegexp.Replace(quoted) + "$")
		if err != nil {
			return nil, document.Invalid("on.pull_request", "want a pattern of paths, got %s", document.Quote(glob))
		}
		patterns[i] = pattern
	}
	return func(file string) (matched bool) {
		for i, pattern := range patterns {
			if pattern.MatchString(file) {
				matched = !strings.HasPrefix(globs[i], "!")
			}
		}
		return matched
	}, nil
}
