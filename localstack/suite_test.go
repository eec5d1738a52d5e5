//go:build stack

package localstack

import (
	"testing"
)

// TestStack takes one stack through its life, so the order matters: the last
// scenarios damage it, and the very last judge all the calls that were made.
func TestStack(t *testing.T) {
	s := newStack(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"release to query", s.releaseToQuery},
		{"an auditor reads", s.auditorReads},
		{"reindex", s.reindex},
		{"concurrent evidence", s.concurrentEvidence},
		{"rotation", s.rotation},
		{"updates that the guard refuses", s.guard},
		{"authority keys", s.authorityKeys},
		{"four verdicts", s.fourVerdicts},
		{"250 gates", s.manyGates},
		{"replay after a restart", s.replayAfterRestart},
		{"lost replies", s.lostReplies},
		{"triggers", s.triggers},
		{"poison messages", s.poisonMessages},
		{"settling", s.settling},
		{"revocation", s.revocation},
		{"schedule", s.schedule},
		{"50 runs race for a JTI", s.race},
		{"recreated replay table", s.recreatedReplayTable},
		{"audit", s.audit},
		{"a dev stack's teardown", s.teardown},
		{"metrics", s.metrics},
		{"every call is allowed", s.callsAreAllowed},
		{"every right to write is used", s.rightsAreUsed},
		{"policies refuse", s.policiesRefuse},
	} {
		t.Run(scenario.name, scenario.run)
	}
	for _, f := range s.functions {
		if t.Failed() {
			t.Logf("%s's errors:\n%s", f.name, f.lines(`"level":"ERROR"`))
		}
	}
}
