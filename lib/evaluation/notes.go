package evaluation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

// NotesSchema is the schema version of Notes.
const NotesSchema = "rollcall.evaluation-notes.v1"

// NotesInput is the name under which a record's inputs hold the digest of its notes.
// No path in a repository starts with a slash.
const NotesInput = "/notes"

// The classifications under the EU AI Act.
const (
	HighRisk     = "annex_iii_high_risk"
	NotHighRisk  = "not_annex_iii_high_risk"
	Unclassified = "unclassified"
)

// Notes is what an auditor needs beside a record. Released gates parse the record, so it
// can gain no member. Its signature covers the notes' canonical form by their digest.
type Notes struct {
	SchemaVersion  string       `json:"schema_version"`
	Commit         string       `json:"commit,omitzero"` // absent outside a Git repository
	Classification string       `json:"ai_act_classification"`
	Waivers        []WaiverNote `json:"waivers"`
	NotApplicable  []string     `json:"not_applicable"` // the scopes that the repository declares so
	Programs       []string     `json:"programs"`       // those that wrote the results
}

// WaiverNote is a waiver that was in force. Its owner and reason stay in the repository.
type WaiverNote struct {
	ID      string `json:"id"`
	Control string `json:"control"`
	Expires string `json:"expires"` // the last day on which it holds
}

// Check refuses malformed notes.
func (n *Notes) Check() error {
	for i, w := range n.Waivers {
		_, err := time.Parse(time.DateOnly, w.Expires)
		if err = document.First(document.CheckIdentifier("id", w.ID), document.CheckIdentifier("control", w.Control), document.Within("expires", err)); err != nil {
			return document.Within("waivers"+document.At(i), err)
		}
	}
	if n.Commit != "" {
		if err := document.CheckIdentifier("commit", n.Commit); err != nil {
			return err
		}
	}
	return document.First(
		document.CheckSchema(n.SchemaVersion, NotesSchema),
		document.CheckSet("not_applicable", n.NotApplicable, document.OneOf(Scopes...)),
		document.CheckSet("programs", n.Programs, document.CheckIdentifier),
		document.OneOf(HighRisk, NotHighRisk, Unclassified)("ai_act_classification", n.Classification),
	)
}

// CanonicalNotes reads notes in any spelling of JSON, and returns the bytes that a record names.
func CanonicalNotes(text []byte) ([]byte, error) {
	notes, err := document.Parse[Notes](text)
	if err != nil {
		return nil, err
	}
	return document.Canonical(notes)
}

// OpenNotes reads the record's notes from their canonical bytes, and refuses notes that
// leave out a waiver that the record rests on.
func (r *Record) OpenNotes(data []byte) (*Notes, error) {
	if err := document.CheckEqual("inputs"+document.At(NotesInput), r.Inputs[NotesInput], "the notes", document.Digest(data)); err != nil {
		return nil, err
	}
	notes, err := document.Parse[Notes](data)
	if err != nil {
		return nil, document.Within("its notes", err)
	}
	for _, control := range r.With(Waived) {
		if !slices.ContainsFunc(notes.Waivers, func(w WaiverNote) bool { return w.Control == control }) {
			return nil, fmt.Errorf("%s is waived, and its notes have no waiver for that", control)
		}
	}
	return notes, nil
}

func (n *Notes) String() string {
	parts := []string{map[string]string{HighRisk: "Annex III high-risk", NotHighRisk: "not Annex III high-risk", Unclassified: "not classified under the AI Act"}[n.Classification]}
	for _, w := range n.Waivers {
		parts = append(parts, fmt.Sprintf("waiver %s of %s until %s", w.ID, w.Control, w.Expires))
	}
	if len(n.NotApplicable) > 0 {
		parts = append(parts, "declared not applicable: "+strings.Join(n.NotApplicable, ", "))
	}
	if len(n.Programs) > 0 {
		parts = append(parts, "results written by "+strings.Join(n.Programs, ", "))
	}
	if n.Commit != "" {
		parts = append(parts, "commit "+n.Commit)
	}
	return strings.Join(parts, "; ")
}
