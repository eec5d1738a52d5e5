//go:build stack

package localstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/go-json-experiment/json"
)

// function is one of the stack's, as Lambda has it.
type function struct {
	stack      *stack
	step, name string
}

func (s *stack) function(t testing.TB, step string) *function {
	return &function{s, step, s.template.ids[s.template.only(t, "AWS::Lambda::Function", capitalized(step))]}
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// lines returns the lines of its log that hold all the parts.
func (f *function) lines(parts ...string) []string {
	log, err := os.ReadFile(filepath.Join(f.stack.local.Dir, "logs", f.name+".log"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		f.stack.owner.Error(err)
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(log))), func(line string) bool { return !holdsAll(line, parts...) })
}

// running returns the processes that are at work on an event that holds all the parts.
func (f *function) running(t testing.TB, parts ...string) []int {
	pids := map[string]int{}
	for _, line := range f.lines(" RequestId: ") {
		// START RequestId: ID Pid: N Event: ..., and END RequestId: ID
		if fields := strings.SplitN(line, " ", 6); fields[0] == "END" {
			delete(pids, fields[2])
		} else if fields[0] == "START" && holdsAll(line, parts...) {
			pids[fields[2]] = must(strconv.Atoi(fields[4]))(t)
		}
	}
	return slices.Collect(maps.Values(pids))
}

// signal sends one to each of those processes.
func (f *function) signal(t testing.TB, signal syscall.Signal, parts ...string) {
	running := f.running(t, parts...)
	if len(running) == 0 {
		t.Errorf("%s is not at work on %q", f.step, parts)
	}
	for _, pid := range running {
		if err := syscall.Kill(pid, signal); err != nil {
			t.Error(err)
		}
	}
}

// configure updates the function, after which every invocation has a new process.
func (f *function) configure(t testing.TB, edit func(*lambda.UpdateFunctionConfigurationInput)) {
	current := func() *lambda.GetFunctionConfigurationOutput {
		return must(f.stack.lambda.GetFunctionConfiguration(t.Context(), &lambda.GetFunctionConfigurationInput{FunctionName: &f.name}))(t)
	}
	update := &lambda.UpdateFunctionConfigurationInput{FunctionName: &f.name, Environment: &types.Environment{Variables: current().Environment.Variables}}
	edit(update)
	must(f.stack.lambda.UpdateFunctionConfiguration(t.Context(), update))(t)
	eventually(t, f.step+"'s update", func() bool { return current().LastUpdateStatus == types.LastUpdateStatusSuccessful })
}

// restart ends every process, and gives the next ones more variables.
func (f *function) restart(t testing.TB, env ...string) {
	f.configure(t, func(update *lambda.UpdateFunctionConfigurationInput) {
		for _, variable := range env {
			name, value, _ := strings.Cut(variable, "=")
			update.Environment.Variables[name] = value
		}
	})
}

// invoke calls it directly, as only an administrator may.
func (f *function) invoke(ctx context.Context, event any) error {
	payload, err := json.Marshal(event)
	if err != nil {
		return err
	}
	result, err := f.stack.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: &f.name, Payload: payload})
	if err == nil && result.FunctionError != nil {
		err = fmt.Errorf("%s: %s", f.step, result.Payload)
	}
	return err
}

// setMapping enables or disables what hands the function its queue's messages.
func (f *function) setMapping(t testing.TB, enabled bool) {
	s := f.stack
	id := s.template.ids[s.template.only(t, "AWS::Lambda::EventSourceMapping", capitalized(f.step))]
	must(s.lambda.UpdateEventSourceMapping(t.Context(), &lambda.UpdateEventSourceMappingInput{UUID: &id, Enabled: &enabled}))(t)
	want := map[bool]string{true: "Enabled", false: "Disabled"}[enabled]
	eventually(t, f.step+"'s mapping to be "+want, func() bool {
		return *must(s.lambda.GetEventSourceMapping(t.Context(), &lambda.GetEventSourceMappingInput{UUID: &id}))(t).State == want
	})
}
