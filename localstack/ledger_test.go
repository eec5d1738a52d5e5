//go:build stack

package localstack

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/rollcall/rollcall/lib/audit"
	"github.com/rollcall/rollcall/lib/challenge/challengetest"
	"github.com/rollcall/rollcall/lib/port"
)

// concurrentEvidence holds two invocations until both are about to write the same commit.
func (s *stack) concurrentEvidence(t *testing.T) {
	d := s.newSite(t, 1).release()
	var arrived atomic.Int64
	together := barrier(t, 2)
	s.proxy.intercept(t, func(c *call) bool {
		if c.operation == "s3:PutObject" && strings.HasPrefix(c.key, "commits/") {
			arrived.Add(1)
			together()
		}
		return false
	})
	since := s.proxy.watch()
	d.trigger()
	eventually(t, "the first commit", func() bool { return arrived.Load() > 0 })
	d.trigger()
	equal(t, "runs", len(d.runs(2)), 2)

	var answers []int
	for _, c := range matching(since(), "s3:PutObject", "commits/") {
		answers = append(answers, c.status)
	}
	if !slices.Contains(answers, http.StatusPreconditionFailed) {
		t.Errorf("no commit lost the race: %v", answers)
	}
	s.rollcall(t, auditor, 0, "audit")
}

// audit first checks all that the suite has logged. The bucket's policy denies
// the damage that follows, so it takes someone who has removed the policy.
func (s *stack) audit(t *testing.T) {
	s.wantNoDeadLetters(t)
	s.rollcall(t, auditor, 0, "audit")

	records := matching(s.proxy.all(), "s3:PutObject", "records/")
	hidden, rewritten := records[0], records[len(records)-1]
	must(s.s3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &s.EvidenceBucket, Key: &hidden.key}))(t)
	// Even the same bytes are reported, which no digest would show.
	must(s.s3.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: &s.EvidenceBucket, Key: &rewritten.key, Body: bytes.NewReader(rewritten.body), ChecksumAlgorithm: s3types.ChecksumAlgorithmSha256,
	}))(t)
	var places []string
	for _, fault := range decode[audit.Report](t, s.rollcall(t, auditor, 1, "audit", "--json")).Faults {
		if strings.Contains(fault.What, "later versions or delete markers") {
			places = append(places, fault.Where)
		}
	}
	equal(t, "the faults", slices.Sorted(slices.Values(places)), slices.Sorted(slices.Values([]string{hidden.key, rewritten.key})))
}

// metrics checks that the alarms watch what the functions really write.
func (s *stack) metrics(t *testing.T) {
	alarms := string(encode(t, each[any](s.resolver(t), "AWS::CloudWatch::Alarm")))
	for _, name := range []string{"Fail", "Error", "Drift", "Ticks"} {
		written := s.functions[port.Evidence].lines(`"_aws"`, `"Namespace":"rollcall"`, `"Name":"`+name+`"`, `"`+name+`":1`, `"Stack":"`+s.LedgerOrigin+`"`)
		if len(written) == 0 || !strings.Contains(alarms, `"MetricName":"`+name+`"`) || !strings.Contains(alarms, `"Value":"`+s.LedgerOrigin+`"`) {
			t.Errorf("%s was written %d times, or no alarm watches it", name, len(written))
		}
	}
	for _, f := range s.functions {
		equal(t, f.step+"'s log lines with a credential", len(f.lines(challengetest.Bearer))+len(f.lines("PRIVATE KEY")), 0)
	}
}
