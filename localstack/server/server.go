// Package server runs LocalStack as a local process, with no Docker, and deploys
// the stack on it with the CDK's command line. docs/localstack.md says what
// LocalStack does not judge.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/gofrs/flock"
)

// Where LocalStack puts what is created.
const (
	Region  = "us-east-1"
	Account = "000000000000"
)

const dummy = "test"

// Server is an endpoint that stands in for every AWS service.
type Server struct {
	Endpoint string // such as http://127.0.0.1:40123
	Dir      string // has localstack.log, and the functions' logs under logs
}

// Options says how to run LocalStack.
type Options struct {
	Dir  string   // is emptied first
	Port int      // 0 is any free one
	Env  []string // for the plugins

	// Detached lets it run on after this process, until Stop.
	Detached bool
}

// Launch starts an empty LocalStack on loopback, and returns once it answers.
// Unless it is detached, it ends with ctx or with this process.
func Launch(ctx context.Context, o Options) (Server, error) {
	root, err := Checkout()
	if err != nil {
		return Server{}, err
	}
	// LocalStack inherits the socket, so no other program can take the port meanwhile.
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: o.Port})
	if err != nil {
		return Server{}, err
	}
	s := Server{"http://" + listener.Addr().String(), o.Dir}
	socket, err := listener.File()
	if err := errors.Join(err, listener.Close()); err != nil {
		return s, err
	}
	err = s.spawn(ctx, root, socket, o)
	// With this copy closed, a LocalStack that dies takes the socket with it, and the call below fails.
	if err := errors.Join(err, socket.Close()); err != nil {
		return s, err
	}
	if err := s.ping(ctx); err != nil {
		return s, errors.Join(fmt.Errorf("LocalStack did not start: %w\n%s", err, s.LogTail()), Stop(s.Dir))
	}
	return s, nil
}

func (s Server) spawn(ctx context.Context, root string, socket *os.File, o Options) error {
	temporary := filepath.Join(s.Dir, "tmp")
	if err := errors.Join(os.RemoveAll(s.Dir), os.MkdirAll(temporary, 0o700), os.WriteFile(filepath.Join(s.Dir, "endpoint"), []byte(s.Endpoint), 0o600)); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.Dir, "localstack.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	if o.Detached {
		ctx = context.WithoutCancel(ctx)
	}
	port := s.Endpoint[strings.LastIndex(s.Endpoint, ":")+1:]
	cmd := exec.CommandContext(ctx, Python(root), "-s", "-u", filepath.Join(root, "localstack", "plugins", "launch.py"), port) //nolint:gosec // the checkout's own
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// It gets none of the user's settings or credentials, and keeps all its files in its folder.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir, "TMPDIR=" + temporary, "AWS_EC2_METADATA_DISABLED=true"}, o.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = s.Dir, log, log, []*os.File{socket}
	if !o.Detached {
		cmd.Args = append(cmd.Args, "--attached")
		if _, err := cmd.StdinPipe(); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting LocalStack, which make localstack-python installs: %w", err)
	}
	go cmd.Wait() //nolint:errcheck // it always ends by a signal
	return nil
}

func (s Server) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Endpoint+"/_localstack/health", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return nil
}

// Find returns the LocalStack that is running in dir, and its process id, which is 0 if there is none.
func Find(dir string) (s Server, pid int, err error) {
	// LocalStack holds this lock for as long as it lives.
	lock := flock.New(filepath.Join(dir, "pid"), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); free || errors.Is(err, os.ErrNotExist) {
		return s, 0, lock.Close()
	} else if err != nil {
		return s, 0, err
	}
	text, err := os.ReadFile(lock.Path())
	if err == nil {
		pid, err = strconv.Atoi(string(text))
	}
	endpoint, unread := os.ReadFile(filepath.Join(dir, "endpoint"))
	return Server{string(endpoint), dir}, pid, errors.Join(err, unread)
}

// Stop ends the LocalStack in dir, if one is running, and its functions with it.
func Stop(dir string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		_, pid, err := Find(dir)
		if pid == 0 || err != nil {
			return err
		}
		ending := syscall.SIGTERM
		if time.Now().After(deadline) {
			ending = syscall.SIGKILL // a function exits when it loses its runtime API
		}
		process, err := os.FindProcess(pid)
		if err == nil {
			err = errors.Join(process.Signal(ending), process.Release())
		}
		if err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("ending LocalStack, process %d: %w", pid, err)
		}
	}
}

// LogTail returns the end of LocalStack's log.
func (s Server) LogTail() []byte {
	log, _ := os.ReadFile(filepath.Join(s.Dir, "localstack.log")) // it only adds to another error
	return log[max(0, len(log)-2048):]
}

// Config is for clients in this process. It reads nothing from the environment.
func (s Server) Config() aws.Config {
	return aws.Config{Region: Region, BaseEndpoint: &s.Endpoint, Credentials: credentials.NewStaticCredentialsProvider(dummy, dummy, "")}
}

// Env points another process at the server, and away from the user's own account.
// A variable that has no value is to be unset.
func (s Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ENDPOINT_URL_S3=" + s.Endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_REGION=" + Region, "AWS_DEFAULT_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + dummy, "AWS_SECRET_ACCESS_KEY=" + dummy, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Checkout returns the top of the repository that holds the working directory.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "localstack", "plugins")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("the working directory is not inside the repository"), err)
}

// Python is the interpreter that has LocalStack.
func Python(checkout string) string {
	return filepath.Join(checkout, ".tools", "localstack-python", "bin", "python")
}
