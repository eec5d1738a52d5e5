package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/durable"
	"github.com/rollcall/rollcall/lib/trust"
)

// ErrRollback is a head that would take the gate back from what it has seen.
var ErrRollback = errors.New("the source is behind this gate")

// floor is the newest admission, and root document, that the gate has authenticated.
type floor struct {
	path      string
	admission *trust.Admission // nil before the first
	root      trust.RootRef    // no epoch resets this
	file      floorFile
	saved     floorFile // what is on disk
}

// floorFile holds the whole admission, for its revocations and versions.
type floorFile struct {
	document.Deployment
	Seq       int64         `json:"seq"`
	SHA256    string        `json:"admission_sha256"`
	Admission string        `json:"admission"`
	Root      trust.RootRef `json:"root,omitzero"`
}

func (f *floor) load() error {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	var file floorFile
	if err := document.Decode(data, &file); err != nil {
		return err
	}
	if d := f.file.Deployment; file.Deployment != d {
		return fmt.Errorf("is for %s, not %s", file.Deployment, d)
	}
	f.file, f.saved, f.root = file, file, file.Root
	f.admission, err = file.parse()
	return err
}

// parse returns no admission for a gate that has yet to see one.
func (file floorFile) parse() (*trust.Admission, error) {
	if file == (floorFile{Deployment: file.Deployment, Root: file.Root}) {
		return nil, nil
	}
	admission, err := trust.ParseAdmission([]byte(file.Admission), file.Deployment, file.Seq)
	if err != nil {
		return nil, err
	}
	return admission, document.CheckEqual("admission_sha256", file.SHA256, "the admission", admission.Digest())
}

// FloorName is the file in a gate's state folder that holds what it has seen. It has no secret.
const FloorName = "floor.json"

// ParseFloor reads that file, for a restore of the gate's store. It returns the newest
// admission that the gate has seen, or nil, and the newest root document.
func ParseFloor(data []byte) (*trust.Admission, trust.RootRef, error) {
	var file floorFile
	if err := document.First(document.Decode(data, &file), file.Check()); err != nil {
		return nil, trust.RootRef{}, fmt.Errorf("is not a gate's %s: %w", FloorName, err)
	}
	admission, err := file.parse()
	return admission, file.Root, err
}

// save writes the floor if it has risen.
func (f *floor) save() error {
	if f.file.Root = f.root; f.file == f.saved {
		return nil
	}
	data, err := document.Indented(f.file)
	if err == nil {
		err = durable.WriteBytes(f.path, filepath.Dir(f.path), 0o600, durable.Replace, data)
	}
	if err != nil {
		return fmt.Errorf("saving the floor: %w", err)
	}
	f.saved = f.file
	return nil
}

// raise holds in memory even where the disk fails.
func (f *floor) raise(a *trust.Admission, raw []byte) error {
	f.admission = a
	f.file.Seq, f.file.SHA256, f.file.Admission = a.Seq, a.Digest(), string(raw)
	return f.save()
}

// admits refuses an admission that cannot be the floor or come after it. Its
// policy must have been opened. It returns those of the admission's revocations
// that the gate knew already.
func (f *floor) admits(a *trust.Admission) (trust.Revocations, error) {
	if f.admission == nil || a.Policy.Epoch > f.admission.Policy.Epoch {
		return nil, nil
	}
	if err := f.admission.Precedes(a); err != nil {
		return nil, fmt.Errorf("%w, which has seen admission %d: %w", ErrRollback, f.admission.Seq, err)
	}
	return a.Revocations[:len(f.admission.Revocations)], nil
}
