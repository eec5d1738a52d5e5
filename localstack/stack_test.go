//go:build stack

package localstack

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/service"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
	"github.com/rollcall/rollcall/localstack/moto"
)

const retentionDays = 8

// stack is the template, deployed on a stand-in.
type stack struct {
	*aws.Settings
	owner         testing.TB
	name, account string
	root          *document.PrivateKey
	template      *template
	created       map[string]created
	queues        map[string]string // URLs by ARN
	rules         map[string]rule
	functions     map[port.Topic]*function
	proxy         proxy

	// These go straight to the endpoint, past every policy.
	admin sdk.Config
	s3    *s3.Client
	sqs   *sqs.Client
	store *aws.Stack

	reader *pipeline.Pipeline
	client *service.Client // has the release policy
}

func newStack(t testing.TB) *stack {
	build(t)
	server := moto.Server{Endpoint: os.Getenv("ROLLCALL_TEST_ENDPOINT")}
	if server.Endpoint == "" {
		server = moto.Start(t)
	}
	s := emptyStack(t, server)
	s.deploy(t, 1)
	s.start(t)

	var pumps sync.WaitGroup
	for _, m := range each[mapping](s.resolver(t), "AWS::Lambda::EventSourceMapping") {
		f, queue := s.functions[stepOf(m.FunctionName)], s.queues[m.EventSourceArn]
		pumps.Go(func() {
			if err := s.pump(t.Context(), m, f, queue); t.Context().Err() == nil {
				t.Errorf("%s's queue: %v", f.name, err)
			}
			f.restart()
		})
	}
	t.Cleanup(pumps.Wait)
	return s
}

// emptyStack has a name and a proxy, and no resources yet.
func emptyStack(t testing.TB, server moto.Server) *stack {
	s := &stack{
		owner: t, name: "t" + strings.ToLower(rand.Text()[:8]), root: must(document.GenerateKey(document.Ed25519, "root"))(t),
		queues: map[string]string{}, functions: map[port.Topic]*function{}, admin: server.Config(),
	}
	s.s3, s.sqs = s3.NewFromConfig(s.admin, func(o *s3.Options) { o.UsePathStyle = true }), sqs.NewFromConfig(s.admin)
	s.account = *must(sts.NewFromConfig(s.admin).GetCallerIdentity(t.Context(), nil))(t).Account
	s.created = map[string]created{
		"AWS::Partition": {ref: "aws"}, "AWS::Region": {ref: moto.Region}, "AWS::AccountId": {ref: s.account},
		"AWS::StackId": {ref: s.arn("cloudformation", "stack/"+s.name)},
	}
	s.startProxy(t, server.Endpoint)
	return s
}

func (s *stack) resolver(t testing.TB) resolver { return resolver{s, t, s.template} }

// stepOf takes a function's logical id, which ends in eight digits of a hash.
func stepOf(id string) port.Topic { return port.Topic(nameBefore(id[len(id)-8:], id)) }

// deploy creates what a template with that many generations of keys adds.
func (s *stack) deploy(t testing.TB, generations int) {
	update := s.template != nil
	n, authorities := strconv.Itoa(generations), "manifest,inventory"
	s.template = s.synthesize(t, "-contract-keys", n, "-ledger-keys", n,
		"-authority-keys", authorities, "-github-signs", authorities, "-github-subjects", "repo:acme/agents:environment:production")
	r := s.resolver(t)
	s.rules = each[rule](r, "AWS::Events::Rule")
	for id := range s.rules {
		r.get(id)
	}
	r.publishOutputs(update)
	access := r.access()
	s.proxy.change(func() { s.proxy.access = access })

	type lambda struct {
		Timeout     int
		Environment struct{ Variables map[string]string }
	}
	for id, p := range each[lambda](r, "AWS::Lambda::Function") {
		step := stepOf(id)
		if !slices.Contains(port.Topics, step) {
			continue // a custom resource's
		}
		if !update {
			s.functions[step] = &function{name: string(step), timeout: time.Duration(p.Timeout) * time.Second}
		}
		env := append(s.proxy.env(string(step)), "ROLLCALL_DEBOUNCE=0s")
		for name, value := range p.Environment.Variables {
			env = append(env, name+"="+value)
		}
		s.functions[step].restart(env...)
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

func (s *stack) command(t testing.TB, who string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program(t, "rollcall"), append([]string{"--stack", s.name}, args...)...)
	cmd.Env, cmd.Dir = s.proxy.env(who), t.TempDir()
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

const (
	patience = 2 * time.Minute
	poll     = 150 * time.Millisecond
)

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(poll) {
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
