package released_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// exits STATUS COMMAND... runs a command that must end with that status, which may
// be a choice, as in 0|3.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if !slices.Contains(strings.Split(args[0], "|"), strconv.Itoa(got)) {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// has JSON|FILE requires the last output to have every member that the argument has,
// with the same value. The output may have more members, and as JSON Lines, more lines
// at its end.
func has(ts *testscript.TestScript, _ bool, args []string) {
	got, want := values(ts, ts.ReadFile("stdout")), wanted(ts, args[0])
	ts.Check(lacks(got[:min(len(got), len(want))], want, "output"))
}

func wanted(ts *testscript.TestScript, arg string) []any {
	if !strings.HasPrefix(arg, "{") {
		arg = ts.ReadFile(arg)
	}
	return values(ts, arg)
}

// values reads one JSON value or more.
func values(ts *testscript.TestScript, text string) (all []any) {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) && len(all) > 0 {
			return all
		} else if err != nil {
			ts.Fatalf("reading JSON: %v", err)
		}
		all = append(all, value)
	}
}

// lacks says what want has and got has not. Lists must be of the same length.
func lacks(got, want any, path string) error {
	var errs []error
	switch want := want.(type) {
	case map[string]any:
		if object, ok := got.(map[string]any); ok {
			for name, member := range want {
				errs = append(errs, lacks(object[name], member, path+"."+name))
			}
			return errors.Join(errs...)
		}
	case []any:
		if list, ok := got.([]any); ok && len(list) == len(want) {
			for i := range want {
				errs = append(errs, lacks(list[i], want[i], fmt.Sprintf("%s[%d]", path, i)))
			}
			return errors.Join(errs...)
		}
	default:
		if got == want {
			return nil
		}
	}
	return fmt.Errorf("%s is %v, want %v", path, got, want)
}

func TestOnlyAddedMembersAreAllowed(t *testing.T) {
	for _, c := range []struct {
		got     string
		allowed bool
	}{
		{`{"a": 1, "list": [{"b": "x"}]}`, true},
		{`{"a": 1, "list": [{"b": "x", "added": 2}], "added": 3}`, true},
		{`{"a": 2, "list": [{"b": "x"}]}`, false},
		{`{"a": {}, "list": [{"b": "x"}]}`, false},
		{`{"a": 1, "list": [{}]}`, false},
		{`{"a": 1, "list": [{"b": "x"}, {"b": "x"}]}`, false},
		{`{"a": 1}`, false},
		{`[]`, false},
	} {
		var got any
		if err := json.Unmarshal([]byte(c.got), &got); err != nil {
			t.Fatal(err)
		}
		err := lacks(got, map[string]any{"a": 1.0, "list": []any{map[string]any{"b": "x"}}}, "")
		if (err == nil) != c.allowed {
			t.Errorf("%s: got %v, want allowed to be %t", c.got, err, c.allowed)
		}
	}
}
