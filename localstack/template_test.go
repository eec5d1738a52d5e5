//go:build stack

package localstack

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// template is a synthesized CloudFormation template.
type template struct {
	Resources map[string]resource
	Outputs   map[string]struct{ Value any }
}

type resource struct {
	Type       string
	Properties map[string]any
}

// program is where a built program is kept, so that go build can skip what is up to date.
func program(t testing.TB, name string) string {
	return must(filepath.Abs(filepath.Join("..", ".tools", "stack", name)))(t)
}

func build(t testing.TB) {
	builds := [][]string{
		{"-C", "../infra/cdk", "build", "-buildvcs=false", "-o", program(t, "../cdk-app"), "./app"},
		{"build", "-buildvcs=false", "-o", program(t, "rollcall"), "../cmd/rollcall"},
	}
	for _, step := range port.Topics {
		builds = append(builds, []string{"build", "-buildvcs=false", "-tags", "lambda.norpc", "-o", program(t, string(step)+"/bootstrap"), "../functions/" + string(step)})
	}
	for _, args := range builds {
		run(t, exec.Command("go", args...))
	}
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

func (s *stack) synthesize(t testing.TB, settings ...string) *template {
	out := t.TempDir()
	cmd := exec.Command(program(t, "../cdk-app"), "-stack", s.name, "-out", out, "-functions", program(t, "."),
		"-root-key", write(t, must(document.Canonical(s.root.Key().JWK()))(t)),
		"-retention-days", strconv.Itoa(retentionDays))
	cmd.Args = append(cmd.Args, settings...)
	cmd.Env = append(os.Environ(), "CDK_VALIDATION=false") // it is slow, and the construct's tests run it
	run(t, cmd)
	return decode[*template](t, must(os.ReadFile(filepath.Join(out, s.name+".template.json")))(t))
}

// created is what the intrinsic functions give for a resource.
type created struct{ ref, arn string }

// resolver evaluates a template, creating each resource when it is first named.
type resolver struct {
	*stack
	t testing.TB
	*template
}

func (r resolver) get(id string) created {
	if _, exists := r.created[id]; !exists {
		r.created[id] = r.create(id)
	}
	return r.created[id]
}

func (r resolver) resolve(value any) any {
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = r.resolve(item)
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for name, member := range v {
			if name == "Ref" || strings.HasPrefix(name, "Fn::") {
				return r.intrinsic(name, r.resolve(member))
			}
			object[name] = r.resolve(member)
		}
		return object
	default:
		return value
	}
}

func (r resolver) intrinsic(name string, argument any) string {
	switch name {
	case "Ref":
		return r.get(convert[string](r.t, argument)).ref
	case "Fn::GetAtt":
		return r.get(convert[[]string](r.t, argument)[0]).arn
	case "Fn::Join":
		parts := convert[[]any](r.t, argument)
		return strings.Join(convert[[]string](r.t, parts[1]), convert[string](r.t, parts[0]))
	}
	r.t.Fatalf("the suite cannot evaluate %s", name)
	return ""
}

// properties resolves a resource into a T, less the code's location in an account.
func properties[T any](r resolver, id string) T {
	wanted := maps.Clone(r.Resources[id].Properties)
	delete(wanted, "Code")
	return convert[T](r.t, r.resolve(wanted))
}

// each returns the resolved properties of every resource of a type, by logical id.
func each[T any](r resolver, kind string) map[string]T {
	found := map[string]T{}
	for id, resource := range r.Resources {
		if resource.Type == kind {
			found[id] = properties[T](r, id)
		}
	}
	return found
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.2000s", err, text)
	}
	return value
}

func encode(t testing.TB, value any) []byte { return must(json.Marshal(value))(t) }

func convert[T any](t testing.TB, value any) T { return decode[T](t, encode(t, value)) }

func write(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}
