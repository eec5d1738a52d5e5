package server

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// Start runs an empty LocalStack until the test ends, installing it first if need
// be. The test fails if LocalStack tried to reach anything but loopback.
func Start(t testing.TB, env ...string) Server {
	t.Helper()
	Make(t, "localstack-python")
	s, err := Launch(t.Context(), Options{Dir: t.TempDir(), Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := Stop(s.Dir); err != nil {
			t.Error(err)
		}
		s.WantIsolated(t)
		if t.Failed() {
			t.Logf("LocalStack's log ends:\n%s", s.LogTail())
		}
	})
	return s
}

// WantIsolated fails the test if LocalStack has tried to reach anything but loopback.
func (s Server) WantIsolated(t testing.TB) {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(s.Dir, "localstack.log"))
	if err != nil {
		t.Error(err)
	}
	for line := range bytes.Lines(log) {
		if bytes.Contains(line, []byte("not on loopback")) {
			t.Errorf("LocalStack %s", line)
		}
	}
}

// Make brings the Makefile's targets up to date.
func Make(t testing.TB, targets ...string) {
	t.Helper()
	checkout, err := Checkout()
	if err == nil {
		err = os.MkdirAll(filepath.Join(checkout, ".tools"), 0o750)
	}
	// go test runs packages side by side.
	lock := flock.New(filepath.Join(checkout, ".tools", "make.lock"))
	if err == nil {
		err = lock.Lock()
	}
	if err == nil {
		defer lock.Close()
		err = run(exec.CommandContext(t.Context(), "make", append([]string{"-C", checkout}, targets...)...)) //nolint:gosec // the tests' own
	}
	if err != nil {
		t.Fatal(err)
	}
}
