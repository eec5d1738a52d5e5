package aws_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/embedded"
	"github.com/rollcall/rollcall/lib/port/memory"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// locking returns a tick, that many hours after the objects were written. The retention is 8 days.
func locking(t *testing.T, script ...[]answer) (func(hours float64) error, *awstest.Fake) {
	s, fake := scripted(t, slices.Concat(script...)...)
	store := trusttest.Must(embedded.Init(t.TempDir(), trusttest.Must(document.GenerateKey(document.P256, ""))(t).Key()))(t)
	t.Cleanup(func() { must(t, store.Close()) })
	s.Rows = store.Rows
	return func(hours float64) error {
		return s.ExtendLocks(t.Context(), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(hours*float64(time.Hour))))
	}, fake
}

var (
	oneCommit     = []answer{versions(version("commits/0"))}
	extended      = []answer{{Call: "PUT"}}
	otherPrefixes = slices.Repeat([]answer{versions()}, 7)
)

func TestLocksAreExtendedWhenDue(t *testing.T) {
	tick, fake := locking(t,
		oneCommit, extended, otherPrefixes, // the first pass, and then nothing for an hour
		oneCommit, otherPrefixes, // the second, which finds nothing new
		oneCommit, extended, otherPrefixes) // with half the margin gone
	must(t, tick(1), tick(1.5), tick(24), tick(26))
	wantText(t, fake.Call(1).URL.String()+fake.Call(1).Text, "/commits/0?", "retention", "versionId=v1", "GOVERNANCE", "2027-01-11T01:00:00Z")
	wantText(t, fake.Call(18).Text, "2027-01-12T02:00:00Z")
	for i, prefix := range []string{"ledger/tile/", "admissions/", "documents/", "contracts/", "roots/", "replay/", "upgrades/"} {
		wantText(t, fake.Call(2+i).URL.Query().Get("prefix"), prefix)
	}
}

func TestATickExtendsABoundedNumber(t *testing.T) {
	full := append(slices.Repeat([]string{version("commits/0")}, 500), truncatedAt("commits/0"))
	tick, fake := locking(t, []answer{versions(full...)}, slices.Repeat(extended, 500), []answer{versions()}, otherPrefixes)
	must(t, tick(1), tick(1.1))
	wantText(t, fake.Call(0).URL.RawQuery, "max-keys=500")
	wantText(t, fake.Call(501).URL.RawQuery, "key-marker=commits%2F0", "version-id-marker=v1")
}

func TestOnlyALongerLockExcusesARefusal(t *testing.T) {
	refused := func(until string) []answer {
		return []answer{s3Error("PUT", 403, "AccessDenied"), {Call: "HEAD", Header: http.Header{"X-Amz-Object-Lock-Retain-Until-Date": {until}}}}
	}
	tick, _ := locking(t, oneCommit, refused("2027-01-09T00:00:00Z"), oneCommit, refused("2030-01-01T00:00:00Z"), otherPrefixes)
	wantFailure(t, tick(1), `"commits/0"`)
	must(t, tick(1))
}

// The stack's role may set no lock beyond a quarter more than the retention.
func TestLocksFollowALoweredRetention(t *testing.T) {
	s, fake := scripted(t, slices.Concat(oneCommit, extended, otherPrefixes, oneCommit, extended, otherPrefixes)...)
	s.Rows = memory.New(time.Now).Rows
	start := time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	must(t, s.ExtendLocks(t.Context(), start))
	s.Settings.RetentionDays = 4
	must(t, s.ExtendLocks(t.Context(), start.Add(time.Hour)))
	wantText(t, fake.Call(10).Text, "2027-01-06T02:00:00Z")
}
