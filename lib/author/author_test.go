package author_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rollcall/rollcall/lib/author"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/trust"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func scaffold(t *testing.T, d document.Deployment, gates ...string) string {
	t.Helper()
	w := trusttest.New(t)
	s := author.Scaffold{
		Deployment: d, CollectorURL: "https://localhost:8443", ContractKey: w.Signer, Now: time.Now(), Gates: map[string]document.Key{},
	}
	for _, name := range gates {
		s.Gates[name] = w.Gates["gate-0"].Key()
	}
	dir := filepath.Join(t.TempDir(), "new")
	if err := s.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func rewrite(t *testing.T, from, to string, change func(string) string) {
	t.Helper()
	if err := os.WriteFile(to, []byte(change(string(trusttest.Must(os.ReadFile(from))(t)))), 0o600); err != nil {
		t.Fatal(err)
	}
}

var plain = document.Deployment{AgentID: "agent", Environment: "production"}

func TestAScaffoldKeepsAwkwardNames(t *testing.T) {
	d := document.Deployment{AgentID: "a: \"b\" #c\n{{d}} \\ é😀", Environment: "1.10"}
	names := []string{"007", "arn:aws:ecs:eu-west-1:1:task/c", "null"}
	draft := trusttest.Must(author.ReadDraft(filepath.Join(scaffold(t, d, names...), "inventory.yaml")))(t)
	inventory, _ := draft.Body.(*trust.Inventory)
	if inventory.Deployment != d || strings.Join(inventory.Names(), " ") != strings.Join(names, " ") || len(inventory.JWKS.Keys) != 1 {
		t.Errorf("got %s with gates %q and %d keys", inventory.Deployment, inventory.Names(), len(inventory.JWKS.Keys))
	}
}

func TestAFileAsPeopleSaveItGivesTheSameBytes(t *testing.T) {
	dir := scaffold(t, plain)
	source := filepath.Join(dir, "policy.yaml")
	want := trusttest.Must(author.ReadDraft(source))(t).Payload
	for name, change := range map[string]func(string) string{
		"bom.yaml":    func(s string) string { return "\uFEFF" + s },
		"crlf.yml":    func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"marked.yaml": func(s string) string { return "---\n" + s + "\n\n" },
		"utf16.yaml": func(s string) string {
			return trusttest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))(t)
		},
		"spaced.JSON": func(string) string { return "\uFEFF\r\n" + strings.Replace(string(want), ":", " :\t", 1) },
	} {
		rewrite(t, source, filepath.Join(dir, name), change)
		if draft, err := author.ReadDraft(filepath.Join(dir, name)); err != nil || !bytes.Equal(draft.Payload, want) {
			t.Errorf("%s: other bytes, or %v", name, err)
		}
	}
}

func TestATagCannotPublishASecret(t *testing.T) {
	dir := scaffold(t, plain)
	source, edited := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "edited.yaml")
	for _, c := range []struct{ old, new, want string }{
		{"!key keys/goal.pub", "!key keys/goal.key", "is private key material"},
		{"tls/ca.pem", "tls/ca.key", "holds no certificate in PEM or DER"},
		{"!certificates tls/ca.pem", "!include tls/token", `the tag "!include" is not known here`},
	} {
		rewrite(t, source, edited, func(s string) string { return strings.Replace(s, c.old, c.new, 1) })
		if _, err := author.ReadDraft(edited); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestAFailedWriteLosesNothing(t *testing.T) {
	dir := t.TempDir()
	path, failure := filepath.Join(dir, "bundle"), errors.New("the store went away")
	if err := author.CreateFile(path, []byte("before"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := author.ReplaceFile(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return failure
	})
	data, left := trusttest.Must(os.ReadFile(path))(t), trusttest.Must(os.ReadDir(dir))(t)
	if !errors.Is(err, failure) || string(data) != "before" || len(left) != 1 {
		t.Errorf("got %v, %q and %d files", err, data, len(left))
	}
}
