package released_test

import (
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// site is all that one transcript keeps running.
type site struct {
	programs string // the folder of old, new, old-sdk and new-sdk
	released string // the released commit's source

	processes map[string]*process // the last to have had each name
	gates     map[string]*gate
	receiver  *receiver

	// collector is the address to which $COLLECTOR leads at present. The policy
	// names one URL, and this lets both versions' collectors stand behind it.
	collector atomic.Value
	mirror    atomic.Value // likewise for $MIRROR
}

type siteKey struct{}

func siteOf(ts *testscript.TestScript) *site {
	s, _ := ts.Value(siteKey{}).(*site)
	return s
}

// newSite sets $COLLECTOR and $MIRROR, and writes the webhook's URL to webhook.txt.
func newSite(env *testscript.Env, programs, released string) error {
	s := &site{programs: programs, released: released, processes: map[string]*process{}, gates: map[string]*gate{}, receiver: &receiver{}}
	env.Values[siteKey{}] = s

	for name, to := range map[string]*atomic.Value{"COLLECTOR": &s.collector, "MIRROR": &s.mirror} {
		front, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		env.Defer(func() { front.Close() })
		go forward(front, to)
		env.Setenv(name, "https://"+front.Addr().String())
	}

	webhook := httptest.NewServer(s.receiver)
	env.Defer(webhook.Close)
	return os.WriteFile(filepath.Join(env.WorkDir, "webhook.txt"), []byte(webhook.URL), 0o600)
}

// forward passes bytes on unread, so TLS still runs from the verifier to the collector.
func forward(front net.Listener, to *atomic.Value) {
	for {
		in, err := front.Accept()
		if err != nil {
			return
		}
		go func() {
			defer in.Close()
			address, _ := to.Load().(string)
			if address == "" {
				return
			}
			out, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(out, in); out.Close() }()
			_, _ = io.Copy(in, out)
		}()
	}
}

// process is a server that a transcript has started.
type process struct {
	cmd     *exec.Cmd
	log     string // the file that takes its output
	address string
	ended   chan struct{}
}

// loggedURL finds --listen, which is the first address that a server logs.
var loggedURL = regexp.MustCompile(`"url":"https?://([^"/]+)`)

// start runs a server on a free port until it is stopped or the transcript ends.
func start(ts *testscript.TestScript, name, program string, args ...string) *process {
	s := siteOf(ts)
	if s.running(name) {
		ts.Fatalf("%s is running already", name)
	}
	p := &process{log: ts.MkAbs(name + ".log"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	ts.Check(err)
	defer log.Close()
	p.cmd = exec.Command(filepath.Join(s.programs, program), append(args, "--listen", "127.0.0.1:0")...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = ts.MkAbs("."), []string{"AWS_EC2_METADATA_DISABLED=true"}, log, log
	ts.Check(p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.ended) }()
	ts.Defer(func() { _ = p.cmd.Process.Kill(); <-p.ended })
	s.processes[name] = p

	poll(ts, func() error {
		running, said := s.running(name), ts.ReadFile(p.log)
		if !running {
			ts.Fatalf("%s ended at once:\n%s", name, said)
		}
		match := loggedURL.FindStringSubmatch(said)
		if match == nil {
			return fmt.Errorf("%s has not logged where it listens:\n%s", name, said)
		}
		p.address = match[1]
		return nil
	})
	return p
}

func (s *site) running(name string) bool {
	p := s.processes[name]
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// halt PATTERN... ends the servers whose names match, as an operator would.
func halt(ts *testscript.TestScript, _ bool, patterns []string) {
	s := siteOf(ts)
	for _, name := range s.matching(ts, patterns) {
		ts.Check(s.processes[name].cmd.Process.Signal(syscall.SIGTERM))
		poll(ts, func() error {
			if s.running(name) {
				return fmt.Errorf("%s has not stopped", name)
			}
			return nil
		})
	}
	s.listGates(ts)
}

// matching names the running servers that shell patterns match. Each must match one.
func (s *site) matching(ts *testscript.TestScript, patterns []string) (names []string) {
	if len(patterns) == 0 {
		ts.Fatalf("name a server")
	}
	for _, pattern := range patterns {
		before := len(names)
		for name := range s.processes {
			if match, _ := filepath.Match(pattern, name); match && s.running(name) {
				names = append(names, name)
			}
		}
		if len(names) == before {
			ts.Fatalf("no running server matches %s", pattern)
		}
	}
	return names
}

// poll waits until check returns nil. The limit only keeps a failure from hanging.
func poll(ts *testscript.TestScript, check func() error) {
	limit := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(limit) {
			ts.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
