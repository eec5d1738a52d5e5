//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func program(name string) string { return filepath.Join(*programs, name) }

// process measures a program from start to exit. It must succeed, and print want.
func (b *bench) process(dir, want string, argv ...string) (s sample, output string) {
	b.Helper()
	report := filepath.Join(b.TempDir(), "report")
	cmd := exec.CommandContext(b.Context(), program("timed"), append([]string{report}, argv...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte(want)) {
		b.Fatalf("%s: %v; want %q in\n%.2000s", argv, err, want, out)
	}
	trusttest.Must(fmt.Sscan(string(trusttest.Must(os.ReadFile(report))(b)), &s.time, &s.peakKiB))(b)
	return s, string(out)
}

// start runs a server until the case ends, or stop is called.
func (b *bench) start(cmd *exec.Cmd) (stop func()) {
	b.ok(cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	}
	b.Cleanup(stop)
	return stop
}

// during times do, and takes a running process's peak memory meanwhile.
func (b *bench) during(pid int, do func()) sample {
	const resetPeak = "5"
	b.ok(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte(resetPeak), 0))
	start := time.Now()
	do()
	return sample{time: time.Since(start), peakKiB: b.peak(pid)}
}

func (b *bench) peak(pid int) (kib int) {
	_, rest, _ := strings.Cut(string(trusttest.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(b)), "VmHWM:")
	trusttest.Must(fmt.Sscan(rest, &kib))(b)
	return kib
}

// here measures work in this process, whose memory includes the inputs.
func (b *bench) here(do func()) sample {
	debug.FreeOSMemory()
	return b.during(os.Getpid(), do)
}

var nanoseconds = regexp.MustCompile(`(\d+) ns/op`)

// benchmark runs one Go benchmark in a process of its own.
func (b *bench) benchmark(dir, binary, pattern string, flags ...string) sample {
	s, out := b.process(dir, " ns/op", append([]string{binary, "-test.run=^$", "-test.bench=" + pattern}, flags...)...)
	s.time = time.Duration(trusttest.Must(strconv.Atoi(nanoseconds.FindStringSubmatch(out)[1]))(b))
	return s
}

// borrowed runs a package's own benchmark, where that needs the package's fixtures.
func borrowed(pkg, pattern, work string, flags ...string) func(*bench) {
	return func(b *bench) {
		dir, binary := b.testsOf(pkg)
		b.add("library", work, b.benchmark(dir, binary, fmt.Sprintf(pattern, b.size), append(flags, "-test.benchtime=1x")...))
	}
}

func (b *bench) testsOf(pkg string) (dir, binary string) {
	dir, binary = filepath.Join("..", "..", pkg), program(filepath.Base(pkg)+".test")
	b.process(dir, "", "go", "test", "-c", "-o", binary)
	return dir, binary
}
