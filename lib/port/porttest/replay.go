package porttest

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/port"
)

var replayChecks = []check{
	{"RetryIsNoReplay", replayAllowsRetry},
	{"RefusesAnotherOwner", replayRefusesOthers},
	{"ClaimsEveryID", replayClaimsEveryID},
	{"RaceHasAtMostOneWinner", replayRace},
	{"DisjointClaimsAllSucceed", replayDisjointClaims},
}

// manyIDs fills two DynamoDB transactions and part of a third.
const manyIDs = 230

func replayIDs(label string, count int) []port.ReplayID {
	ids := make([]port.ReplayID, count)
	for i := range ids {
		ids[i] = port.ReplayIDOf("jti", label, fmt.Sprint(i))
	}
	return ids
}

func claim(t *testing.T, b port.Backend, owner string, ids ...port.ReplayID) error {
	return b.Replay.Claim(t.Context(), owner, ids, time.Now().Add(time.Hour))
}

// wantReplay holds that err names some of the taken ids, and no others.
func wantReplay(t *testing.T, err error, taken ...port.ReplayID) {
	t.Helper()
	replay, ok := errors.AsType[*port.ReplayError](err)
	if !ok || len(replay.Taken) == 0 {
		t.Fatalf("got the error %v, want a replay", err)
	}
	for _, id := range replay.Taken {
		if !slices.Contains(taken, id) {
			t.Fatalf("%x is said to be taken, and is not", id)
		}
	}
}

func replayAllowsRetry(t *testing.T, b port.Backend) {
	ids := replayIDs("a", manyIDs)
	must(t, claim(t, b, "run"), claim(t, b, "run", ids[:120]...), claim(t, b, "run", ids...), claim(t, b, "run", ids...))
	wantList(t, ids, replayIDs("a", manyIDs))
	wantReplay(t, claim(t, b, "other", ids[120:]...), ids[120:]...)
}

func replayRefusesOthers(t *testing.T, b port.Backend) {
	taken := replayIDs("taken", 1)[0]
	must(t, claim(t, b, "first", taken))
	for _, position := range []int{0, 100, manyIDs} {
		owner := fmt.Sprint("late-", position)
		ids := slices.Insert(replayIDs(owner, manyIDs), position, taken)
		wantReplay(t, claim(t, b, owner, ids...), taken)
		wantReplay(t, claim(t, b, owner, ids...), taken)
	}
	must(t, claim(t, b, "first", taken))
}

func replayClaimsEveryID(t *testing.T, b port.Backend) {
	ids := replayIDs("a", manyIDs)
	must(t, claim(t, b, "first", ids...))
	for _, id := range ids {
		wantReplay(t, claim(t, b, "second", id), id)
	}
	ids[0][len(ids[0])-1] ^= 1
	must(t, claim(t, b, "second", ids[0]))
}

func replayRace(t *testing.T, b port.Backend) {
	shared := replayIDs("shared", 1)[0]
	errs := race(func(i int) error {
		owner := fmt.Sprint("run-", i)
		return claim(t, b, owner, append(replayIDs(owner, 2), shared)...)
	})
	winner := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winner {
			wantReplay(t, err, shared)
		}
	}
	wantReplay(t, claim(t, b, "late", shared), shared)
}

func replayDisjointClaims(t *testing.T, b port.Backend) {
	must(t, race(func(i int) error {
		owner := fmt.Sprint("run-", i)
		return claim(t, b, owner, replayIDs(owner, 3)...)
	})...)
}
