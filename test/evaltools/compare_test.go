//go:build evaltools

package evaltools_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// figures is one line of figures.jsonl. runs/figures.py describes the kinds and their members.
type figures struct {
	Kind, Name   string
	File, Format string
	Metrics      map[string]metric
	Mentions     []string
	Control      string
	Files        map[string]string
	Statuses     []string
}

type metric struct {
	Value    *float64
	Count    *int
	Unscored int
}

func (m metric) String() string {
	text, _ := json.Marshal(m)
	return string(text)
}

// agrees allows for the tools' floating point, and for the ten places that pandas keeps in JSON.
func (m metric) agrees(want metric) bool {
	if m.Unscored != want.Unscored || want.Count != nil && *m.Count != *want.Count {
		return false
	}
	if m.Value == nil || want.Value == nil {
		return m.Value == want.Value
	}
	return math.Abs(*m.Value-*want.Value) <= 1e-9
}

func readFigures(t *testing.T, dir string) (all []figures) {
	text, err := os.ReadFile(filepath.Join(dir, "figures.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var each figures
		if err := json.Unmarshal(line, &each); err != nil {
			t.Fatal(err)
		}
		all = append(all, each)
	}
	return all
}

// output is the folder that a tool wrote to, and the program that reads it.
type output struct{ rollcall, dir string }

func (o output) compare(t *testing.T, want figures) {
	switch want.Kind {
	case "Reading":
		o.compareReading(t, want)
	case "Refusal":
		o.compareRefusal(t, want)
	case "Gate":
		o.compareGate(t, want)
	default:
		t.Fatalf("figures.jsonl has the unknown kind %q", want.Kind)
	}
}

func (o output) run(t *testing.T, args ...string) (stdout []byte, stderr string, err error) {
	var said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), o.rollcall, args...)
	cmd.Dir, cmd.Stderr = o.dir, &said
	stdout, err = cmd.Output()
	return stdout, said.String(), err
}

func (o output) compareReading(t *testing.T, want figures) {
	stdout, stderr, err := o.run(t, "eval", "read", "--json", want.File)
	var got struct {
		Format  string
		Metrics map[string]metric
		Notes   []string
	}
	if err := errors.Join(err, json.Unmarshal(stdout, &got)); err != nil {
		t.Fatalf("eval read: %v\n%s%s", err, stdout, stderr)
	}
	if got.Format != want.Format {
		t.Errorf("got the format %q, want %q", got.Format, want.Format)
	}
	if len(want.Metrics) == 0 {
		t.Error("the tool gave no figure to compare")
	}
	for name, figure := range want.Metrics {
		if read, ok := got.Metrics[name]; !ok {
			t.Errorf("%s is missing; the tool says %v", name, figure)
		} else if !read.agrees(figure) {
			t.Errorf("%s: rollcall reads %v, and the tool says %v", name, read, figure)
		}
	}
	mustMention(t, fmt.Sprint(got.Notes, slices.Sorted(maps.Keys(got.Metrics))), want.Mentions)
}

func (o output) compareRefusal(t *testing.T, want figures) {
	stdout, stderr, err := o.run(t, "eval", "read", want.File)
	if err == nil {
		t.Fatalf("want a refusal, got:\n%s", stdout)
	}
	if strings.Contains(stderr, "UTF-8") {
		t.Errorf("the refusal blames the encoding: %s", stderr)
	}
	mustMention(t, strings.ReplaceAll(stderr, want.File, "FILE"), want.Mentions)
}

func mustMention(t *testing.T, text string, words []string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			t.Errorf("%q is not mentioned in: %s", word, text)
		}
	}
}

func (o output) compareGate(t *testing.T, want figures) {
	repo := t.TempDir()
	if err := os.CopyFS(repo, os.DirFS(filepath.Join(checkout, "examples", "evaluated-agent"))); err != nil {
		t.Fatal(err)
	}
	for path, file := range want.Files {
		data, err := os.ReadFile(filepath.Join(o.dir, file))
		if err := errors.Join(err, os.WriteFile(filepath.Join(repo, path), data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	// The exit status repeats the verdict, so an error here is not a fault.
	stdout, stderr, _ := o.run(t, "eval", "check", repo, "--only", want.Control, "--format", "json")
	var got struct {
		Controls []struct{ ID, Status, Detail string }
	}
	if err := json.Unmarshal(stdout, &got); err != nil || len(got.Controls) != 1 {
		t.Fatalf("eval check gave no one result: %v\n%s%s", err, stdout, stderr)
	}
	control := got.Controls[0]
	if control.ID != want.Control || !slices.Contains(want.Statuses, control.Status) {
		t.Errorf("%s is %s, want %s: %s", control.ID, control.Status, strings.Join(want.Statuses, " or "), control.Detail)
	}
}
