//go:build opa && unix

package opatest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// site is a folder in which commands run.
type site struct {
	testing.TB
	dir string
}

func newSite(t testing.TB) *site {
	s := &site{t, t.TempDir()}
	s.check(os.CopyFS(s.path("examples/opa"), os.DirFS("../examples/opa")))
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) read(name string) string { return string(trusttest.Must(os.ReadFile(s.path(name)))(s)) }

func (s *site) write(name, text string) {
	s.check(os.WriteFile(s.path(name+".new"), []byte(text), 0o600))
	s.check(os.Rename(s.path(name+".new"), s.path(name)))
}

// command takes none of the caller's settings but the PATH.
func (s *site) command(args ...string) *exec.Cmd {
	c := exec.Command(args[0], args[1:]...)
	c.Dir = s.dir
	c.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "GORACE=atexit_sleep_ms=0 halt_on_error=1", "AWS_EC2_METADATA_DISABLED=true"}
	return c
}

func (s *site) try(line string) (string, error) {
	out, err := s.command(strings.Fields(line)...).CombinedOutput()
	return string(out), err
}

// run runs each line, which must succeed, and returns the last one's output.
func (s *site) run(lines ...string) (out string) {
	s.Helper()
	for _, line := range lines {
		var err error
		if out, err = s.try(line); err != nil {
			s.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	return out
}

// process is a command in a process group of its own, which ends with the test.
type process struct {
	*exec.Cmd
	log string
}

func (s *site) start(args ...string) *process {
	s.Helper()
	log := trusttest.Must(os.CreateTemp(s.dir, "*.log"))(s)
	defer log.Close()
	p := &process{s.command(args...), filepath.Base(log.Name())}
	p.Stdout, p.Stderr, p.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	s.check(p.Start())
	s.Cleanup(func() {
		p.kill()
		if text := s.read(p.log); s.Failed() || strings.Contains(text, "DATA RACE") {
			s.Errorf("the log of %.200s ends:\n%s", p, text[max(0, len(text)-3000):])
		}
	})
	return p
}

func (s *site) background(format string, args ...any) *process {
	s.Helper()
	return s.start(strings.Fields(fmt.Sprintf(format, args...))...)
}

func (p *process) kill() {
	if p.ProcessState == nil {
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
		_ = p.Wait()
	}
}

// stop ends the process as an orchestrator would, and returns its exit status.
func (p *process) stop() int {
	_ = p.Process.Signal(syscall.SIGTERM)
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (s *site) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

var lastPort atomic.Int32

// freeAddress stays below the ports that the system hands out, so that no one is
// given it while a process restarts.
func freeAddress() string {
	lastPort.CompareAndSwap(0, 20000+rand.N[int32](10000))
	for {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", lastPort.Add(1))); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
}
