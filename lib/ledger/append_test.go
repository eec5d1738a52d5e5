package ledger

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

func TestStoredFormat(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.equal("the empty checkpoint", strings.Split(string(f.read(checkpointKey)), "\n")[:4],
		[]string{f.origin, "0", "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=", ""})
	f.checkLog(0)

	f.add(entry(0))
	leaf := `{"agent_id":"support","attempt_id":"00000000-0000-7000-8000-000000000000","environment":"prod","kind":"verification",` +
		`"logged_at":"2027-01-31T09:00:00Z","prev":"","record_sha256":"` + document.Digest(record) +
		`","seq":1,"status":"PASS","time":"2027-01-31T09:00:00Z"}`
	f.equal("the bundle", f.read("ledger/tile/entries/000.p/1"), append([]byte{byte(len(leaf) >> 8), byte(len(leaf))}, leaf...))
	f.equal("the commit", string(f.read("commits/0000000000000000000")),
		`{"root":"`+f.checkpoint().Root.String()+`","schema_version":"rollcall.commit.v1","size":1,"start":0}`+"\n"+leaf+"\n")
	f.equal("the next prev", f.add(entry(4))[0].Prev, document.Digest([]byte("\x00"+leaf)))
	f.audit(2)
}

// Bytes lists the members itself, so it must miss none and spell each as others do.
func TestALeafIsCanonical(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		leaf := rapid.Make[Leaf]().Draw(t, "leaf")
		leaf.Seq, leaf.Admission = leaf.Seq%document.MaxInteger, leaf.Admission%document.MaxInteger
		got := must(leaf.Bytes())
		if want := must(document.Canonical(leaf)); string(got) != string(want) || document.CheckCanonical(got) != nil {
			t.Fatalf("got %s; want %s", got, want)
		}
	})
}

func TestAnAttemptFarFromItsSlotsFirstIsLoggedOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 300)
	late := entry(300)
	late.AttemptID = strings.Replace(attemptID(0), "8000", "9000", 1)
	first := f.add(late)
	f.add(entries(301, 600)...)
	f.equal("the leaf", f.add(late), first)
	f.deleteRow(attemptColumn.key(1))
	f.equal("the leaf, without its column", f.add(late), first)
	must(f.Reindex(f.ctx))
	f.checkLog(600)
}

func TestTileBoundaries(t *testing.T) {
	t.Parallel()
	for _, sizes := range [][]int{{1, 2, 255, 256, 257}, {256, 512, 513}, {257}, {255, 770}} {
		t.Run(fmt.Sprint(sizes), func(t *testing.T) {
			t.Parallel()
			newFixture(t, sizes...).checkLog(sizes[len(sizes)-1])
		})
	}
}

func TestFirstEntryOfAnAttemptWins(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 300)
	rival := func(n int) Entry {
		e := entry(n + 1)
		e.AttemptID = entry(n).AttemptID
		return e
	}
	got := f.add(rival(7), entry(300), rival(300), rival(299), entry(301))
	before := f.read(checkpointKey)
	again := f.add(rival(301))
	f.equal("the checkpoint after nothing new", f.read(checkpointKey), before)
	all := f.checkLog(302)
	f.equal("leaves", append(got, again...), []Leaf{all[7], all[300], all[300], all[299], all[301], all[301]})
	f.equal("the winner", all[300].Entry, entry(300))
}

func TestLoggedAtNeverFalls(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for n, step := range []struct {
		now        int
		time, want document.Time
	}{
		{5, "2027-01-31T09:00:00Z", "2027-01-31T09:00:05Z"},
		{1, "2027-01-31T09:00:02Z", "2027-01-31T09:00:05Z"},
		{6, "2027-01-31 10:00:07.0001+01:00", "2027-01-31T09:00:07.001Z"},
	} {
		e := entry(n)
		e.Time = step.time
		f.equal("logged_at", must(f.Append(f.ctx, second(step.now).Add(time.Microsecond), e))[0].LoggedAt, step.want)
	}
	f.checkLog(3)
}

func TestABadEntryLogsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, c := range []struct {
		member string
		spoil  func(*Entry)
	}{
		{"attempt_id", func(e *Entry) { e.AttemptID = "" }},
		{"attempt_id", func(e *Entry) { e.AttemptID = "A" }},
		{"attempt_id", func(e *Entry) { e.AttemptID = strings.Repeat("a", 65) }},
		{"kind", func(e *Entry) { e.Kind = "" }},
		{"time", func(e *Entry) { e.Time = "today" }},
		{"logged_at", func(e *Entry) { e.Time = "9999-12-31T23:59:59-01:00" }},
		{"environment", func(e *Entry) { e.Environment = "" }},
		{"agent_id", func(e *Entry) { e.AgentID = "\xff" }},
		{"reason", func(e *Entry) { e.Reason = strings.Repeat("a", 513) }},
		{"record_sha256", func(e *Entry) { e.RecordSHA256 = "../x" }},
	} {
		bad := entry(1)
		c.spoil(&bad)
		_, err := f.Append(f.ctx, epoch, entry(0), bad)
		if invalid, ok := errors.AsType[*document.MemberError](err); !ok || invalid.Member != c.member {
			t.Errorf("got %v; want an error about %s", err, c.member)
		}
	}
	f.checkLog(0)
}

func TestNewestKeySigns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	old := f.publicKeys()
	added := must(f.store.AddLedgerKey())
	f.add(entry(3))
	if _, err := f.Checkpoint(f.ctx, old...); err == nil {
		t.Error("the old key still signs")
	}
	f.equal("size", must(f.Checkpoint(f.ctx, added, added)).Size, int64(4))
	f.checkLog(4)
}

func TestRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	digest := must(f.PutRecord(f.ctx, record))
	f.equal("the record", must(f.Record(f.ctx, digest)), record)
	if _, err := f.Record(f.ctx, document.Digest(nil)); !errors.Is(err, port.ErrNotFound) {
		t.Errorf("an absent record gave %v", err)
	}
	if _, err := f.Record(f.ctx, "../ledger/checkpoint"); err == nil || errors.Is(err, port.ErrNotFound) {
		t.Errorf("a malformed digest gave %v", err)
	}
	f.flipBit(recordKey(digest))
	_, err := f.Record(f.ctx, digest)
	f.wantFault(err, digest)
	_, err = f.PutRecord(f.ctx, record)
	f.wantFault(err, digest)
	f.checkLog(0)
}

func (f *fixture) wantFault(err error, naming string) {
	f.t.Helper()
	if fault, ok := errors.AsType[*Fault](err); !ok || !strings.Contains(fault.Error(), naming) || errors.Is(err, port.ErrNotFound) {
		f.t.Fatalf("got %v; want a fault that names %q", err, naming)
	}
}
