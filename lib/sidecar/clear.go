package sidecar

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/durable"
)

// ErrFoundAgain is tampering that was found while Clear ran, and so stands.
var ErrFoundAgain = errors.New("the sidecar has found more tampering meanwhile, which is not cleared")

// Clear ends the incidents in a sidecar's folder, whether or not the sidecar runs.
// It passes them to show first, and clears those alone, and only if show succeeds.
func Clear(dir string, show func([]Incident) error) error {
	path := filepath.Join(dir, memoryName)
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%w; name the folder that the sidecar has as its --dir", author.InFile(path, err))
	}
	m, err := recall(dir)
	if err != nil {
		return err
	}
	in := m.incidents
	shown := in.all()
	if len(shown) == 0 {
		if err := checkWritable(dir); err != nil {
			return fmt.Errorf("%s cannot be written, so it may lack an incident that the sidecar's log has: %w", dir, cause(err))
		}
	}
	if err := show(shown); err != nil {
		return err
	}
	// An inherited incident is still in engine.json, which is the sidecar's to
	// write. A file beside it tells the sidecar that the incident is cleared.
	if in.unsaved != nil {
		if err := touch(in.path(clearedPrefix + in.unsaved.File)); err != nil {
			return fmt.Errorf("not cleared: %w", err)
		}
		in.unsaved = nil
	}
	for _, incident := range shown {
		if err := os.Remove(in.path(incident.File)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("not cleared: %w", err)
		}
	}
	if err := errors.Join(durable.Flush(dir), in.list()); err != nil {
		return err
	}
	if in.standing.Load() {
		return ErrFoundAgain
	}
	return nil
}

// checkWritable writes a draft, and throws it away.
func checkWritable(dir string) error {
	discard := func(_, _ string) error { return nil }
	return durable.WriteBytes(filepath.Join(dir, spareName), dir, 0o600, discard, []byte{0})
}
