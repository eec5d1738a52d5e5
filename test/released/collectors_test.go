package released_test

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// mirror old|new starts that version's mirror, and sets $OLD_MIRROR or $NEW_MIRROR to its URL.
// $MIRROR leads to the one that started last.
func startMirror(ts *testscript.TestScript, _ bool, args []string) {
	p := start(ts, args[0]+"-mirror", args[0], "mirror", "--tls", "d/tls")
	ts.Setenv(strings.ToUpper(args[0])+"_MIRROR", "https://"+p.address)
	siteOf(ts).mirror.Store(p.address)
}

// collector old|new starts old-collector or new-collector, which asks the gates in
// gates.csv, and has $COLLECTOR lead to it.
func startCollector(ts *testscript.TestScript, _ bool, args []string) {
	p := start(ts, args[0]+"-collector", args[0], "collector", "--tls", "d/tls", "--gates", deployment.AgentID+"=file://gates.csv", "--deadline", "20s")
	siteOf(ts).collector.Store(p.address)
}

var exitStatuses = map[string]string{"PASS": "0", "FAIL": "1", "INSUFFICIENT_DATA": "3", "ERROR": "4"}

// verdict STATUS [JSON] runs today's verify through each collector that is running.
// Each run must end with that verdict and its exit status, and have those members.
// A pass must cover every gate that is running.
func verdict(ts *testscript.TestScript, _ bool, args []string) {
	s := siteOf(ts)
	for _, name := range s.matching(ts, []string{"*-collector"}) {
		ts.Logf("through %s:", name)
		s.collector.Store(s.processes[name].address)
		exits(ts, false, []string{exitStatuses[args[0]], "new", "verify", deployment.AgentID, "--env", deployment.Environment, "--json"})
		has(ts, false, []string{`{"status": "` + args[0] + `"}`})
		if args[0] == "PASS" {
			has(ts, false, []string{`{"checked_instances": ["` + strings.Join(s.runningGates(), `", "`) + `"]}`})
		}
		if len(args) > 1 {
			has(ts, false, args[1:])
		}
	}
}
