//go:build stack

package localstack

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/rollcall/rollcall/lib/pipeline"
	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/readback"
)

func fixedJTI(c *readback.Claims) { c.JTI = "the one JTI" }

func (s *stack) replayAfterRestart(t *testing.T) {
	d := s.newSite(t, 3)
	d.claims(fixedJTI)
	d.release()
	for _, f := range s.functions {
		f.restart(t)
	}
	d.verify(readback.Fail, readback.ReasonReplay)
}

// lostReplies applies the nonce's write, the JTIs' and the commit, and drops the first reply to each.
func (s *stack) lostReplies(t *testing.T) {
	d := s.newSite(t, 3).release()
	var lost sync.Map
	s.proxy.intercept(t, func(c *call) bool {
		if c.operation != "dynamodb:TransactWriteItems" && (c.operation != "s3:PutObject" || !strings.HasPrefix(c.key, "commits/")) {
			return false
		}
		_, again := lost.LoadOrStore(string(c.body), true)
		return !again
	})
	since := s.proxy.watch()
	d.verify(readback.Pass, readback.ReasonComplete)
	equal(t, "transactions", len(matching(since(), "dynamodb:TransactWriteItems")), 4)
	equal(t, "commits", len(matching(since(), "s3:PutObject", "commits/")), 2)
}

const racers = 50

// race has fifty processes hold a good readback at once, each with the same JTI.
func (s *stack) race(t *testing.T) {
	d := s.newSite(t, 1).release()
	together := barrier(t, racers)
	d.answers(func(nonce string) []string {
		together()
		return d.Tokens(nonce, fixedJTI)
	})
	for range racers {
		s.send(t, s.Queues[port.Verify], encode(t, pipeline.Request{Deployment: d.Deployment, Trigger: "race"}))
	}
	reasons := map[string]int{}
	for _, r := range d.runs(racers) {
		reasons[r.Reason]++
	}
	equal(t, "the runs' reasons", reasons, map[string]int{readback.ReasonComplete: 1, readback.ReasonReplay: racers - 1})
}

func (s *stack) recreatedReplayTable(t *testing.T) {
	d := s.newSite(t, 1).release()
	tables := dynamodb.NewFromConfig(s.admin)
	must(tables.UpdateTable(t.Context(), &dynamodb.UpdateTableInput{TableName: &s.ReplayTable, DeletionProtectionEnabled: new(false)}))(t)
	must(tables.DeleteTable(t.Context(), &dynamodb.DeleteTableInput{TableName: &s.ReplayTable}))(t)
	d.verify(readback.Error, pipeline.ReasonReplayStore)

	awstest.CreateTable(t, s.admin, s.ReplayTable, "pk")
	for _, process := range []string{"warm", "cold"} {
		if r := d.verify(readback.Error, pipeline.ReasonReplayStore); !strings.Contains(r.Detail, "not the table") {
			t.Errorf("a %s process said %q", process, r.Detail)
		}
		s.functions[port.Verify].restart(t)
	}
	if advice := s.rollcall(t, operator, 1, "doctor"); !bytes.Contains(advice, []byte("rollcall recover")) {
		t.Errorf("doctor did not say how to mend it:\n%s", advice)
	}

	// Whoever may only send events recovers nothing, as policiesRefuse shows.
	_, err := s.reader.Recover(t.Context(), "operator", "recreated")
	check(t, err)
	s.tick(t)
	s.rollcall(t, operator, 0, "recover", "--reason", "a repeat")
	equal(t, "recoveries in the ledger", bytes.Count(s.rollcall(t, auditor, 0, "evidence", "list", "--kind", "recovery", "--json"), []byte("\n")), 1)
	d.verify(readback.Pass, readback.ReasonComplete)
}
