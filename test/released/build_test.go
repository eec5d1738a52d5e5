package released_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	releasedCommit = "2b3ef98e871a0dfb580265a05227b1df40684464"
	checkout       = "../.."
)

// releasedSource returns the folder under .tools that holds the released commit's files.
func releasedSource(t *testing.T) string {
	dir := absolute(t, checkout, ".tools", "released-"+releasedCommit[:7])
	if err := unpack(releasedCommit, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// unpack writes a commit's files to dir, unless an earlier run has.
func unpack(commit, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	var said bytes.Buffer
	git := exec.Command("git", "-C", checkout, "archive", "--format=zip", commit)
	git.Stderr = &said
	data, err := git.Output()
	if err != nil {
		return fmt.Errorf("this test builds the released commit %s, so it needs Git and a clone whose history has that commit; "+
			"in a shallow clone, run git fetch --unshallow\ngit archive: %w\n%s", commit, err, &said)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	// The rename comes last, so that an interrupted run leaves nothing that looks whole.
	partial := fmt.Sprintf("%s.%d", dir, os.Getpid())
	defer os.RemoveAll(partial)
	if err := os.CopyFS(partial, files); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func TestAHistoryWithoutTheCommitIsAnError(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "source")
	err := unpack(strings.Repeat("1", 40), dir)
	if err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Errorf("got %v, want an error that says how to fetch the history", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("it left a folder that the next run would take for the source")
	}
}

// buildPrograms returns a folder with old and new, and with old-sdk and new-sdk,
// which are testdata/sdkgate built against each SDK. The folder outlives the test,
// so that Go links a program again only when its source has changed.
func buildPrograms(t *testing.T, released string) string {
	dir, sdkGate := released+"-programs", absolute(t, "testdata", "sdkgate", "main.go")
	for version, source := range map[string]string{"old": released, "new": checkout} {
		for name, target := range map[string]string{version: "./cmd/rollcall", version + "-sdk": sdkGate} {
			build := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", filepath.Join(dir, name), target)
			build.Env = append(os.Environ(), "GOWORK=off")
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("building %s: %v\n%s", name, err, out)
			}
		}
	}
	dependOn(t, "go.mod", "cmd", "lib", "examples", "test/released/testdata")
	return dir
}

// dependOn looks at every file beneath some paths of the checkout. go test reuses
// a pass until a file that the test itself looked at changes, and it does not see
// what go build reads.
func dependOn(t *testing.T, paths ...string) {
	for _, path := range paths {
		err := filepath.WalkDir(filepath.Join(checkout, path), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			t.Fatal(err)
		}
	}
}

func absolute(t *testing.T, parts ...string) string {
	path, err := filepath.Abs(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return path
}
