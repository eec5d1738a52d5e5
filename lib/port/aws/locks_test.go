package aws_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/port/aws"
	"github.com/rollcall/rollcall/lib/port/aws/awstest"
	"github.com/rollcall/rollcall/lib/port/memory"
)

// locking is a stack that locks for 8 days in COMPLIANCE mode, so its margin is 2 days.
type locking struct {
	*aws.Stack
	*awstest.Fake
	t *testing.T
}

func newLocking(t *testing.T, script ...[]answer) locking {
	s, fake := scripted(t, slices.Concat(script...)...)
	s.Rows, s.Settings.RetentionMode = memory.New(time.Now).Rows, "COMPLIANCE"
	return locking{s, fake, t}
}

func hour(n int) time.Time { return time.Date(2027, 1, 1, n, 0, 0, 0, time.UTC) }

func (l locking) tick(at int) error { return l.ExtendLocks(l.t.Context(), hour(at)) }

var (
	oneCommit     = []answer{versions(version("commits/0"))}
	extended      = []answer{{Call: "PUT"}}
	otherPrefixes = slices.Repeat([]answer{versions()}, 6)
	wholePass     = slices.Concat(oneCommit, extended, otherPrefixes)
)

func TestNothingIsListedUntilLocksAreDue(t *testing.T) {
	l := newLocking(t, wholePass, wholePass)
	for at := 1; at <= 48; at++ {
		must(t, l.tick(at), l.CheckExtension(t.Context(), hour(at)))
	}
	wantText(t, l.Call(1).URL.String()+l.Call(1).Text, "/commits/0?", "retention", "versionId=v1", "COMPLIANCE", "2027-01-11T01:00:00Z")
	wantText(t, l.Call(9).Text, "2027-01-12T01:00:00Z")
	for i, prefix := range []string{"admissions/", "documents/", "contracts/", "roots/", "replay/", "upgrades/"} {
		wantText(t, l.Call(2+i).URL.Query().Get("prefix"), prefix)
	}
	wantFailure(t, l.CheckExtension(t.Context(), hour(51)), "the last pass")
}

func TestADevStackMakesTwoPassesAYear(t *testing.T) {
	l := newLocking(t, wholePass, wholePass)
	l.Settings.RetentionDays, l.Settings.RetentionMode = 1, "GOVERNANCE"
	for at := range 360 * 24 {
		must(t, l.tick(at))
	}
	wantText(t, l.Call(1).Text, "GOVERNANCE", "2027-12-28T00:00:00Z")
}

func TestWhatRecordsRestOnIsWrittenWithTheMargin(t *testing.T) {
	l := newLocking(t, extended, extended, extended)
	before := time.Now().Truncate(time.Second)
	for _, key := range []string{"commits/0", "records/a.json", "ledger/tile/0/000"} {
		must(t, l.Objects.Create(t.Context(), key, []byte("a")))
	}
	until, err := time.Parse(time.RFC3339, l.Call(0).Header.Get("X-Amz-Object-Lock-Retain-Until-Date"))
	if written := until.Add(-10 * 24 * time.Hour); err != nil || written.Before(before) || written.After(time.Now()) {
		t.Errorf("a commit is locked until %s, and not for 10 days: %v", until, err)
	}
	for i, want := range []string{"COMPLIANCE", "", ""} {
		if got := l.Call(i).Header.Get("X-Amz-Object-Lock-Mode"); got != want {
			t.Errorf("%s has the mode %q, want %q", l.Call(i).URL.Path, got, want)
		}
	}
	wantText(t, l.Call(2).URL.Path, "-log/ledger/tile/0/000")
}

func TestALongPassGoesOnWithALaterDate(t *testing.T) {
	full := append(slices.Repeat([]string{version("commits/0")}, 500), truncatedAt("commits/0"))
	l := newLocking(t, []answer{versions(full...)}, slices.Repeat(extended, 500), wholePass)
	const longAfter = 30 * 24 // the date that the pass began with
	must(t, l.tick(0))
	wantFailure(t, l.CheckExtension(t.Context(), hour(longAfter)), "the last pass")
	must(t, l.tick(longAfter))
	wantText(t, l.Call(0).URL.RawQuery, "max-keys=500")
	wantText(t, l.Call(501).URL.RawQuery, "key-marker=commits%2F0", "version-id-marker=v1")
	wantText(t, l.Call(502).Text, "2027-02-10T00:00:00Z")
}

func refused(mode, until string) []answer {
	return []answer{s3Error("PUT", 403, "AccessDenied"), {Call: "HEAD", Header: http.Header{
		"X-Amz-Object-Lock-Mode": {mode}, "X-Amz-Object-Lock-Retain-Until-Date": {until},
	}}}
}

func TestOnlyALongerLockExcusesARefusal(t *testing.T) {
	l := newLocking(t, oneCommit, refused("COMPLIANCE", "2027-01-09T00:00:00Z"), oneCommit, refused("COMPLIANCE", "2030-01-01T00:00:00Z"), otherPrefixes)
	wantFailure(t, l.tick(1), `"commits/0"`)
	must(t, l.tick(1))
}

func TestALockFromADevStackIsExtendedWithNoBypass(t *testing.T) {
	l := newLocking(t, oneCommit, refused("GOVERNANCE", "2027-01-02T00:00:00Z"), extended, otherPrefixes)
	must(t, l.tick(1))
	wantText(t, l.Call(3).Text, "GOVERNANCE", "2027-01-11T01:00:00Z")
	if bypass := l.Call(3).Header.Get("X-Amz-Bypass-Governance-Retention"); bypass != "" {
		t.Errorf("it asked for a bypass: %s", bypass)
	}
}

func TestAChangeOfSettingsStartsAPass(t *testing.T) {
	l := newLocking(t, wholePass, wholePass, wholePass)
	// A stack of format 1 has just finished one, and has since written objects with no margin.
	must(t, l.Rows.Put(t.Context(), port.Row{
		RowKey: port.RowKey{Partition: "locks", Sort: "pass"}, Version: 1,
		Value: []byte(`{"prefix":8,"started":"2027-01-01T00:00:00Z","until":"2027-01-11T00:00:00Z"}`),
	}), l.CheckExtension(t.Context(), hour(1)), l.tick(1))
	l.Settings.RetentionDays = 4
	must(t, l.tick(2))
	wantText(t, l.Call(9).Text, "2027-01-06T02:00:00Z")
	l.Settings.RetentionDays = 40
	must(t, l.tick(3))
	wantText(t, l.Call(17).Text, "2027-02-20T03:00:00Z")
}
