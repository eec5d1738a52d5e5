package standard

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
)

// Origin says which run wrote one result file. It is a line of the provenance file.
type Origin struct {
	File      string            `json:"file"`
	SHA256    string            `json:"sha256"`
	StartedAt document.Time     `json:"started_at"`
	Inputs    map[string]string `json:"inputs"` // a digest for each kind of input
	Invocation
}

// Invocation is what the caller knows of a run. It has no arguments, since they may hold a secret.
type Invocation struct {
	Program    string `json:"program"`
	ExitStatus int    `json:"exit_status"`
	Commit     string `json:"commit,omitzero"`
	Dirty      bool   `json:"dirty,omitzero"` // the files differed from the commit
}

// origins reads the provenance file, which may be absent, by result file.
func (r *repo) origins() (map[string]Origin, error) {
	return once(r, "provenance", func() (map[string]Origin, error) {
		all := map[string]Origin{}
		err := eachLine(r, "provenance", func(_ string, o *Origin) error {
			// A merge of two branches can leave two lines for one file.
			if earlier, ok := all[o.File]; !ok || !o.StartedAt.Instant().Before(earlier.StartedAt.Instant()) {
				all[o.File] = *o
			}
			return document.First(
				document.CheckIdentifier("program", o.Program), document.CheckDigest("sha256", o.SHA256), o.StartedAt.Check("started_at"))
		})
		if errors.Is(err, errMissing) {
			err = nil
		}
		return all, err
	})
}

// sources names the files that have been read, less those that a run writes.
func (r *repo) sources() []string {
	names := slices.Sorted(maps.Keys(r.inputs))
	written := map[string]bool{}
	for _, result := range append([]resultKind{{kind: "provenance"}}, resultKinds...) {
		found, _ := r.find(result.kind) // CHANGES reports the error
		for _, name := range found {
			written[name] = true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return written[name] })
}

// Run watches a repository while an evaluation tool runs in it.
type Run struct {
	before  *repo
	started time.Time
	inputs  map[string]string
	results map[string]resultState
}

// resultState is enough to tell later whether a file was written, and whether it was only added to.
type resultState struct {
	modified time.Time
	size     int64
	sum      string
}

// StartRun notes the inputs and the result files as they are before the tool starts.
// It refuses a run that could not be recorded, before any money is spent on it.
func StartRun(files fs.FS, now time.Time) (*Run, error) {
	r, err := openRepo(files, now)
	if err != nil {
		return nil, err
	}
	run, f := &Run{before: r, started: now}, &finding{}
	if run.inputs, err = r.inputDigests(); err != nil {
		return nil, err
	}
	if r.requireInputs(f, run.inputs); len(f.problems) > 0 {
		return nil, errors.New(f.detail())
	}
	if _, err := r.destination("provenance"); err != nil {
		return nil, err
	}
	if _, err := r.origins(); err != nil {
		return nil, err
	}
	run.results, err = r.resultStates()
	return run, err
}

func (r *repo) resultStates() (map[string]resultState, error) {
	states := map[string]resultState{}
	for _, result := range resultKinds {
		names, err := r.find(result.kind)
		if err != nil && !errors.Is(err, errMissing) {
			return nil, err
		}
		for _, name := range names {
			info, err := fs.Stat(r.files, name)
			if err != nil {
				return nil, author.InFile(name, err)
			}
			sum, err := r.sum(name)
			if err != nil {
				return nil, err
			}
			states[name] = resultState{info.ModTime(), info.Size(), sum}
		}
	}
	return states, nil
}

// Finish returns the provenance file with a new line for each result file that the
// tool wrote, and those files' names. A file that was written again with the same
// bytes counts, since an honest run may give the same scores.
func (run *Run) Finish(how Invocation) (file *File, written []string, err error) {
	r, err := openRepo(run.before.files, run.started)
	if err != nil {
		return nil, nil, err
	}
	inputs, err := r.inputDigests()
	if err != nil {
		return nil, nil, err
	}
	changed := differing(inputKinds, run.inputs, inputs)
	if r.inputs[ConfigFile] != run.before.inputs[ConfigFile] {
		changed = append(changed, "configuration")
	}
	if len(changed) > 0 {
		return nil, nil, fmt.Errorf("the %s changed while the command ran", list(changed))
	}
	states, err := r.resultStates()
	if err != nil {
		return nil, nil, err
	}
	origins, err := r.origins()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		was, is := run.results[name], states[name]
		if is.sum == was.sum && is.modified.Equal(was.modified) {
			continue
		}
		origin := Origin{name, is.sum, document.TimeOf(run.started), inputs, how}
		if added, err := run.addedTo(r, name, is.size); err != nil {
			return nil, nil, err
		} else if added {
			// The earlier rows are still there, so the file is as old as they are.
			earlier := origins[name]
			if earlier.SHA256 != was.sum || !maps.Equal(earlier.Inputs, inputs) {
				return nil, nil, fmt.Errorf("%s was only added to, so it still holds earlier results; remove it and run the command again", name)
			}
			origin.StartedAt = earlier.StartedAt
		}
		origins[name], written = origin, append(written, name)
	}
	if len(written) == 0 {
		return nil, nil, fmt.Errorf("the command wrote no result file; have it write to a path such as %s, or name its files under paths in %s",
			r.config.patterns("run")[0], ConfigFile)
	}
	maps.DeleteFunc(origins, func(name string, _ Origin) bool { return states[name].sum == "" })
	file, err = r.provenanceFile(origins)
	return file, written, err
}

// addedTo reports whether a file has grown, and still starts with all that it held before the run.
func (run *Run) addedTo(r *repo, name string, size int64) (added bool, err error) {
	earlier := run.results[name].size
	if earlier == 0 || size <= earlier {
		return false, nil
	}
	err = r.read(name, func(file io.Reader) error {
		start := sha256.New()
		_, err := io.CopyN(start, file, earlier)
		added = hex.EncodeToString(start.Sum(nil)) == run.before.inputs[name]
		return err
	})
	return added, err
}

func (r *repo) provenanceFile(origins map[string]Origin) (*File, error) {
	name, err := r.destination("provenance")
	if err != nil {
		return nil, err
	}
	file := &File{Path: name}
	for _, result := range slices.Sorted(maps.Keys(origins)) {
		line, err := json.Marshal(origins[result], json.Deterministic(true))
		if err != nil {
			return nil, author.InFile(result, err)
		}
		file.Data = append(append(file.Data, line...), '\n')
	}
	return file, nil
}
