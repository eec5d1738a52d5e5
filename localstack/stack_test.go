//go:build stack

package localstack

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/localstack/server"
)

const retentionDays = 8

// stack is the template, deployed on a LocalStack of its own.
type stack struct {
	*aws.Settings
	owner     testing.TB
	local     server.Server
	name      string
	root      *document.PrivateKey
	tools     string // the folder of the CDK app and the functions to deploy, beneath .tools
	assembly  string // the folder that was last deployed
	template  *template
	functions map[port.Topic]*function
	proxy     proxy

	// These go straight to LocalStack, past every policy.
	admin  sdk.Config
	s3     *s3.Client
	sqs    *sqs.Client
	lambda *lambda.Client
	store  *aws.Stack

	reader *pipeline.Pipeline
	client *service.Client // has the release policy
}

var built sync.Once

func build(t testing.TB) {
	built.Do(func() { server.Make(t, "build", "localstack-tools") })
}

// emptyStack has a name, a proxy and a bootstrapped LocalStack. A message that
// fails there comes again after retrySeconds, and not minutes later as on AWS.
func emptyStack(t testing.TB, retrySeconds int) *stack {
	build(t)
	s := &stack{owner: t, name: "t" + strings.ToLower(rand.Text()[:8]), root: must(document.GenerateKey(document.Ed25519, "root"))(t)}
	s.startProxy(t)
	s.local = server.Start(t, "ROLLCALL_FUNCTION_ENDPOINT="+s.proxy.url, fmt.Sprint("ROLLCALL_RETRY_SECONDS=", retrySeconds))
	s.proxy.change(func() { s.admin = s.local.Config() })
	s.s3 = s3.NewFromConfig(s.admin, func(o *s3.Options) { o.UsePathStyle = true })
	s.sqs, s.lambda = sqs.NewFromConfig(s.admin), lambda.NewFromConfig(s.admin)
	check(t, s.local.Bootstrap(t.Context()))
	t.Cleanup(func() {
		for _, f := range s.functions {
			if errors := f.lines(`"level":"ERROR"`); t.Failed() && len(errors) > 0 {
				t.Logf("%s's last errors:\n%s", f.step, errors[max(0, len(errors)-5):])
			}
		}
	})
	return s
}

// newStack is a production stack that does nothing unless a test tells it to.
func newStack(t testing.TB) *stack {
	s := emptyStack(t, 0)
	s.deploy(t, roomy(1)...)
	s.stopSchedule(t)
	s.debounce(t, "0s")
	return s
}

// roomy is withKeys, and lets all the racers run at once.
func roomy(generations int) []string {
	return append(withKeys(generations), "-verify-concurrency", strconv.Itoa(racers))
}

// withKeys gives the flags for that many generations of the stack's own keys.
func withKeys(generations int) []string {
	n, authorities := strconv.Itoa(generations), "manifest,inventory"
	return []string{
		"-contract-keys", n, "-ledger-keys", n, "-authority-keys", authorities, "-github-signs", authorities,
		"-github-subjects", "repo:acme/agents:environment:production",
	}
}

// runCDK runs cdk deploy. The flags are those of infra/cdk/app, and prevail over the suite's own.
func (s *stack) runCDK(t testing.TB, flags ...string) error {
	out := s.owner.TempDir()
	own := []string{"-stack", s.name, "-root-key", publicKeyFile(t, s.root), "-retention-days", strconv.Itoa(retentionDays)}
	check(t, server.SynthesizeWith(t.Context(), s.tools, out, append(own, flags...)...))
	s.proxy.change(func() { s.assembly, s.proxy.deploying = out, true })
	return s.local.Deploy(t.Context(), out)
}

// tryDeploy also puts in force the policies that the stack then has.
func (s *stack) tryDeploy(t testing.TB, flags ...string) error {
	err := s.runCDK(t, flags...)
	s.template = s.describe(t)
	s.proxy.enforce(s.resolver(t).access())
	return err
}

func publicKeyFile(t testing.TB, key *document.PrivateKey) string {
	return write(t, must(document.Canonical(key.Key().JWK()))(t))
}

// deploy creates or updates the stack, and points the suite at what it then has.
func (s *stack) deploy(t testing.TB, flags ...string) {
	check(t, s.tryDeploy(t, flags...))
	s.functions = map[port.Topic]*function{}
	for _, step := range port.Topics {
		s.functions[step] = s.function(t, string(step))
	}
	s.store = must(aws.Find(t.Context(), s.admin, s.name))(t)
	s.Settings, s.reader = s.store.Settings, pipeline.New(s.store.Backend, s.store.Root, s.store.Settings.LedgerOrigin)
	limited := must(aws.Open(s.proxy.config(releaser), s.Settings))(t)
	s.client = &service.Client{
		Reader: pipeline.New(limited.Backend, limited.Root, s.LedgerOrigin), Transit: limited.Transit, Patience: patience, Poll: poll,
		Send: func(ctx context.Context, e *service.Event) error {
			return limited.Bus.Put(ctx, e.Source, e.Type, e.Detail)
		},
	}
}

// debounce sets how long a run waits for the rest of a burst. An update of the stack undoes it.
func (s *stack) debounce(t testing.TB, wait string) {
	s.functions[port.Materialize].restart(t, "ROLLCALL_DEBOUNCE="+wait)
}

func (s *stack) command(t testing.TB, who string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(must(server.Checkout())(t), "bin", "rollcall"), args...)
	cmd.Env, cmd.Dir = append(s.proxy.env(who), "ROLLCALL_STACK_NAME="+s.name), t.TempDir()
	return cmd
}

// rollcall runs the command line as who, and returns its output if it exits with status.
func (s *stack) rollcall(t testing.TB, who string, status int, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(t, who, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("rollcall %s: got %v, want status %d\n%s%s", args, err, status, stdout, &stderr)
	}
	return stdout
}
