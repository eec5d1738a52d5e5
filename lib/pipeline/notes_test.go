package pipeline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/evaluation"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/record"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestAnEvaluationEntersOnlyWithTheNotesThatItNames(t *testing.T) {
	s := newSite(t)
	s.admit(s.Policy(1, s.AllowEvaluation))
	release := func(version int64, notes *evaluation.Notes) (documents []pipeline.File, file pipeline.File) {
		r := s.EvaluatedRelease(version, func(r *evaluation.Record) {
			r.Controls[2].Status, r.Controls[2].Lapse = evaluation.Waived, &evaluation.Lapse{Of: evaluation.Waiver, At: document.TimeOf(s.Now.Add(time.Hour))}
			r.Inputs = map[string]string{evaluation.NotesInput: document.Digest(trusttest.Must(document.Canonical(notes))(t))}
		})
		// As an editor on Windows would save it.
		saved := "\ufeff" + strings.ReplaceAll(string(trusttest.Must(document.Indented(notes))(t)), "\n", "\r\n")
		return files(r.Manifest, r.Profile, r.Evaluation), pipeline.File{Name: "notes", Data: []byte(saved)}
	}
	notes := &evaluation.Notes{SchemaVersion: evaluation.NotesSchema, Classification: evaluation.NotHighRisk}
	documents, empty := release(1, notes)
	documenttest.WantText(t, s.submit(append(documents, empty), record.Refused)[0].Detail, "AIEV-02 is waived, and its notes have no waiver")

	notes.Waivers = []evaluation.WaiverNote{{ID: "W-1", Control: "AIEV-02", Expires: "2030-01-31"}}
	documents, file := release(1, notes)
	documenttest.WantText(t, s.submit(append(documents, empty), record.Refused)[0].Detail, "its notes must be submitted with it")
	s.submit(append(documents, file), record.Admitted)
	_, stored, err := s.Reader().Evaluation(t.Context(), &trusttest.Must(s.Newest(t.Context(), s.Deployment))(t).Releases[0])
	s.must(err)
	documenttest.WantEqual(t, "the stored notes", stored, notes)

	// Like a rollback, a later release finds them in the store.
	s.Profile.ReleaseID = "1.1.0"
	documents, _ = release(2, notes)
	s.submit(documents, record.Admitted)
}
