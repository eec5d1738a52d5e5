package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/porttest"
)

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

// wantFailure holds that each call failed, and gave no answer in doing so.
func wantFailure(t *testing.T, text string, errs ...error) {
	t.Helper()
	for i, err := range errs {
		_, replay := errors.AsType[*port.ReplayError](err)
		if err == nil || replay || errors.Is(err, port.ErrNotFound) || errors.Is(err, port.ErrConflict) || !strings.Contains(err.Error(), text) {
			t.Errorf("call %d gave %v, want a failure that says %q", i, err, text)
		}
	}
}

func newRoot(tb testing.TB) document.Key {
	key, err := document.GenerateKey(document.Ed25519, "root")
	must(tb, err)
	return key.Key()
}

func newStore(tb testing.TB) (*Store, string) {
	dir := filepath.Join(tb.TempDir(), "state")
	s, err := Init(dir, newRoot(tb))
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s, dir
}

func reopen(t *testing.T, dir string) *Store {
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	t.Parallel()
	porttest.Run(t, func(t *testing.T) port.Backend {
		s, _ := newStore(t)
		return s.Backend
	})
}

func TestInitPinsTheRootAtAnyPath(t *testing.T) {
	parent := t.TempDir()
	t.Chdir(parent)
	const name = "new/a b?mode=rwc#c%2F%é"
	root := newRoot(t)
	first, err := Init(name, root)
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, claimNow(t, first, randomIDs(1)), first.Close())

	s := reopen(t, filepath.Join(parent, name))
	must(t, claimNow(t, s, randomIDs(1)))
	if s.Root.ID != root.ID || s.Root.Thumbprint() != root.Thumbprint() {
		t.Errorf("the root is %v, want %v", s.Root, root)
	}
	if s.LedgerOrigin != first.LedgerOrigin || !regexp.MustCompile(`^rollcall/[0-9a-f]{32}$`).MatchString(s.LedgerOrigin) {
		t.Errorf("the origin is %q, and was %q", s.LedgerOrigin, first.LedgerOrigin)
	}
	if entries, err := os.ReadDir(filepath.Join(parent, "new")); err != nil || len(entries) != 1 {
		t.Errorf("beside the state lie %v: %v", entries, err)
	}
}

func TestInitRefusesAFolderInUse(t *testing.T) {
	s, dir := newStore(t)
	wantError(t, errorOf(Init(dir, newRoot(t))), ErrProvisioned)
	must(t, s.Close(), os.Remove(filepath.Join(dir, databaseFile)))
	wantError(t, errorOf(Init(dir, newRoot(t))), ErrProvisioned)

	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, ".notes"), nil, 0o600))
	wantError(t, errorOf(Init(dir, newRoot(t))), ErrProvisioned)
	wantError(t, errorOf(Open(dir)), ErrNotProvisioned)
}

func TestRefusalsCreateNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	wantError(t, errorOf(Open(dir)), ErrNotProvisioned)
	wantFailure(t, "root key", errorOf(Init(dir, document.Key{})))
	wantFailure(t, "no name", errorOf(Init("", newRoot(t))), errorOf(Open("")))
	wantError(t, errorOf(os.Stat(dir)), fs.ErrNotExist)
}

func TestOpenRefusesOtherSettings(t *testing.T) {
	_, dir := newStore(t)
	path := filepath.Join(dir, settingsFile)
	good, err := os.ReadFile(path)
	must(t, err)
	for text, want := range map[string]string{
		`{"format_version": 3, "shards": []}`: "upgrade rollcall",
		`{"format_version": 0}`:               "want 1, got 0",
		`{"format_version": 1}`:               "root: is missing",
		string(good[:40]):                     "not valid JSON",

		strings.Replace(string(good), "OKP", "RSA", 1): "root: want an Ed25519 or P-256 key",
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		wantFailure(t, want, errorOf(Open(dir)))
	}
}

func TestOnlyTheOwnerHasAccess(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	s, err := Init(dir, newRoot(t))
	must(t, err)
	defer s.Close()
	ctx := t.Context()
	must(t, s.Objects.Create(ctx, "a/b", nil), s.Secrets.Put(ctx, "token", nil), claimNow(t, s, randomIDs(1)))
	must(t, s.Objects.Update(ctx, "a/b", replaceWith("new")))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		want := privateMode
		if info.IsDir() {
			want = dirMode
		} else if strings.HasPrefix(path, filepath.Join(dir, objectsDir)) {
			want = readOnlyMode
		}
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v, want %v", path, info.Mode(), want)
		}
		return nil
	}))
}
