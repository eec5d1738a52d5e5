// Command cmd is make localstack and make localstack-down.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/localstack/server"
)

// stackName differs from make deploy's defaults, so that those deploy beside it.
const stackName = "rollcall-local"

// local is a user's own LocalStack. Its folder has env, the root's keys and, under run, all that LocalStack keeps.
type local struct {
	checkout, dir string
	port          int
}

func main() {
	var l local
	flag.IntVar(&l.port, "port", 0, "the port on loopback; 0 is any free one")
	flag.StringVar(&l.dir, "dir", "", "the stack's folder (default .tools/localstack)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := l.do(ctx, flag.Arg(0))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (l *local) path(name string) string { return filepath.Join(l.dir, name) }

func (l *local) do(ctx context.Context, verb string) (err error) {
	if l.checkout, err = server.Checkout(); err != nil {
		return err
	}
	if l.dir == "" {
		l.dir = filepath.Join(l.checkout, ".tools", "localstack")
	}
	if l.dir, err = filepath.Abs(l.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(l.path("lock"))
	if free, err := lock.TryLock(); !free {
		return errors.Join(errors.New("another make localstack is at work in this checkout; let it finish, or interrupt it"), err)
	}
	defer lock.Close()
	switch verb {
	case "up":
		return l.up(ctx)
	case "down":
		return l.down()
	}
	return fmt.Errorf("want up or down, got %q", verb)
}

func (l *local) down() error {
	_, pid, err := server.Find(l.path("run"))
	if pid == 0 || err != nil {
		return err
	}
	// The env file stays, so that a script that sources it fails, and does not go on with the user's own account.
	if err := server.Stop(l.path("run")); err != nil {
		return err
	}
	fmt.Println("LocalStack has stopped, and its stacks are gone.")
	return nil
}

// up updates the stack if LocalStack is already running.
func (l *local) up(ctx context.Context) error {
	s, pid, err := server.Find(l.path("run"))
	switch {
	case err != nil:
	case pid == 0:
		if s, err = l.create(ctx); err != nil {
			err = errors.Join(err, server.Stop(l.path("run")))
		}
	case l.port != 0 && !strings.HasSuffix(s.Endpoint, fmt.Sprint(":", l.port)):
		err = fmt.Errorf("LocalStack is already running at %s; to move it, run make localstack-down first", s.Endpoint)
	default:
		err = l.deploy(ctx, s)
	}
	if err != nil {
		return err
	}
	fmt.Printf("The stack %s is ready at %s. Its root's key is %s. To use it:\n\n    . %s\n\nmake localstack-down ends it.\n",
		stackName, s.Endpoint, l.path("root.key"), quote(l.path("env")))
	return nil
}

func (l *local) create(ctx context.Context) (server.Server, error) {
	fmt.Println("Starting LocalStack.")
	s, err := server.Launch(ctx, server.Options{Dir: l.path("run"), Port: l.port, Detached: true})
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; choose another LOCALSTACK_PORT, or leave it out", err)
	}
	if err == nil {
		err = s.Bootstrap(ctx)
	}
	if err == nil {
		err = l.deploy(ctx, s)
	}
	return s, err
}

func (l *local) deploy(ctx context.Context, s server.Server) error {
	fmt.Println("Deploying the production template.")
	// The key is kept from one start to the next, so that what was signed with it can be submitted again.
	if _, err := os.Stat(l.path("root.key")); err != nil {
		keygen := exec.CommandContext(ctx, filepath.Join(l.checkout, "bin", "rollcall"), "keygen", "root") //nolint:gosec // the checkout's own
		keygen.Dir, keygen.Stderr = l.dir, os.Stderr
		if err := keygen.Run(); err != nil {
			return fmt.Errorf("making the root's key: %w", err)
		}
	}
	out := filepath.Join(s.Dir, "cdk.out")
	if err := server.Synthesize(ctx, out, "-stack", stackName, "-root-key", l.path("root.pub"), "-retention-days", "1"); err != nil {
		return err
	}
	if err := s.Deploy(ctx, out); err != nil {
		return err
	}
	stack, err := aws.Find(ctx, s.Config(), stackName)
	if err != nil {
		return err
	}
	return os.WriteFile(l.path("env"), []byte(l.script(s, stack.Settings.EvidenceBucket)), 0o600)
}

func (l *local) script(s server.Server, bucket string) string {
	lines := []string{"# Source this in a shell, to point rollcall and make deploy at LocalStack."}
	for _, variable := range append(s.CDKEnv(), "ROLLCALL_STACK_NAME="+stackName, "ROLLCALL_LOCALSTACK="+l.dir, "ROLLCALL_LOCALSTACK_BUCKET="+bucket) {
		if name, value, _ := strings.Cut(variable, "="); value == "" {
			lines = append(lines, "unset "+name)
		} else {
			lines = append(lines, "export "+name+"="+quote(value))
		}
	}
	lines = append(lines, "export PATH="+quote(filepath.Join(l.checkout, "bin"))+`:"$PATH"`)
	return strings.Join(lines, "\n") + "\n"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
