//go:build stack

package localstack

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rollcall/rollcall/lib/readback"
)

// BenchmarkBilled counts what AWS would bill, for the cost table in docs/aws.md.
// It reports no time, since that would be the stand-in's.
func BenchmarkBilled(b *testing.B) {
	s := newStack(b)
	invocations := func() (n int) {
		for _, f := range s.functions {
			n += len(f.lines("START RequestId"))
		}
		return n
	}
	count := func(b *testing.B, do func()) {
		since, before := s.proxy.watch(), invocations()
		for b.Loop() {
			do()
		}
		for unit, total := range billed(b, since()) {
			b.ReportMetric(total/float64(b.N), unit+"/op")
		}
		b.ReportMetric(float64(invocations()-before)/float64(b.N), "invocations/op")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("tick", func(b *testing.B) {
		s.newSite(b, 1).release()
		s.tick(b) // the first also audits, and keeps the day's checkpoint
		count(b, func() { s.tick(b) })
	})
	for _, gates := range []int{3, 10, 1000} {
		b.Run(fmt.Sprint("gates=", gates), func(b *testing.B) {
			d := s.newSite(b, gates).release()
			count(b, func() { d.verify(readback.Pass, readback.ReasonComplete) })
		})
	}
}

// billed takes an item's size from its JSON, which is a little more than DynamoDB's.
func billed(t testing.TB, calls []*call) map[string]float64 {
	units := map[string]float64{}
	for _, c := range calls {
		service, action, _ := strings.Cut(c.operation, ":")
		items := float64(len(c.requests))
		writeUnits := items * math.Ceil(float64(len(c.body))/items/1024)
		switch {
		case c.who == releaser:
		case action == "ListBucketVersions": // a bucket that is 15 minutes old confirms no absence by listing
		case action == "PutObject" && strings.Contains(c.requests[0].resource, "evidencebucket"):
			units["s3-writes"]++
			units["locked-bytes"] += float64(len(c.body))
		case action == "DeleteObject": // it is free
		case service == "s3" && strings.HasPrefix(action, "Get"):
			units["s3-reads"]++
		case service == "s3":
			units["s3-writes"]++ // a list costs the same
		case action == "TransactWriteItems":
			units["write-units"] += 2 * writeUnits
		case action == "PutItem" || action == "BatchWriteItem" || action == "DeleteItem":
			units["write-units"] += writeUnits
		case action == "BatchGetItem":
			for _, table := range decode[struct {
				RequestItems map[string]struct{ Keys []any }
			}](t, c.body).RequestItems {
				units["read-units"] += float64(len(table.Keys))
			}
		case action == "Query":
			units["read-units"] += math.Ceil(float64(c.replyBytes) / 4096)
		default:
			units[c.operation]++
		}
	}
	return units
}
