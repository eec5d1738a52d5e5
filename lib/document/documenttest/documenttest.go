// Package documenttest holds the assertions that tests of documents share.
package documenttest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// WantText fails the test unless text has each of the parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("got %q, want it to have %q", text, part)
		}
	}
}

// WantError fails the test unless err's message has want. An empty want asks
// for no error, so that one table can hold both kinds of case.
func WantError(t testing.TB, err error, want string) {
	t.Helper()
	switch {
	case err == nil && want != "":
		t.Fatalf("got no error, want %q", want)
	case err != nil && want == "":
		t.Fatalf("got %q, want no error", err)
	case err != nil:
		WantText(t, err.Error(), want)
	}
}

// Replace swaps the first old in text, which must have one.
func Replace(t testing.TB, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("there is no %q to replace in %q", old, text)
	}
	return strings.Replace(text, old, replacement, 1)
}

// WantEqual fails the test on a difference. A nil list equals an empty one.
func WantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// WantFitForEvidence fails the test unless err's message is one short line of text.
func WantFitForEvidence(t testing.TB, err error) {
	t.Helper()
	if text := err.Error(); len(text) > 16<<10 || text != strings.ToValidUTF8(text, "") || strings.ContainsAny(text, "\x1b\n") {
		t.Fatalf("the message is too long, or is not one line of text: %q", text)
	}
}
