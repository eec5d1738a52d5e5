package aws_test

import (
	"errors"
	"testing"

	"github.com/rollcall/rollcall/lib/port"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

func TestTheOldLogIsReadOnlyUntilItHasMoved(t *testing.T) {
	const key = "ledger/tile/0/000"
	absent, holds := s3Error("GET", 404, "NoSuchKey"), func(text string) answer { return answer{Call: "GET", Body: text} }
	s, fake := scripted(t,
		absent, holds("64"), holds("old"), // during the move
		absent, s3Error("GET", 403, "AccessDenied"), // when nothing is known of it
		absent, holds("all"), holds("copied"), // as it ends
		absent) // after it
	wantText(t, string(trusttest.Must(s.Objects.Get(t.Context(), key))(t)), "old")
	wantText(t, fake.Call(0).URL.Path+fake.Call(1).URL.Path+fake.Call(2).URL.Path, "-log/"+key, "-log/moved", "-evidence/"+key)
	wantFailure(t, errorOf(s.Objects.Get(t.Context(), key)), "AccessDenied")
	wantText(t, string(trusttest.Must(s.Objects.Get(t.Context(), key))(t)), "copied")
	if _, err := s.Objects.Get(t.Context(), key); !errors.Is(err, port.ErrNotFound) {
		t.Errorf("got %v, want a tile that the log bucket has lost to be missing", err)
	}
}

func TestARefusedDeletionIsAnError(t *testing.T) {
	const key = "ledger/tile/0/000"
	s, _ := scripted(t, versions(version(key+".p/1")), answer{Call: "GET", Body: "full"},
		answer{Call: "POST", Body: "<DeleteResult><Error><Key>" + key + ".p/1</Key><Code>AccessDenied</Code></Error></DeleteResult>"})
	wantFailure(t, s.Objects.DeletePartialTiles(t.Context(), key), "000.p/1: AccessDenied")
}
