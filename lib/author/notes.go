package author

import (
	"os"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/trust"
)

// NotesPath is where the notes of the signed evaluation record at path belong.
func NotesPath(path string) string {
	return strings.TrimSuffix(SignedPath(path), ".signed.json") + ".notes.json"
}

// WithNotes adds to the paths the notes that lie beside any of them, so that whoever
// submits an evaluation record need not name its notes too.
func WithNotes(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		notes := NotesPath(path)
		if _, err := os.Stat(notes); err != nil || slices.Contains(all, notes) {
			continue
		}
		if draft, err := ReadDraft(path); err == nil && draft.Type == trust.TypeEvaluation {
			all = append(all, notes)
		}
	}
	return all
}

// NameNotes has an evaluation's record name its notes, and returns their file's content.
func NameNotes(record *evaluation.Record, notes *evaluation.Notes) ([]byte, error) {
	canonical, err := document.Canonical(notes)
	record.Inputs[evaluation.NotesInput] = document.Digest(canonical)
	return append(canonical, '\n'), err
}
