//go:build stack

package localstack

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

const (
	patience = 3 * time.Minute
	poll     = 150 * time.Millisecond
)

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	within(t, patience, poll, what, done)
}

func within(t testing.TB, limit, pause time.Duration, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func must[T any](value T, err error) func(testing.TB) T { return trusttest.Must(value, err) }

func check(t testing.TB, err error) {
	t.Helper()
	must(0, err)(t)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holdsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.2000s", err, text)
	}
	return value
}

func encode(t testing.TB, value any) []byte { return must(json.Marshal(value))(t) }

func convert[T any](t testing.TB, value any) T { return decode[T](t, encode(t, value)) }

func write(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
