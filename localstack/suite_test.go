//go:build stack

package localstack

import (
	"testing"
)

// TestStack takes one production stack through its life, so the order matters: the last
// scenarios damage it, and the very last judge all the calls that were made.
func TestStack(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"healthy at once", s.healthyAtOnce},
		{"release to query", s.releaseToQuery},
		{"an auditor reads", s.auditorReads},
		{"reindex", s.reindex},
		{"concurrent evidence", s.concurrentEvidence},
		{"an update that adds keys, and their rotation", s.rotation},
		{"updates that the guard refuses", s.guard},
		{"a refused update rolls back", s.refusedUpdate},
		{"authority keys", s.authorityKeys},
		{"four verdicts", s.fourVerdicts},
		{"250 gates", s.manyGates},
		{"replay after a restart", s.replayAfterRestart},
		{"lost replies", s.lostReplies},
		{"killed at a commit", s.killedAtCommit},
		{"triggers", s.triggers},
		{"poison messages", s.poisonMessages},
		{"settling", s.settling},
		{"revocation", s.revocation},
		{"killed or timed out in mid-run", s.endedInMidRun},
		{"schedule", s.schedule},
		{"pruning", s.pruning},
		{"the daily checkpoint", s.dailyCheckpoint},
		{"50 runs race for a JTI", s.race},
		{"recreated replay table", s.recreatedReplayTable},
		{"audit", s.audit},
		{"metrics", s.metrics},
		{"every call is allowed", s.callsAreAllowed},
		{"every right to write is used", s.rightsAreUsed},
		{"policies refuse", s.policiesRefuse},
	} {
		t.Run(scenario.name, scenario.run)
	}
}
