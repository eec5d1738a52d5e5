package standard

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// triggers is the standard's table: what must be made again after each kind of change.
// Every gate is applied to every release, so what is left to check is that it is new.
var triggers = []struct {
	change, gates string
	artifacts     []string
}{
	{"prompt", "AIEV-02 to 13, 15, 16 and 20", []string{"run", "promptfoo"}},
	{"retrieval", "AIEV-02, 03, 04 and 06", []string{"run"}},
	{"model", "AIEV-02 to 16 and 22", []string{"run", "promptfoo", "garak", "truthfulqa", "model_card"}},
	{"benchmark", "AIEV-27", []string{"run"}},
}

// stamp is the files as they were when the results were last made again. Without
// one, a second change would hide behind the rerun that answered the first.
type stamp struct {
	Baseline map[string]string `json:"baseline_inputs"` // a newer baseline ends the stamp
	Inputs   map[string]string `json:"inputs"`
}

func checkChanges(r *repo, f *finding) error {
	_, changed, err := r.restamp(f)
	switch {
	case err != nil || len(f.problems) > 0:
		return err
	case len(changed) > 0:
		f.lackf("nothing shows that the results are from after the last change to the %s; if they are, run rollcall eval stamp", strings.Join(changed, ", "))
	default:
		f.notef("nothing has changed since the baseline or the stamp")
	}
	return nil
}

// restamp holds the present files to the stamp, or else to the baseline. It returns
// their own stamp, and the kinds of change that the old one does not cover.
func (r *repo) restamp(f *finding) (s stamp, changed []string, err error) {
	base, err := decodeOne[baseline](r, "baseline")
	if err != nil {
		return s, nil, err
	}
	before := base.Inputs
	if last, err := decodeOne[stamp](r, "stamp"); err != nil && !errors.Is(err, errMissing) {
		return s, nil, err
	} else if err == nil && maps.Equal(last.Baseline, base.Inputs) {
		before = last.Inputs
	}
	now, err := r.snapshot()
	if err != nil {
		return s, nil, err
	}
	for _, t := range triggers {
		switch {
		case t.change == scopeRetrieval && r.config.NotApplicable[scopeRetrieval] != "":
		case now[t.change] == "":
			f.lackf("%s is missing; name the files of the %s under paths in %s", r.config.patterns(t.change)[0], t.change, ConfigFile)
		case before[t.change] == "":
			f.lackf("the baseline has no digest of the %s; run rollcall eval baseline", t.change)
		case before[t.change] != now[t.change]:
			changed = append(changed, t.change)
			f.notef("the %s changed, which triggers %s", t.change, t.gates)
			stale := slices.DeleteFunc(slices.Clone(t.artifacts), func(kind string) bool { return now[kind] != "" && now[kind] != before[kind] })
			if len(stale) > 0 {
				f.failf("not made again since the %s changed: %s", t.change, strings.Join(stale, ", "))
			}
		}
	}
	return stamp{base.Inputs, now}, changed, nil
}

// Stamp records that the results were made from the present prompts, retrieval and
// model. It refuses where a result is plainly older than a change.
func Stamp(files fs.FS, now time.Time) (*File, error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, err
	}
	f := &finding{}
	s, _, err := r.restamp(f)
	if err != nil {
		return nil, err
	} else if len(f.problems) > 0 {
		return nil, fmt.Errorf("the results cannot be stamped: %s", f.detail())
	}
	name, err := r.destination("stamp")
	if err != nil {
		return nil, err
	}
	data, err := document.Indented(s)
	return &File{name, data}, err
}

// snapshot is the digest of each kind of file that a trigger names.
func (r *repo) snapshot() (map[string]string, error) {
	digests := map[string]string{}
	for _, t := range triggers {
		for _, kind := range append([]string{t.change}, t.artifacts...) {
			digest, err := r.digest(kind)
			if err != nil {
				return nil, err
			} else if digest != "" {
				digests[kind] = digest
			}
		}
	}
	return digests, nil
}
