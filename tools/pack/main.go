// Command pack puts built programs into release archives, with a file of checksums.
// Its output depends on its input alone: times are the commit's, and owners are left out.
//
//	pack OUT PROGRAM...
//
// A PROGRAM is a build of cmd/rollcall or of a function. It runs in the repository's root.
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: pack OUT PROGRAM...")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func run(out string, programs []string) error {
	// Functions carry no version, so that a commit that leaves one alone does not deploy it again.
	first, err := buildinfo.ReadFile(programs[0])
	if err != nil {
		return err
	}
	committed, err := time.Parse(time.RFC3339, setting(first, "vcs.time"))
	if err != nil {
		return fmt.Errorf("%s was not built from a Git checkout, so it has no version", programs[0])
	}
	if err := os.MkdirAll(out, 0o750); err != nil {
		return err
	}
	var sums []byte
	for _, program := range programs {
		name, archive, err := pack(program, first.Main.Version, committed)
		if err == nil {
			err = publish(out, name, archive)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	fmt.Printf("%s", sums)
	return publish(out, "SHA256SUMS", sums)
}

func publish(dir, name string, data []byte) error {
	return os.WriteFile(filepath.Join(dir, name), data, 0o644) //nolint:gosec // releases are public
}

func pack(program, version string, committed time.Time) (name string, archive []byte, err error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", nil, err
	}
	binary, binaryErr := os.ReadFile(program)
	licence, licenceErr := os.ReadFile("LICENSE")
	others, othersErr := licencesOf(info.Deps)
	if err := errors.Join(binaryErr, licenceErr, othersErr); err != nil {
		return "", nil, err
	}
	files := []file{{filepath.Base(program), 0o755, binary}, {"LICENSE", 0o644, licence}, {"THIRD-PARTY-LICENSES", 0o644, others}}
	system, arch, write, extension := setting(info, "GOOS"), setting(info, "GOARCH"), tarball, ".tar.gz"
	if command := path.Base(info.Path); command != "rollcall" {
		system, write, extension = "lambda-"+command, zipped, ".zip"
	} else if system == "windows" {
		write, extension = zipped, ".zip"
	}
	archive, err = write(files, committed.UTC())
	return fmt.Sprintf("rollcall_%s_%s_%s%s", version, system, arch, extension), archive, err
}

func setting(info *buildinfo.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}
