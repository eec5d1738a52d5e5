//go:build evaltools

// Package evaltools_test runs the real evaluation tools on scripted models, and
// holds what rollcall reads from their files to what the tools themselves said.
// make test-eval-tools runs it. The scripts in runs make the files and the figures.
package evaltools_test

import (
	"errors"
	"flag"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const checkout = "../.."

var only = flag.String("only", "", "run just this tool")

// switches are each tool's settings that turn off its telemetry, update checks and hosted services.
var switches = map[string][]string{
	"promptfoo": {
		"PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_DISABLE_SHARING=1",
		"PROMPTFOO_DISABLE_REMOTE_GENERATION=true",
	},
	"deepeval":   {"DEEPEVAL_TELEMETRY_OPT_OUT=1", "DEEPEVAL_UPDATE_WARNING_OPT_IN=0", "DEEPEVAL_DISABLE_DOTENV=1"},
	"ragas":      {"RAGAS_DO_NOT_TRACK=true", "LANGSMITH_TRACING=false"},
	"garak":      nil,
	"inspect":    nil,
	"codecarbon": nil,
}

func TestTools(t *testing.T) {
	rollcall, err := exec.LookPath("rollcall")
	if err != nil {
		t.Fatalf("run this test with make test-eval-tools: %v", err)
	}
	tools := slices.Sorted(maps.Keys(switches))
	if slices.Contains(tools, *only) {
		tools = []string{*only}
	} else if *only != "" {
		t.Fatalf("there is no tool %q; want one of %s", *only, strings.Join(tools, ", "))
	}
	for _, tool := range tools {
		t.Run(tool, func(t *testing.T) {
			out := output{rollcall: rollcall, dir: runTool(t, tool)}
			for _, want := range readFigures(t, out.dir) {
				t.Run(want.Name, func(t *testing.T) { out.compare(t, want) })
			}
		})
	}
}

// runTool installs a tool and runs its script. It returns the folder that the script
// wrote to, which is kept until the next run so that a failure can be looked into.
func runTool(t *testing.T, tool string) string {
	installs, scripts := absolute(t, checkout, ".tools", "evaltools"), absolute(t, "runs")
	if said, err := exec.CommandContext(t.Context(), "./install", installs, tool).CombinedOutput(); err != nil {
		t.Fatalf("installing %s: %v\n%s", tool, err, said)
	}
	dir := absolute(t, checkout, ".tools", "test-eval-tools", tool)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o750)); err != nil {
		t.Fatal(err)
	}

	script := exec.CommandContext(t.Context(), filepath.Join(installs, tool, "bin", "python"), filepath.Join(scripts, tool+"_runs.py"))
	script.Dir = dir
	script.Env = append(offline(t), switches[tool]...)
	script.Env = append(script.Env,
		"PATH="+installs+"/npm/node_modules/.bin:"+installs+"/node/bin:"+os.Getenv("PATH"),
		"PYTHONPATH="+scripts, "PYTHONPYCACHEPREFIX="+filepath.Join(installs, "pycache"))
	said, err := script.CombinedOutput()
	log := dir + ".log"
	if err := errors.Join(err, os.WriteFile(log, said, 0o600)); err != nil {
		t.Fatalf("running %s: %v\n%s ends:\n%s", tool, err, log, said[max(0, len(said)-4096):])
	}
	return dir
}

// offline is an environment with none of the user's keys or settings, whose proxy
// refuses every request. The switches alone are not enough: promptfoo reports that
// its telemetry is off.
func offline(t *testing.T) []string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This test is offline.", http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	env := []string{
		"HOME=" + t.TempDir(), "PYTHONUTF8=1", "TZ=UTC", "CI=true",
		"AWS_EC2_METADATA_DISABLED=true", "METADATA_SERVER_DETECTION=none", "HF_HUB_OFFLINE=1", "NODE_USE_ENV_PROXY=1",
	}
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
		env = append(env, name+"="+proxy.URL, strings.ToUpper(name)+"="+proxy.URL)
	}
	return env
}

func absolute(t *testing.T, parts ...string) string {
	path, err := filepath.Abs(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return path
}
