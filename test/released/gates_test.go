package released_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

const objects = ".rollcall/objects"

// gate is a sidecar with an engine, or a program that uses the SDK.
type gate struct {
	*process
	program, release string
	dir              string // its state folder
	held             string // the file that says what its engine, or the program, holds
	forgiven         int    // the length of its log that failure passes over
}

// gate NAME PROGRAM RELEASE [SOURCE] starts a gate whose state folder is NAME, and
// lists it in gates.csv. PROGRAM is old or new for a sidecar, or old-sdk or new-sdk.
// A sidecar's engine outlives it, as in an upgrade of the sidecar alone.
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
	if !g.isSidecar() {
		ts.Check(os.RemoveAll(g.held)) // what an earlier process held says nothing of this one
		flags = append(flags, "--issuer", scaffoldedIssuer(ts))
	} else {
		server := httptest.NewServer(engine(g.held))
		ts.Defer(server.Close)
		flags = slices.Concat([]string{"gate"}, flags, []string{"--report", server.URL + "/loaded", "--engine-interval", "250ms", "--probes", "127.0.0.1:0"})
	}
	g.process = start(ts, name, g.program, flags...)
	s.gates[name] = g
	s.listGates(ts)
}

func (g *gate) isSidecar() bool { return !strings.HasSuffix(g.program, "-sdk") }

// tamper NAME changes what that sidecar's engine holds.
func tamper(ts *testscript.TestScript, _ bool, args []string) {
	writeFile(ts, args[0]+".json", []byte(`{"state": "ALTERED"}`))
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
