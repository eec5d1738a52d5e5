package standard

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"

	"github.com/rollcall/rollcall/lib/evaluation"
)

// systemKinds are the files that decide how the system behaves, and inputKinds all that results are made from.
var (
	systemKinds = []string{"prompt", "retrieval", "model"}
	inputKinds  = []string{"prompt", "retrieval", "model", "benchmark"}
)

// resultKind is a kind of file that an evaluation tool writes.
type resultKind struct {
	kind   string
	inputs []string // a change to one of these makes it stale
	days   limit
}

// resultKinds is the standard's table of the gates that each change triggers, read from the other side.
var resultKinds = []resultKind{
	{"run", inputKinds, resultDays},
	{"tests", systemKinds, resultDays},
	{"promptfoo", []string{"prompt", "model"}, resultDays},
	{"garak", []string{"model"}, resultDays},
	{"truthfulqa", []string{"model"}, yearly},
}

func checkChanges(r *repo, f *finding) error {
	now, err := r.inputDigests()
	if err != nil {
		return err
	}
	r.requireInputs(f, now)
	judged, err := r.judgeOrigins(f, now, resultKinds)
	if err != nil {
		return err
	} else if judged == 0 {
		f.lackf("there are no results; run your tools with rollcall eval run")
	}
	return r.checkCardIsOfModel(f)
}

// inputDigests has a digest for each kind of input that the repository has. It covers the
// files' names too, so that pointing the configuration at an old copy counts as a change.
func (r *repo) inputDigests() (map[string]string, error) {
	digests := map[string]string{}
	for _, kind := range inputKinds {
		content, err := r.digest(kind)
		if err != nil {
			return nil, err
		} else if content != "" {
			names, _ := r.find(kind) // digest has just found them
			digests[kind] = document.Digest([]byte(strings.Join(append(names, content), "\n")))
		}
	}
	return digests, nil
}

// requireInputs wants the system's files, without which no change to it would be noticed.
func (r *repo) requireInputs(f *finding, digests map[string]string) {
	for _, kind := range systemKinds {
		if digests[kind] == "" && (kind != "retrieval" || r.config.NotApplicable[evaluation.ScopeRetrieval] == "") {
			f.lackf("%s is missing; name the files of the %s under paths in %s", r.config.patterns(kind)[0], kind, ConfigFile)
		}
	}
}

func differing(kinds []string, before, after map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return before[kind] == after[kind] })
}

// judgeOrigins wants each result file to be as a recent run on the present inputs left
// it, and counts the files. A kind with no file is left to the control that reads it.
func (r *repo) judgeOrigins(f *finding, now map[string]string, kinds []resultKind) (judged int, err error) {
	origins, err := r.origins()
	if err != nil {
		return 0, err
	}
	var unrecorded, edited []string
	stale, runs := map[string][]string{}, map[string]bool{}
	for _, result := range kinds {
		names, err := r.find(result.kind)
		if err != nil && !errors.Is(err, errMissing) {
			return 0, err
		}
		for _, name := range names {
			sum, err := r.sum(name)
			if err != nil {
				return 0, err
			}
			judged++
			origin, recorded := origins[name]
			switch changed := list(differing(result.inputs, origin.Inputs, now)); {
			case !recorded:
				unrecorded = append(unrecorded, name)
			case origin.SHA256 != sum:
				edited = append(edited, name)
			case changed != "":
				stale[changed] = append(stale[changed], name)
			default:
				date := origin.StartedAt.Instant().UTC().Truncate(day)
				f.fresh(name, date, result.days, "")
				runs[origin.Program+" on "+date.Format(time.DateOnly)] = true
			}
		}
	}
	for _, changed := range slices.Sorted(maps.Keys(stale)) {
		f.failf("not made again since the %s changed: %s", changed, list(stale[changed]))
	}
	if len(edited) > 0 {
		f.lackf("changed outside rollcall eval run: %s", list(edited))
	}
	if len(unrecorded) > 0 {
		f.lackf("not made under rollcall eval run: %s", list(unrecorded))
	}
	if judged > 0 && len(f.problems) == 0 {
		f.notef("%d result files were written from the present inputs, by %s", judged, list(slices.Sorted(maps.Keys(runs))))
	}
	return judged, nil
}

// checkCardIsOfModel wants a new card for a new model. No tool writes the card, so
// its first sign-off says which model it was written for.
func (r *repo) checkCardIsOfModel(f *finding) error {
	model, err := r.digest("model")
	if err != nil {
		return err
	}
	name, err := r.findOne("model_card")
	if errors.Is(err, errMissing) || model == "" {
		return nil // AIEV-22 asks for the card
	} else if err != nil {
		return err
	}
	words, err := r.wordsDigest(name)
	if err != nil {
		return err
	}
	given, err := r.signOffs()
	first := slices.IndexFunc(given, func(s *signOff) bool { return s.Words == words })
	if first >= 0 && given[first].Model != model {
		f.failf("not updated since the model changed: %s", name)
	}
	return err
}

// wordsDigest is the same for a page whatever its spaces and blank lines.
func (r *repo) wordsDigest(name string) (string, error) {
	text, err := r.text(name)
	return document.Digest(bytes.Join(bytes.Fields(text), []byte(" "))), err
}

// requireFresh is an error unless the result files of some kinds would pass CHANGES.
func (r *repo) requireFresh(now map[string]string, kinds ...string) error {
	f := &finding{today: r.today}
	chosen := slices.DeleteFunc(slices.Clone(resultKinds), func(result resultKind) bool { return !slices.Contains(kinds, result.kind) })
	if _, err := r.judgeOrigins(f, now, chosen); err != nil || len(f.problems) == 0 {
		return err
	}
	return errors.New(f.detail())
}
