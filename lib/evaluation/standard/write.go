package standard

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation/results"
)

// File is something for the caller to write into the repository.
type File struct {
	Path string
	Data []byte
}

//go:embed all:templates
var templates embed.FS

// Templates returns the artifacts that people write, less the kinds that the repository has.
func Templates(files fs.FS, now time.Time) ([]File, error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, err
	}
	var wanted []File
	err = fs.WalkDir(templates, "templates", func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.Replace(strings.TrimPrefix(source, "templates/"), "DATE", r.today.Format(time.DateOnly), 1)
		if r.provides(name) {
			return nil
		}
		data, err := templates.ReadFile(source)
		wanted = append(wanted, File{name, data})
		return err
	})
	return wanted, err
}

// provides reports whether the repository has a file that does a template's job.
func (r *repo) provides(name string) bool {
	for kind, patterns := range defaultPaths {
		if matches, _ := path.Match(patterns[0], name); matches {
			_, err := r.find(kind)
			return !errors.Is(err, errMissing) || r.config.Paths[kind] != nil
		}
	}
	_, err := fs.Lstat(r.files, name)
	return err == nil
}

// destination is where the one file of a kind is, or would be.
func (r *repo) destination(kind string) (string, error) {
	name, err := r.findOne(kind)
	if first := path.Clean(r.config.patterns(kind)[0]); errors.Is(err, errMissing) && !strings.ContainsAny(first, "*?[") {
		return first, nil
	}
	return name, err
}

// Baseline makes the present run the baseline. It keeps the old one's tolerances and notes,
// and refuses results that were not made from the present inputs.
func Baseline(files fs.FS, now time.Time) (*File, error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, err
	}
	name, err := r.destination("baseline")
	if err != nil {
		return nil, err
	}
	members := map[string]any{}
	old, err := decodeOne[baseline](r, "baseline")
	if err == nil {
		text, err := r.text(name)
		if err = document.First(err, json.Unmarshal(text, &members)); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, errMissing) {
		return nil, err
	}
	b, err := r.run()
	if err != nil {
		return nil, err
	}
	figures, metrics := b.figures(), map[string]float64{}
	truthful, err := r.truthfulness()
	if err != nil && !errors.Is(err, errMissing) {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(means)) {
		if m := figures[name]; m != nil && !scoredShare.holds(big.NewRat(m.Count, m.Count+m.Unscored)) {
			return nil, fmt.Errorf("this run cannot be the baseline: it scores %s on only %d of %d queries", name, m.Count, m.Count+m.Unscored)
		}
	}
	maps.Copy(figures, truthful)
	for name, m := range figures {
		if m.Count > 0 {
			metrics[name] = nearest(m.Value())
		}
	}
	inputs, err := r.inputDigests()
	if err != nil {
		return nil, err
	}
	if err := r.requireFresh(inputs, "run", "truthfulqa"); err != nil {
		return nil, fmt.Errorf("these results cannot be the baseline: %w", err)
	}
	queries, err := r.digest("benchmark")
	if err != nil {
		return nil, err
	}
	// AIEV-09 asks for no TruthfulQA run while the model is the baseline's. So a model
	// becomes the baseline's only once it has had that run, even in a first baseline.
	model := old.Inputs["model"]
	if truthful != nil {
		if model, err = r.digest("model"); err != nil {
			return nil, err
		}
	}
	members["baseline_date"], members["metrics"] = r.today.Format(time.DateOnly), metrics
	members["inputs"] = map[string]string{"benchmark": queries, "model": model}
	data, err := document.Indented(members)
	return &File{name, data}, err
}

// Reviews are the controls that take a sign-off.
func Reviews() []string { return slices.Sorted(maps.Keys(reviews)) }

// SignOff adds an owner's approval of each review's artifacts as they now are, and names them.
func SignOff(files fs.FS, now time.Time, owner string, ids ...string) (file *File, artifacts []string, err error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, nil, err
	}
	if !results.Answered(owner) {
		return nil, nil, errors.New("a sign-off needs an owner")
	}
	file = &File{}
	if file.Path, err = r.destination("sign_offs"); err != nil {
		return nil, nil, err
	}
	if file.Data, err = r.text(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if len(file.Data) > 0 && !bytes.HasSuffix(file.Data, []byte("\n")) {
		file.Data = append(file.Data, '\n')
	}
	for _, id := range ids {
		f := &finding{}
		needed, err := r.toSign(id, f)
		if err != nil {
			return nil, nil, err
		} else if len(f.problems) > 0 {
			return nil, nil, fmt.Errorf("%s cannot be signed off: %s", id, f.detail())
		}
		for _, s := range needed {
			s.Owner, s.Date = owner, r.today.Format(time.DateOnly)
			line, err := json.Marshal(s)
			if err != nil {
				return nil, nil, err
			}
			file.Data, artifacts = append(append(file.Data, line...), '\n'), append(artifacts, s.Artifact)
		}
	}
	return file, artifacts, nil
}
