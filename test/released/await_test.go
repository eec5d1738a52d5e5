package released_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rollcall/rollcall/lib/document"
)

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
	if held.State == "ACTIVE" && g.isSidecar() {
		return g.ready()
	}
	return nil
}

var probesURL = regexp.MustCompile(`"url":"(http://[^"/]+)`)

// ready asks the sidecar itself, since after a restart its files are older than it is.
func (g *gate) ready() error {
	log, err := os.ReadFile(g.log)
	if err != nil {
		return err
	}
	match := probesURL.FindSubmatch(log)
	if match == nil {
		return errors.New("it serves no probes")
	}
	response, err := http.Get(string(match[1]) + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers HTTP %d", response.StatusCode)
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
	for line := range strings.Lines(ts.ReadFile(g.log)[g.forgiven:]) {
		if strings.Contains(line, `"msg":"refresh failed"`) {
			return line
		}
	}
	return ""
}

// forgive NAME... waits until those of the gates that run have saved the store's newest
// admission, and has await pass over the refreshes that failed while they had no source.
func forgive(ts *testscript.TestScript, _ bool, names []string) {
	s := siteOf(ts)
	_, newest := newestAdmission(ts)
	for _, name := range names {
		g := s.gates[name]
		poll(ts, func() error {
			if s.running(name) && !strings.Contains(ts.ReadFile(filepath.Join(g.dir, "floor.json")), document.Digest(newest)) {
				return fmt.Errorf("%s does not follow the store; it logged:\n%s", name, ts.ReadFile(g.log))
			}
			return nil
		})
		g.forgiven = len(ts.ReadFile(g.log))
	}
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
