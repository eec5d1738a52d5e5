package released_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/document"
)

const objects = ".rollcall/objects"

// gate is a sidecar with an engine, or a program that uses the SDK.
type gate struct {
	*process
	program, release string
	dir              string // its state folder
	held             string // the file that says what its engine, or the program, holds
}

// gate NAME PROGRAM RELEASE [SOURCE] starts a gate whose state folder is NAME, and
// lists it in gates.csv. PROGRAM is old or new for a sidecar, or old-sdk or new-sdk.
// A sidecar's engine holds whatever is in NAME.json, so writing that file tampers with it.
func startGate(ts *testscript.TestScript, _ bool, args []string) {
	s, name, source := siteOf(ts), args[0], objects
	g := &gate{program: args[1], release: args[2], dir: ts.MkAbs(name), held: ts.MkAbs(name + ".json")}
	if len(args) > 3 {
		source = args[3]
	}
	flags := []string{
		"--agent", deployment.AgentID, "--env", deployment.Environment, "--release", g.release, "--instance", name,
		"--root-key", "root.pub", "--source", source, "--dir", g.dir, "--tls", "d/tls", "--interval", "100ms", "--file", g.held,
	}
	if strings.HasSuffix(g.program, "-sdk") {
		flags = append(flags, "--issuer", scaffoldedIssuer(ts))
	} else {
		server := httptest.NewServer(engine(g.held))
		ts.Defer(server.Close)
		flags = slices.Concat([]string{"gate"}, flags, []string{"--report", server.URL + "/loaded", "--engine-interval", "250ms"})
	}
	g.process = start(ts, name, g.program, flags...)
	s.gates[name] = g
	s.listGates(ts)
}

func scaffoldedIssuer(ts *testscript.TestScript) string {
	match := regexp.MustCompile(`(?m)^readback_issuer: "?([^"\s]+)`).FindStringSubmatch(ts.ReadFile("d/inventory.yaml"))
	if match == nil {
		ts.Fatalf("d/inventory.yaml has no readback_issuer")
	}
	return match[1]
}

// engine is a policy engine that loads its file whenever it is asked what it holds.
type engine string

func (file engine) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	loaded, err := os.ReadFile(string(file))
	if errors.Is(err, fs.ErrNotExist) {
		loaded = []byte("null")
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, `{"loaded": %s, "policy_version": "1"}`, loaded)
}

// listGates writes gates.csv, which stands in for the orchestrator.
func (s *site) listGates(ts *testscript.TestScript) {
	rows := []string{"instance,address,release"}
	for _, name := range s.runningGates() {
		rows = append(rows, name+","+s.gates[name].address+","+s.gates[name].release)
	}
	writeFile(ts, "gates.csv", []byte(strings.Join(rows, "\n")+"\n"))
}

func (s *site) runningGates() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.gates)), func(name string) bool { return !s.running(name) })
}

// await STATE PATTERN... waits until those gates have taken up the store's newest
// admission, and hold their contract in that state. STATE may be a choice, as in A|B.
// It fails once any released gate has been unable to read what the store holds.
//
// ! await requires that failure of each of those gates, and prints what they logged.
func await(ts *testscript.TestScript, negated bool, args []string) {
	s := siteOf(ts)
	_, newest := newestAdmission(ts)
	for _, name := range s.matching(ts, args[1:]) {
		g := s.gates[name]
		if g == nil {
			ts.Fatalf("%s is not a gate", name)
		}
		poll(ts, func() error {
			switch {
			case g.failure(ts) != "":
				return nil
			case negated:
				return fmt.Errorf("%s has read everything", name)
			}
			if err := g.holds(document.Digest(newest), strings.Split(args[0], "|")); err != nil {
				return fmt.Errorf("%s: %w; it logged:\n%s", name, err, ts.ReadFile(g.log))
			}
			return nil
		})
		if negated {
			fmt.Fprint(ts.Stdout(), g.failure(ts))
		}
	}
	// A gate saves an admission before it reads the release's documents, so an earlier
	// await may have returned just ahead of a failure. Every gate's log is read for that reason.
	for name, g := range s.gates {
		if failure := g.failure(ts); failure != "" && !negated {
			ts.Fatalf("the released gate %s cannot follow the store:\n%s", name, failure)
		}
	}
}

func (g *gate) holds(admission string, states []string) error {
	var floor struct {
		Seq       int
		Admission string `json:"admission_sha256"`
	}
	var held struct{ State string }
	for file, value := range map[string]any{filepath.Join(g.dir, "floor.json"): &floor, g.held: &held} {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, value); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	if floor.Admission != admission {
		return fmt.Errorf("it is at admission %d, which is not the newest", floor.Seq)
	}
	if !slices.Contains(states, held.State) {
		return fmt.Errorf("its state is %s, want %s", held.State, strings.Join(states, " or "))
	}
	return nil
}

// failure returns the first line in which a released gate says that it could not
// refresh. A verdict would not show that: the gate goes on with the contract that
// it has, and passes, until its head expires an hour later.
func (g *gate) failure(ts *testscript.TestScript) string {
	if !strings.HasPrefix(g.program, "old") {
		return ""
	}
	for line := range strings.Lines(ts.ReadFile(g.log)) {
		if strings.Contains(line, `"msg":"refresh failed"`) {
			return line
		}
	}
	return ""
}

// newestAdmission reads the store's folder and not its head, which could lag.
func newestAdmission(ts *testscript.TestScript) (path string, data []byte) {
	paths, err := filepath.Glob(filepath.Join(ts.MkAbs(objects), "admissions", deployment.ID(), "[0-9]*"))
	ts.Check(err)
	if len(paths) == 0 {
		ts.Fatalf("the store has no admission")
	}
	path = slices.Max(paths) // the numbers are padded with zeros
	return path, []byte(ts.ReadFile(path))
}
